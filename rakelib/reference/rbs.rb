# frozen_string_literal: true

require_relative "namespaces"

module Descriptions
  # The operations' RBS signatures.
  module Rbs
    class << self
      def text(operations)
        "# #{NOTICE}\n\n#{Namespaces.text(operations) { definition(_1) }}"
      end

      private

      def definition(form)
        operation = form.operation
        head = "def #{"self." if form.singleton}#{operation.name}"
        result = operation.in_place? && !form.singleton ? "self" : operation.result
        overloads = operation.overloads.map { |condition, type| overload(form.parameters, condition, type) }
        types = [*overloads, method_type(form.parameters, result)]
        [*operation.text.map { "# #{_1}" }, "#{head}: #{types.join("\n#{" " * head.size}| ")}"].join("\n")
      end

      def overload(parameters, condition, result)
        return method_type(parameters.reject(&:keyword?), result) if condition == "no keywords"

        name, type = condition.split(": ", 2)
        method_type(parameters.map { _1.name == name ? Parameter.new("#{name}!", { name => type }) : _1 }, result)
      end

      # An optional positional parameter can also be given by name. Only a single result can go to `out:`.
      def method_type(parameters, result)
        parameters = parameters.reject { _1.name == "out" } if result.start_with?("[", "Array[", "Hash[")
        positional = parameters.reject(&:keyword?).map { "#{_1.splat? ? "*" : mark(_1)}#{_1.type} #{_1.name}" }
        named = parameters.select { _1.keyword? || _1.optional? }.map { "#{mark(_1)}#{_1.name}: #{_1.type}" }
        "(#{(positional + named).join(", ")}) -> #{result}"
      end

      def mark(parameter) = parameter.optional? ? "?" : ""
    end
  end
end
