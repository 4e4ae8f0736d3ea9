# frozen_string_literal: true

module Belay
  module Operations
    # Measures of spread and of the middle.
    module Statistics
      extend Operations

      # | # Reductions
      # | The largest element less the smallest.
      # |   Belay.array([[4, 9], [2, 3]]).ptp(axis: 1).to_a # => [5, 1]
      operation def ptp(array, axis: nil, keepdims: false)
        array = ndarray(array)
        array.max(axis:, keepdims:) - array.min(axis:, keepdims:)
      end
    end
  end
end
