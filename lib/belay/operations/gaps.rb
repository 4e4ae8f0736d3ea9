# frozen_string_literal: true

module Belay
  module Operations
    # Filling missing values, and passing over them.
    module Gaps
      extend Operations
      extend Promotion

      # | # Gaps
      # | Replaces each NaN by the last number before it along an axis, if there is one at most `limit` positions back.
      # | @param axis: Integer; limit: Integer?
      # |   Belay.array([Float::NAN, 1, Float::NAN, 3]).ffill.to_a # => [Float::NAN, 1.0, 1.0, 3.0]
      operation def ffill(array, axis: 0, limit: nil) = filled(ndarray(array), axis, limit, backwards: false)

      # | Replaces each NaN by the next number after it along an axis, if there is one at most `limit` positions on.
      # | @param axis: Integer; limit: Integer?
      # |   Belay.array([1, Float::NAN, 3, Float::NAN]).bfill.to_a # => [1.0, 3.0, 3.0, Float::NAN]
      operation def bfill(array, axis: 0, limit: nil) = filled(ndarray(array), axis, limit, backwards: true)

      # | The value at each `x` of the straight lines through the points `xp` and `fp`, as `:float64`. `xp` must
      # | ascend. Beyond the points it is `left` or `right`, or else the nearest of `fp`. With a `period`, `x` and
      # | `xp` are angles, in any order.
      # | @param x: operand; xp: operand; fp: operand; left: Numeric?; right: Numeric?; period: Numeric?
      # |   Belay.interp([0, 1.5, 9], [1, 2], [10, 20]).to_a # => [10.0, 15.0, 20.0]
      operation def interp(x, xp, fp, left: nil, right: nil, period: nil)
        real!("interp", x, xp, fp)
        x, xp, fp = alike([x, xp, fp], :float64).map { cast(_1, :float64) }
        unless xp.ndim == 1 && xp.size > 0 && fp.shape == xp.shape
          raise ShapeError, "xp and fp must be vectors of one length above 0, not shapes #{xp.shape} and #{fp.shape}"
        end

        x, xp, fp = wrapped(x, xp, fp, float(period, "period").abs) unless nil.equal?(period)
        xp = insist(xp[1..].ge(xp[...-1]), xp, :argument, "xp must ascend and hold no NaN; sort the points first")
        Native.interp(x.reshape(-1), xp, fp, left:, right:).reshape(x.shape)
      end

      # | # Reductions
      # | The position of the first least element that is not NaN. It is an ArgumentError if all are NaN.
      # |   Belay.array([Float::NAN, 4, 2]).nanargmin.item # => 2
      operation def nanargmin(array, axis: nil, keepdims: false) = place_of(:min, array, axis, keepdims)

      # | The position of the first greatest element that is not NaN. It is an ArgumentError if all are NaN.
      # |   Belay.array([Float::NAN, 4, 2]).nanargmax.item # => 1
      operation def nanargmax(array, axis: nil, keepdims: false) = place_of(:max, array, axis, keepdims)

      private

      def filled(array, axis, limit, backwards:)
        axis = axis_in(array.ndim, axis)
        limit = positive(limit, "limit") unless nil.equal?(limit)
        return array.dup if array.size == 0 || array.dtype.match?(/int|bool/)
        return gathered(array, axis, limit, backwards) unless float?(array) && cpu?(array)

        cast(Native.fill_gaps(array, limit || array.size, axis, backwards), array.dtype)
      end

      # For complex numbers, and for a GPU, which this does not leave.
      def gathered(array, axis, limit, backwards)
        return array.take_along_axis(sources(array, axis, limit), axis:) unless backwards

        array.flip(axis:).then { _1.take_along_axis(sources(_1, axis, limit).flip(axis:), axis:) }
      end

      # The position of each element's replacement.
      def sources(array, axis, limit)
        places = Belay.arange(array.shape[axis], device: array.device).reshape(-1, *[1] * (array.ndim - axis - 1))
        latest = Belay.where(array.isnan, 0, places).cummax(axis:)
        limit ? Belay.where((places - latest).gt(limit), places, latest) : latest
      end

      # One period, with a point from the next on each side.
      def wrapped(x, xp, fp, period)
        raise ArgumentError, "period must be finite and not 0" unless period > 0 && period.finite?

        order = (xp % period).argsort
        xp, fp = [xp % period, fp].map { _1.take(order) }
        [x % period, Belay.concatenate([xp[-1..] - period, xp, xp[0..0] + period]), fp.pad(1, mode: :wrap)]
      end

      def place_of(extreme, array, axis, keepdims)
        array = real_array(array, "nanarg#{extreme}")
        return array.public_send(:"arg#{extreme}", axis:, keepdims:) unless float?(array)

        best = array.public_send(:"nan#{extreme}", axis:, keepdims: true)
        insist(~best.isnan, array.eq(best).argmax(axis:, keepdims:), :argument, "nanarg#{extreme} found only NaN")
      end
    end
  end
end
