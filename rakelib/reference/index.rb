# frozen_string_literal: true

module Descriptions
  # The list from which lib/belay/operations.rb defines the composed operations without loading them.
  module Index
    class << self
      def text(operations)
        families = operations.select(&:definition).group_by { _1.definition.first }.sort
        <<~RUBY
          # frozen_string_literal: true

          # #{NOTICE}
          module Belay
            module Operations
              # Each module's operations, with their scopes.
              INDEX = {
          #{families.map { family(*_1) }.join(",\n")}
              }.freeze
            end
          end
        RUBY
      end

      private

      def family(name, operations)
        entries = operations.map { "        #{_1.name}: :#{_1.definition.last}" }.sort
        "      #{name}: {\n#{entries.join(",\n")}\n      }"
      end
    end
  end
end
