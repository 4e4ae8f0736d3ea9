# frozen_string_literal: true

require_relative "parameter"

module Descriptions
  # A row and its description.
  class Operation
    # Where each `Scope` of the binding defines a row: the class or module, whether on that itself rather than on its
    # instances, and whether the receiver is the first parameter.
    SCOPES = {
      "Operation" => [["Belay::NDArray", false, true], ["Belay", true, false]],
      "ListOperation" => [["Belay", true, false]],
      "Function" => [["Belay", true, false]],
      "Method" => [["Belay::NDArray", false, true]],
      "Generator" => [["Belay::Random", false, true], ["Belay::Random", true, true]],
      "Linalg" => [["Belay::Linalg", true, false]],
      "Fft" => [["Belay::FFT", true, false]],
      "Signal" => [["Belay::Signal", true, false]]
    }.freeze

    # One Ruby method that a row defines.
    Form = Struct.new(:operation, :owner, :singleton, :receiver, :parameters) do
      def call = "#{singleton ? owner : receiver.name}.#{operation.name}"
      def to_s = "#{call}#{"(#{parameters.join(", ")})" if parameters.any?} -> #{operation.results.join(" or ")}"
    end

    # `overloads` has the result type for each condition.
    attr_reader :name, :section, :parameters, :result, :overloads, :text, :example

    # For one that is composed in Ruby, the name of its module and the word before its `def`.
    attr_accessor :definition

    # `defaults` has the Ruby text of those that the definition states.
    def initialize(name:, scope:, signature:, section:, lines:, defaults: {})
      @name = name
      @scope = scope
      @section = section
      @example = lines.grep(/\A  /).map { _1.delete_prefix("  ") }
      @text = lines.grep_v(/\A(  |@param |@return )/)
      raise ArgumentError, "#{name} needs a sentence" if text.empty?
      raise ArgumentError, "#{name} needs an example that ends in `# => result`" unless example.last&.include?(" # => ")

      read_parameters(signature, tagged(lines, "@param"), defaults)
      read_results(tagged(lines, "@return"))
    end

    def forms
      SCOPES.fetch(@scope).map do |owner, singleton, has_receiver|
        Form.new(self, owner, singleton, (parameters.first if has_receiver), parameters.drop(has_receiver ? 1 : 0))
      end
    end

    def results = [result, *overloads.values]
    def in_place? = name.end_with?("!")

    # Whether `Belay.operations` lists it.
    def invocable? = %w[Operation ListOperation Linalg Fft Signal].include?(@scope)

    private

    def tagged(lines, tag) = lines.filter_map { _1[/\A#{tag} (.+)/, 1] }

    def read_parameters(signature, lines, defaults)
      declarations = lines.flat_map { _1.split("; ") }.to_h { _1.split(": ", 2) }
      declarations = { "array" => "NDArray", **declarations } if in_place?
      @parameters = signature.split(", ").map { Parameter.new(_1, declarations, defaults) }
      unknown = declarations.keys - parameters.map(&:name)
      raise ArgumentError, "#{name} has no parameter #{unknown.join(" or ")}" if unknown.any?
    end

    def read_results(lines)
      @overloads = lines.to_h { |line| line.split(" if ", 2).values_at(1, 0) }
      @result = @overloads.delete(nil) || "NDArray"
    end
  end
end
