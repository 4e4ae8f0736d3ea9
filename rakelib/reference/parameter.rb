# frozen_string_literal: true

module Descriptions
  # One word of a row's signature, such as `n?` or `axis:`, with its RBS type and the Ruby text of its default.
  class Parameter
    # The type and default that a name has unless a description gives others.
    COMMON = {
      "operand" => %w[array other a b mask value values indices labels q],
      "operand? = nil" => %w[min max bias y],
      "Array[operand]" => %w[arrays],
      "Random" => %w[generator],
      "shape" => %w[shape],
      "Integer" => %w[n],
      "Integer = 0" => %w[k],
      "Numeric = 0" => %w[ddof],
      "axes? = nil" => %w[axis],
      "bool = false" => %w[keepdims descending],
      "bool = true" => %w[rowvar],
      "dtype? = nil" => %w[dtype],
      "device? = nil" => %w[device],
      "NDArray? = nil" => %w[out]
    }.flat_map { |declaration, names| names.product([declaration]) }.to_h.freeze

    # What a keyword means wherever it appears.
    KEYWORDS = {
      "keepdims" => "Whether each reduced axis stays in the result, with length 1.",
      "ddof" => "What is taken off the count before dividing by it; 1 gives the sample variance.",
      "dtype" => "The dtype of the result, such as `:float32`.",
      "device" => "Where the new array is kept, such as `:cpu`.",
      "out" => "An array to store the result in, which is then returned."
    }.freeze

    # What `axis:` means, by its type.
    AXIS = {
      "axes?" => "One axis or an Array of them; `nil` means all.",
      "Integer?" => "One axis; `nil` flattens the array first.",
      "Integer" => "One axis."
    }.freeze

    attr_reader :name, :type, :default

    def initialize(word, declarations, defaults = {})
      @word = word
      @name = word.delete("*?:!")
      declaration = declarations[name] || COMMON[name] or raise ArgumentError, "#{name} needs a type; add a @param"
      @type, @default = declaration.split(" = ", 2)
      @default = defaults.fetch(name, @default)
    end

    def keyword? = @word.end_with?(":", "!")
    def optional? = @word.end_with?(":", "?")
    def splat? = @word.start_with?("*")

    def meaning
      return unless keyword?

      name == "axis" ? AXIS[type] : KEYWORDS[name]
    end

    # As it would stand in a Ruby `def`.
    def to_s
      return "*#{name}" if splat?
      return keyword? ? "#{name}:" : name unless optional?

      "#{name}#{keyword? ? ":" : " ="} #{default || "nil"}"
    end
  end
end
