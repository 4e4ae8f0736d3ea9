# frozen_string_literal: true

module Belay
  module Operations
    # Elementwise functions that are exact, or nearly, as compositions. Fusion makes each of them one kernel.
    module Floats
      extend Operations
      extend Promotion

      # | # Mathematical functions
      # | Turns angles in degrees into radians.
      # |   Belay.array([90, 180]).deg2rad.to_a # => [1.5708, 3.1416]
      operation def deg2rad(array) = in_floats(:deg2rad, array) { _1 * (Math::PI / 180) }

      # | Turns angles in radians into degrees.
      # |   Belay.array([Math::PI]).rad2deg.to_a # => [180.0]
      operation def rad2deg(array) = in_floats(:rad2deg, array) { _1 * (180 / Math::PI) }

      # | Computes `log(exp(array) + exp(other))`, without overflow or underflow on the way.
      # |   Belay.logaddexp([0, 1000], [0, 1000]).to_a # => [0.6931, 1000.6931]
      operation def logaddexp(array, other)
        # Equal infinities have no difference.
        in_floats(:logaddexp, array, other) { |a, b| a.maximum(b) + a.eq(b).where(0, -(a - b).abs).exp.log1p }
      end

      # | The next float after each element in the direction of `other`. Its gradient is that of the element itself.
      # |   Belay.array([1024, 4096], dtype: :float16).nextafter(2000).to_a # => [1025.0, 4094.0]
      operation def nextafter(array, other)
        real!(:nextafter, array, other)
        dtype = float_dtype(array, other)
        from, to = alike([array, other], dtype).map { cast(_1, dtype) }
        limits = Belay.finfo(dtype)
        moved = neighbour(from, (to - from).detach.sign, limits)
        # The sum that reaches zero from below is 0.0, where the neighbour is -0.0.
        moved = moved.eq(0).where(moved.copysign(from), moved)
        from.eq(to).where(to, (from.isinf & ~to.isnan).where(from.clip(limits.min, limits.max), moved))
      end

      # | # Comparisons
      # | True where the sign bit is set: for negative elements, and for -0.0.
      # |   Belay.array([-2, -0.0, 0.0, 3]).signbit.to_a # => [true, true, false, false]
      operation def signbit(array)
        real!(:signbit, array)
        Belay.copysign(1, ndarray(array)).lt(0)
      end

      # | # Creation
      # | Gives `num` numbers from `base ** start` to `base ** stop`, each the same multiple of the one before.
      # | With `endpoint: false` they end one step earlier.
      # | @param start: Numeric; stop: Numeric; num: Integer; endpoint: bool; base: Numeric
      # |   Belay.logspace(0, 3, 4).to_a # => [1.0, 10.0, 100.0, 1000.0]
      function def logspace(start, stop, num = 50, endpoint: true, base: 10, dtype: nil, device: nil)
        exponents = Belay.linspace(start, stop, num, endpoint:, dtype: :float64, device:)
        cast(Belay.pow(float(base, "base"), exponents), nil.equal?(dtype) ? promoted(0.0) : dtype)
      end

      private

      def in_floats(name, *operands, &)
        real!(name, *operands)
        computing(float_dtype(*operands), *operands, &)
      end

      # The step is from half of the gap to the neighbour up to all of it. Exactly half is a tie, which may round back.
      def neighbour(from, direction, limits)
        step = (from.detach.abs * limits.epsneg).maximum(limits.smallest_subnormal) * direction
        moved = from + step
        moved.eq(from).where(from + (step + step), moved)
      end
    end
  end
end
