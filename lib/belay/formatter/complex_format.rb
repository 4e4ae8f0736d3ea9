# frozen_string_literal: true

module Belay
  module Formatter
    # Spells complex numbers as Ruby does, with each part in the digits of its float dtype.
    class ComplexFormat
      def initialize(dtype)
        @parts = FloatFormat.new(dtype == :complex64 ? :float32 : :float64)
      end

      def shortest(value) = Complex.rect(@parts.shortest(value.real), @parts.shortest(value.imag))

      # Texts whose parts line up once they are right-aligned.
      def column(values)
        sizes = @parts.column(values.map { _1.imag.abs })
        tails = values.zip(sizes).map { |value, size| imaginary(value.imag, size) }
        width = tails.map(&:size).max
        @parts.column(values.map(&:real)).zip(tails).map { |real, tail| real + tail.rjust(width) }
      end

      private

      # `size` spells the part without its sign, and may end in spaces. The reciprocal tells -0.0 from 0.0.
      def imaginary(part, size)
        sign = (part + (1 / part)).negative? ? "-" : "+"
        "#{sign}#{size.rstrip}#{"*" unless part.finite?}i#{size[/ *\z/]}"
      end
    end
  end
end
