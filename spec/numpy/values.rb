# frozen_string_literal: true

module Differential
  # Random elements. Bools are 0 and 1.
  #
  # :wild::     the whole range of the dtype, with its edges
  # :tame::     NaN and infinities, but nothing whose sum or square could overflow
  # :finite::   the same without NaN and infinities
  # :factors::  floats so near ±1 that no order of multiplying them overflows
  module Values
    NONFINITE = [Float::NAN, Float::INFINITY, -Float::INFINITY].freeze
    # The least and greatest binary exponents, and the bits of precision.
    FLOATS = { float16: [-24, 15, 11], bfloat16: [-133, 127, 8], float32: [-149, 127, 24],
               float64: [-1074, 1023, 53] }.freeze
    # Each with the dtype of its parts.
    COMPLEX = { complex64: :float32, complex128: :float64 }.freeze

    def values(count, dtype, kind)
      source = case dtype
               when :bool then bools
               when *FLOATS.keys then floats(count, dtype, kind)
               when *COMPLEX.keys then complexes(count, dtype, kind)
               else integers(dtype, kind)
               end
      Array.new(count) { source.call }
    end

    def range_of(dtype)
      bits = dtype[/\d+/].to_i
      dtype.start_with?("u") ? 0..((2**bits) - 1) : -(2**(bits - 1))..((2**(bits - 1)) - 1)
    end

    private

    def bools = pick(0.1, 0.5, 0.5, 0.9).then { |share| -> { chance(share) ? 1 : 0 } }

    def integers(dtype, kind)
      range = range_of(dtype)
      low = pick(1, 0, [range.min, -9].max)
      small = low..pick(3, 9, 70)
      return -> { int(small) } if kind != :wild || chance(0.4)

      edges = [range.min, range.min + 1, range.max - 1, range.max, (range.max / 2) + 1, [range.min, -1].max]
      -> { chance(0.5) ? int(small) : pick(int(range), pick(*edges)) }
    end

    def floats(count, dtype, kind)
      usual = kind == :factors ? -> { pick(1, -1) * Math.exp(real(-0.05..0.05)) } : ordinary_floats
      return usual if kind == :finite || chance(0.4)

      rare = [*pick([Float::NAN], NONFINITE), 0.0, -0.0]
      return -> { chance(0.6) ? usual.call : extreme_float(dtype, rare) } if kind == :wild

      # Few enough that some lanes of a large array have none.
      share = [0.2, pick(2.0, 8.0) / (count + 1)].min
      -> { chance(share) ? pick(*rare) : usual.call }
    end

    def complexes(count, dtype, kind)
      first, second = Array.new(2) { floats(count, COMPLEX.fetch(dtype), kind) }
      if kind == :factors
        -> { Complex.polar(1.0, real(-3.0..3.0)) * first.call }
      else
        lambda {
          Complex(first.call,
                  second.call)
        }
      end
    end

    # Halves give ties and exact results, and an offset shows cancellation.
    def ordinary_floats
      pick(-> { int(-6..6) / 2.0 }, -> { real(-1.0..1.0) }, -> { real(-12.0..12.0) }, -> { real(0.0..4.0) },
           -> { real(99.0..101.0) })
    end

    def extreme_float(dtype, rare)
      least, greatest, bits = FLOATS.fetch(dtype)
      return pick(*rare) if chance(0.4)

      largest = Math.ldexp(2 - (2.0**(1 - bits)), greatest)
      pick(1, -1) * pick(1.0, largest, 2.0**least, *Array.new(3) { Math.ldexp(real(1.0..1.9), int(least..greatest)) })
    end
  end
end
