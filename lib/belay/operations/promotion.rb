# frozen_string_literal: true

module Belay
  module Operations
    # Turning several operands into arrays as the extension does: Ruby's numbers take the dtype and the device of the
    # arrays beside them.
    module Promotion
      # Unlike `promoted`, it takes no name for a dtype.
      def common_dtype(*operands)
        name = operands.find { _1 in Symbol | String }
        name ? wrong_type("an operand", "a Belay::NDArray, a number or an Array", name) : promoted(*operands)
      end

      def float_dtype?(dtype) = dtype.name.include?("float")
      def device_among(*operands) = operands.find { _1 in NDArray }&.device

      # The dtype in which `dtype` is computed, so that a 16-bit float is rounded only once.
      def widened(dtype) = dtype.end_with?("float16") ? :float32 : dtype

      # NDArrays stay as they are.
      def alike(operands, dtype = common_dtype(*operands))
        device = device_among(*operands)
        operands.map { (_1 in NDArray) ? _1 : Belay.array(_1, dtype:, device:) }
      end

      # Yields the operands in the dtype in which `dtype` is computed, and gives the block's result in `dtype`.
      def computing(dtype, *operands) = cast(yield(*alike(operands, dtype).map { cast(_1, widened(dtype)) }), dtype)

      # The dtype that `hypot` would give.
      def float_dtype(*operands)
        dtype = common_dtype(*operands)
        return dtype if float_dtype?(dtype)

        promoted(:float16, *(operands.all?(NDArray) ? operands : [dtype]))
      end

      def real!(name, *operands)
        dtype = common_dtype(*operands)
        raise DTypeError, "#{name} takes real numbers, not #{dtype}" if dtype.start_with?("complex")
      end
    end
  end
end
