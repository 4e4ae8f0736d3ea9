# frozen_string_literal: true

module Belay
  module Operations
    # Questions about dtypes.
    module Dtypes
      extend Operations
      extend Promotion

      # rubocop:disable Lint/StructNewOverride -- the names are NumPy's
      FloatInfo = Struct.new(:dtype, :bits, :eps, :epsneg, :max, :min, :tiny, :smallest_normal, :smallest_subnormal,
                             :precision, :resolution, :nmant, :nexp, :minexp, :maxexp, keyword_init: true)
      IntegerInfo = Struct.new(:dtype, :bits, :min, :max, keyword_init: true)
      # rubocop:enable Lint/StructNewOverride

      # The bits of the fraction and of the exponent.
      FORMATS = { float16: [10, 5], bfloat16: [7, 8], float32: [23, 8], float64: [52, 11] }.freeze
      PARTS = { complex64: :float32, complex128: :float64 }.freeze

      # | # Dtypes
      # | The dtype that adding the operands gives. Each is a dtype or an array, or else Ruby's numbers, which are weak.
      # | @param operands: (dtype | operand)
      # | @return dtype
      # |   Belay.result_type(:int8, Belay.ones(2, dtype: :uint8), 7) # => :int16
      function def result_type(*operands)
        raise ArgumentError, "result_type needs at least one dtype or array" if operands.empty?

        promoted(*operands)
      end

      # | The limits of a float dtype, or of an array's: `bits`, `eps`, `epsneg`, `max`, `min`, `tiny`,
      # | `smallest_normal`, `smallest_subnormal`, `precision`, `resolution`, `nmant`, `nexp`, `minexp` and `maxexp`.
      # | @param dtype: (dtype | NDArray)
      # | @return _FloatInfo
      # |   Belay.finfo(:float16).max # => 65504.0
      function def finfo(dtype)
        dtype = promoted(dtype)
        FLOATS.fetch(PARTS.fetch(dtype, dtype)) { raise DTypeError, "finfo needs a float dtype, not #{dtype}" }
      end

      # | The limits of an integer dtype, or of an array's: `bits`, `min` and `max`.
      # | @param dtype: (dtype | NDArray)
      # | @return _IntegerInfo
      # |   Belay.iinfo(:int8).min # => -128
      function def iinfo(dtype)
        dtype = promoted(dtype)
        raise DTypeError, "iinfo needs an integer dtype, not #{dtype}" unless dtype.name.include?("int")

        bits = dtype[/\d+/].to_i
        min = dtype.start_with?("u") ? 0 : -(2**(bits - 1))
        IntegerInfo.new(dtype:, bits:, min:, max: min + (2**bits) - 1).freeze
      end

      FLOATS = FORMATS.to_h do |dtype, (nmant, nexp)|
        maxexp = 2**(nexp - 1)
        eps = 2.0**-nmant
        tiny = 2.0**(2 - maxexp)
        max = Math.ldexp(2 - eps, maxexp - 1)
        precision = -Math.log10(eps).ceil
        [dtype, FloatInfo.new(dtype:, bits: 1 + nexp + nmant, eps:, epsneg: eps / 2, max:, min: -max, tiny:,
                              smallest_normal: tiny, smallest_subnormal: tiny * eps, precision:,
                              resolution: 10.0**-precision, nmant:, nexp:, minexp: 2 - maxexp, maxexp:).freeze]
      end.freeze
    end
  end
end
