# frozen_string_literal: true

module Belay
  module Formatter
    # Spells floats with the fewest digits that identify them within their dtype.
    class FloatFormat
      MAX_DECIMALS = 8
      # Significand bits, the exponent of the smallest subnormal, and where scientific notation begins.
      DTYPES = {
        float16: [11, -24, 1e3],
        bfloat16: [8, -133, 1e2],
        float32: [24, -149, 1e6],
        float64: [53, -1074, 1e8]
      }.freeze

      def initialize(dtype)
        @bits, @min_exponent, @large = DTYPES.fetch(dtype)
      end

      # The Float with the fewest decimal digits that the dtype stores as `value`.
      def shortest(value)
        return value if @bits == Float::MANT_DIG || !value.finite?

        (0..).each do |decimals|
          candidate = format("%.*e", decimals, value).to_f
          return candidate if stored(candidate) == value
        end
      end

      # Texts in one notation whose decimal points line up once they are right-aligned.
      def column(values)
        finite = values.select(&:finite?)
        texts = scientific?(finite) ? scientific(finite) : positional(finite)
        values.map { |value| value.finite? ? texts.shift : value.to_s }
      end

      private

      def stored(value)
        unit = [Math.frexp(value).last - @bits, @min_exponent].max
        Math.ldexp(Math.ldexp(value, -unit).round(half: :even), unit)
      end

      def scientific?(values)
        low, high = values.map(&:abs).reject(&:zero?).minmax
        !low.nil? && (high >= @large || low < stored(1e-4) || high / low > 1000)
      end

      def positional(values)
        parts = values.map do |value|
          text = shortest(value).to_s
          text = rounded(value) if text[/\d+\z/].size > MAX_DECIMALS
          text.sub(/(?<=\d)0+\z/, "").split(".")
        end
        decimals = parts.map { |_, fraction| fraction.size }.max
        parts.map { |whole, fraction| "#{whole}.#{fraction.ljust(decimals)}" }
      end

      # Through a Rational, since `format` treats a Float that is nearly a tie as a tie.
      def rounded(value)
        format("%.*f", MAX_DECIMALS, value.to_r.round(MAX_DECIMALS, half: :even))
      end

      def scientific(values)
        decimals = values.map { |value| format("%.*e", MAX_DECIMALS, shortest(value))[/\.(\d+?)0*e/, 1].size }.max
        parts = values.map { |value| format("%.*e", decimals, value).split(/(?<=e[-+])/) }
        digits = parts.map { |_, exponent| exponent.size }.max
        parts.map { |significand, exponent| significand + exponent.rjust(digits, "0") }
      end
    end
  end
end
