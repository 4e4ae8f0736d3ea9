# frozen_string_literal: true

module Belay
  module Formatter
    # Spells floats with the fewest digits that identify them within their dtype.
    class FloatFormat
      MAX_DECIMALS = 8
      # From here on Float#to_s is itself scientific.
      LARGEST_POSITIONAL = 1e16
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

        fewest_digits(value, 0).to_f
      end

      # Texts in one notation whose decimal points line up once they are right-aligned.
      def column(values)
        finite = values.select(&:finite?)
        texts = scientific?(finite, @large) ? scientific(finite) : positional(finite) { abridged(_1) }
        texts = in_full(finite) if texts.uniq.size < finite.uniq(&:to_s).size
        values.map { |value| value.finite? ? texts.shift : value.to_s }
      end

      private

      def stored(value)
        return value if @bits == Float::MANT_DIG

        unit = [Math.frexp(value).last - @bits, @min_exponent].max
        Math.ldexp(Math.ldexp(value, -unit).round(half: :even), unit)
      end

      # Every digit, for a column in which rounding would make different elements look alike.
      def in_full(values)
        return positional(values) { shortest(_1).to_s } unless scientific?(values, LARGEST_POSITIONAL)

        parts = values.map { |value| fewest_digits(value, 1).split("e") }
        decimals = parts.map { |significand, _| significand[/\d+\z/].size }.max
        aligned(parts.map { |significand, power| "#{significand.sub(/\d+\z/) { _1.ljust(decimals, "0") }}e#{power}" })
      end

      def fewest_digits(value, least)
        (least..).each do |decimals|
          text = format("%.*e", decimals, value)
          return text if stored(text.to_f) == value
        end
      end

      def scientific?(values, large)
        low, high = values.map(&:abs).reject(&:zero?).minmax
        !low.nil? && (high >= large || low < stored(1e-4) || high / low > 1000)
      end

      def positional(values)
        parts = values.map { |value| yield(value).sub(/(?<=\d)0+\z/, "").split(".") }
        decimals = parts.map { |_, fraction| fraction.size }.max
        parts.map { |whole, fraction| "#{whole}.#{fraction.ljust(decimals)}" }
      end

      # Through a Rational, since `format` treats a Float that is nearly a tie as a tie.
      def abridged(value)
        text = shortest(value).to_s
        return text if text[/\d+\z/].size <= MAX_DECIMALS

        format("%.*f", MAX_DECIMALS, value.to_r.round(MAX_DECIMALS, half: :even))
      end

      def scientific(values)
        decimals = values.map { |value| format("%.*e", MAX_DECIMALS, shortest(value))[/\.(\d+?)0*e/, 1].size }.max
        aligned(values.map { |value| format("%.*e", decimals, value) })
      end

      def aligned(texts)
        parts = texts.map { |text| text.split(/(?<=e[-+])/) }
        digits = parts.map { |_, exponent| exponent.size }.max
        parts.map { |significand, exponent| significand + exponent.rjust(digits, "0") }
      end
    end
  end
end
