# frozen_string_literal: true

require_relative "namespaces"

module Descriptions
  # Empty methods with RDoc comments, from which `gem install` makes the operations' `ri` pages.
  module Ri
    class << self
      # RDoc leaves out a comment after `#--`, which it would otherwise take for the module's.
      def text(operations)
        <<~RUBY
          # frozen_string_literal: true

          #--
          # #{NOTICE}
          # Only RDoc reads this file.
          # rubocop:disable all
          #++

          #{Namespaces.text(operations) { definition(_1) }}
          # rubocop:enable all
        RUBY
      end

      private

      def definition(form)
        operation = form.operation
        keywords = form.parameters.select(&:meaning).map { "[#{_1.name}] #{_1.meaning}" }
        paragraphs = [operation.text, keywords].map { |lines| lines.map { markup(_1) } }
        paragraphs = [[":call-seq:", "  #{form}"], *paragraphs, ["Example:"], operation.example.map { "  #{_1}" }]
        comment = paragraphs.reject(&:empty?).map { _1.join("\n") }.join("\n\n").gsub(/^/, "# ").gsub(/ $/, "")
        "#{comment}\ndef #{"self." if form.singleton}#{operation.name}(*); end"
      end

      def markup(line) = line.gsub(/`(.+?)`/, '<tt>\1</tt>')
    end
  end
end
