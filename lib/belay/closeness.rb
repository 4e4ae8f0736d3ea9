# frozen_string_literal: true

module Belay
  # The judgement behind `be_close_to`.
  class Closeness
    # The default rtol of a Unix time is five hours, which would swamp an atol.
    def initialize(expected, atol: nil, rtol: atol ? 0 : 1e-5, equal_nan: false)
      @expected = Verdict.plain(expected)
      @wanted = array(@expected)
      @tolerances = { rtol:, atol: atol || 1e-8, equal_nan: }
    end

    # Why a value is not close, or nil if it is.
    def objection(value)
      return "it is not an array or a number" unless Verdict.array?(value) || (value in Array | Numeric)

      actual = array(Verdict.plain(value))
      return "its shape is #{actual.shape}, not #{@wanted.shape}" unless fits?(actual)

      worst(actual) unless actual.allclose?((@expected in NDArray) ? @wanted : @expected, **@tolerances)
    end

    def to_s = "#{@wanted} (rtol: #{@tolerances[:rtol]}, atol: #{@tolerances[:atol]})"

    private

    def array(value) = Belay.pause { Belay.array(value, dtype: Verdict.exact_dtype(value), device: :cpu) }

    def fits?(actual) = actual.shape == @wanted.shape || (@wanted.ndim.zero? && !actual.empty?)

    def worst(actual)
      pairs = Verdict.elements(*[actual, @wanted].map { _1.dtype == :bool ? _1.astype(:uint8) : _1 })
      (got, wanted), at = pairs.each_with_index.max_by { |pair, index| [excess(*pair), -index] }
      "the worst element, at #{position(at, actual.shape)}, is #{got} where #{wanted} was expected: " \
        "off by #{(got - wanted).abs}, with #{allowed(wanted)} allowed"
    end

    def allowed(wanted) = @tolerances[:atol] + (@tolerances[:rtol] * wanted.abs)

    def excess(got, wanted)
      return -Float::INFINITY if got == wanted || (@tolerances[:equal_nan] && [got, wanted].all? { _1.abs.to_f.nan? })

      got.finite? && wanted.finite? ? (got - wanted).abs - allowed(wanted) : Float::INFINITY
    end

    def position(index, shape)
      shape.reverse.map do |length|
        index, place = index.divmod(length)
        place
      end.reverse
    end
  end
end
