# frozen_string_literal: true

module Belay
  module Operations
    # Measures of spread and of the middle.
    module Statistics
      extend Operations
      extend Promotion

      # | # Reductions
      # | The largest element less the smallest.
      # |   Belay.array([[4, 9], [2, 3]]).ptp(axis: 1).to_a # => [5, 1]
      operation def ptp(array, axis: nil, keepdims: false)
        array = ndarray(array)
        array.max(axis:, keepdims:) - array.min(axis:, keepdims:)
      end

      # | The mean, with each element counted by its weight. `weights` has the array's shape, or that of the axes in
      # | `axis`. Weights that add up to 0 are a ZeroDivisionError. `returned: true` gives `[average, sum of weights]`.
      # | @param weights: operand?; returned: bool
      # | @return [NDArray, NDArray] if returned: true
      # |   Belay.array([10, 20]).average(weights: [3, 1]).item # => 12.5
      operation def average(array, axis: nil, weights: nil, keepdims: false, returned: false)
        array = ndarray(array)
        return array.mean(axis:, keepdims:) if !flag(returned, "returned") && nil.equal?(weights)

        weights = Belay.ones_like(array) if nil.equal?(weights)
        dtype = promoted(array, weights, *(:float64 if whole?(array)))
        # Weights, products and sums would overflow 16-bit floats.
        weights = cast(alike([array, weights], widened(dtype)).last, widened(dtype))
        results = weighted_mean(array, aligned(weights, array, axis), axis:, keepdims:).map { cast(_1, dtype) }
        returned ? results : results.first
      end

      private

      def whole?(array) = array.dtype.match?(/int|bool/)

      def weighted_mean(array, weights, **axes)
        weights = weights.broadcast_to(array.shape)
        total = weights.sum(**axes)
        mean = (array * weights).sum(**axes) / total
        [insist(total.ne(0), mean, :zero_division, "the weights of average add up to 0"), total]
      end

      # The weights, with the axes that they lack.
      def aligned(weights, array, axis)
        return weights if weights.shape == array.shape

        axes = (nil.equal?(axis) ? [] : [axis].flatten(1)).map { axis_in(array.ndim, _1) }
        unless axes.any? && weights.shape == array.shape.values_at(*axes)
          raise ShapeError, "weights must have the shape #{array.shape}, or that of axis:, not #{weights.shape}"
        end

        others = array.ndim - axes.size
        weights.reshape(weights.shape + ([1] * others)).moveaxis([*0...axes.size], axes)
      end
    end
  end
end
