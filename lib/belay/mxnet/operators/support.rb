# frozen_string_literal: true

module MXNet
  module Operators
    # What the families share.
    module Support
      INTEGERS = { uint8: 0...256, int8: -128...128, int32: -(2**31)...(2**31), int64: -(2**63)...(2**63) }.freeze

      private

      def integer?(array) = INTEGERS.key?(array.dtype)

      # A number takes the array's dtype first, as a C cast would have it.
      def scalar(number, dtype)
        raise TypeError, "MXNet has no complex numbers, such as #{number}" if number in Complex

        range = INTEGERS[dtype] or return number
        raise RangeError, "#{dtype} cannot hold #{number}" unless number.finite?

        whole = number.to_i
        range.cover?(whole) ? whole : ((whole - range.begin) % range.size) + range.begin
      end

      def constant(number, like, dtype = like.dtype)
        Belay.full([], scalar(number, dtype), dtype:, device: like.device)
      end

      def converted(array, dtype) = dtype.nil? || array.dtype == dtype ? array : array.astype(dtype)

      # libmxnet overwrites a gradient with zeros where Belay would not reach it at all. The sum of none of an input's
      # elements leads there.
      def flat_in(*inputs, result)
        return result if integer?(result) || !Belay.recording?

        inputs.grep(Belay::NDArray).reduce(result) { |tied, input| tied - input[0...0].sum.astype(tied.dtype) }
      end

      # 0, 1, 2, ... along one axis, to broadcast against the array.
      def positions_along(array, axis)
        Belay.arange(array.shape[axis], device: array.device).reshape([-1] + ([1] * (array.ndim - axis - 1)))
      end

      def axis_of(array, axis, count = array.ndim)
        return axis % count if (axis in Integer) && axis.between?(-count, count - 1)

        raise IndexError, "axis #{(axis || None).inspect} is not an axis of shape #{array.shape}"
      end

      def same_dtype(*arrays)
        dtypes = arrays.map(&:dtype).uniq
        raise Belay::DTypeError, "MXNet does not mix #{dtypes.join(" with ")}; convert with as_type" if dtypes.size > 1
      end

      def same_shape(*arrays)
        shapes = arrays.map(&:shape).uniq
        return unless shapes.size > 1

        raise Belay::ShapeError, "the shapes must be the same, not #{shapes.map(&:inspect).join(" and ")}"
      end

      def floating(array)
        integer?(array) ? raise(Belay::DTypeError, "it needs floats, not #{array.dtype}; convert with as_type") : array
      end

      def counted(arrays, count)
        if count && count != arrays.size
          raise ArgumentError, "num_args is #{count}, but there are #{arrays.size} arrays"
        end

        same_dtype(*arrays)
        arrays
      end

      def choice(name, word, choices)
        return word if choices.include?(word)

        raise ArgumentError, "#{name} must be one of #{choices.join(", ")}, not #{word}"
      end
    end
  end
end
