# frozen_string_literal: true

module Belay
  module Patches
    # Arguments for a plot. One that holds no array is left as it is.
    module Series
      class << self
        # x and y, without the points that have no place.
        def points(series)
          return series unless Verdict.holds_array?(series) && series.size <= 2

          *, y = series = series.map { Array(heights(_1)) }
          x = series.size == 1 ? [*1..y.size] : series.first
          return series if x.size != y.size

          x.zip(y).select { |point| point.all? { drawable?(_1) } }.transpose.then { _1.empty? ? [[], []] : _1 }
        end

        # A matrix, or an Array of vectors, is several samples.
        def samples(value, several: false)
          return value unless Verdict.holds_array?(value)

          nested = Verdict.array?(value) ? value.ndim == 2 : value.all? { (_1 in Array) || vector?(_1) }
          several && nested ? value.each.map { samples(_1) } : heights(value).select { drawable?(_1) }
        end

        def heights(value)
          return value.map { heights(_1) } if value in Array
          return value unless Verdict.array?(value)

          array = Verdict.plain(value)
          raise ShapeError, "a plot takes a vector, not shape #{array.shape}; index or flatten it" if array.ndim > 1

          array = array.astype(:uint8) if array.dtype == :bool
          array.ndim.zero? ? array.item : array.to_a
        end

        def labels(value) = Verdict.holds_array?(value) ? heights(value).map(&:to_s) : value

        def options(options)
          options.transform_values { |value| (value in Hash) ? value.transform_values { datum(_1) } : heights(value) }
        end

        private

        def datum(value) = vector?(value) ? samples(value) : heights(value)
        def vector?(value) = Verdict.array?(value) && value.ndim.positive?
        def drawable?(value) = !(value in Float) || value.finite?
      end
    end
  end
end
