# frozen_string_literal: true

module Reference
  # Casts and promotion in plain Ruby, for the dtypes that random programs use.
  module DTypes
    BITS = { int8: 8, int32: 32, int64: 64 }.freeze
    ORDER = %i[bool int8 int32 int64 float32 float64].freeze

    module_function

    def float?(dtype) = dtype.start_with?("float")

    def cast(value, dtype)
      return value != false && value != 0 if dtype == :bool

      number = { true => 1, false => 0 }.fetch(value, value)
      return to_integer(number, 2**(BITS[dtype] - 1)) unless float?(dtype)

      dtype == :float32 ? [number.to_f].pack("f").unpack1("f") : number.to_f
    end

    def to_integer(number, half)
      return ((number + half) % (2 * half)) - half if number.is_a?(Integer)

      number.nan? ? 0 : number.clamp(-half, half - 1).to_i
    end

    def common(operands)
      dtypes = operands.grep(Tensor).map(&:dtype)
      widest = dtypes.max_by { ORDER.index(_1) }
      return :float64 if widest == :float32 && dtypes.intersect?(%i[int32 int64])

      operands.any?(Float) && !float?(widest) ? :float64 : widest
    end
  end
end
