# frozen_string_literal: true

module Descriptions
  # Puts a definition of each method inside its class or module, which RBS and Ruby write alike.
  module Namespaces
    class << self
      # The block gives the definition of an Operation::Form.
      def text(operations, &)
        bodies = operations.flat_map(&:forms).group_by(&:owner).transform_values { _1.map(&).join("\n\n") }
        inner = bodies.except("Belay").sort.map { |owner, body| namespace(owner, body) }
        "#{namespace("Belay", [bodies["Belay"], *inner].compact.join("\n\n"))}\n"
      end

      private

      def namespace(owner, body)
        keyword = %w[Belay Belay::FFT Belay::Linalg Belay::Signal].include?(owner) ? "module" : "class"
        "#{keyword} #{owner.delete_prefix("Belay::")}\n#{body.gsub(/^(?=.)/, "  ")}\nend"
      end
    end
  end
end
