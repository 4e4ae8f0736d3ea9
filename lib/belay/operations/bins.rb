# frozen_string_literal: true

module Belay
  module Operations
    # Counting values in bins.
    module Bins
      extend Operations

      # | # Sets, counts and groups
      # | How often each integer from 0 up occurs in a vector, or the sum of its `weights`. It waits for the greatest.
      # | @param weights: operand?; minlength: Integer
      # |   Belay.array([0, 2, 2]).bincount(minlength: 4).to_a # => [1, 0, 2, 0]
      operation def bincount(array, weights: nil, minlength: 0)
        ids = (array in NDArray) && array.dtype == :bool ? array : integer_array(array, "the values of bincount")
        raise ShapeError, "bincount needs a vector, not shape #{ids.shape}" unless ids.ndim == 1

        weights = weights_for(ids, weights, "bincount")&.astype(:float64)
        # A copy, so that a write during the wait cannot put a value out of range.
        ids = ids.astype(:int64)
        tally(ids, weights, [natural(minlength, "minlength"), bins_needed(ids)].max)
      end

      # | Counts the elements in each bin, and gives `[counts, edges]`. `bins` is a number of equal bins over `range`,
      # | or the ascending edges. A bin holds its lower edge, and the last holds its upper one too. The default range
      # | is that of the elements, which must then be finite. `density: true` scales the counts to an integral of 1.
      # | @param bins: Integer | operand; range: Array[Numeric] | Range[Numeric] | nil; weights: operand?; density: bool
      # | @return [NDArray, NDArray]
      # |   Belay.array([0, 1, 1, 4]).histogram(bins: 2).map(&:to_a) # => [[3, 1], [0.0, 2.0, 4.0]]
      operation def histogram(array, bins: 10, range: nil, weights: nil, density: false)
        array = real_array(array, "histogram")
        weights = weights_for(array, weights, "histogram")
        edges = (bins in Array | NDArray) ? given_edges(array, bins) : even_edges(array, integer(bins, "bins"), range)
        counts = tally(bin_numbers(array.reshape(-1), edges, bins), weights&.reshape(-1), edges.size + 1)[1...-1]
        [flag(density, "density") ? counts / widths(edges) / counts.sum : counts, edges]
      end

      # | The number of each element's bin: `i` if `bins[i - 1] <= x < bins[i]`. With `right: true`, a bin holds its
      # | upper edge instead. `bins` may ascend or descend.
      # | @param bins: operand; right: bool
      # |   Belay.array([5, 10, 25]).digitize([10, 20]).to_a # => [0, 1, 2]
      operation def digitize(array, bins, right: false)
        array = real_array(array, "digitize")
        bins = edge_vector(array, bins, "digitize")
        side = flag(right, "right") ? :left : :right
        return bins.searchsorted(array, side:) if bins.size < 2

        descends = bins[0..0].gt(bins[-1..]).reshape([])
        bins = Belay.where(descends, bins.flip, bins)
        found = bins.searchsorted(array, side:)
        found = Belay.where(descends, bins.size - found, found)
        insist(bins[1..].ge(bins[...-1]), found, :argument, "the bins of digitize must ascend or descend")
      end

      private

      def bins_needed(ids)
        return 0 if ids.size == 0

        greatest = ids.max
        least = ids.min.item
        least < 0 ? raise(ArgumentError, "bincount cannot count a negative value, such as #{least}") : greatest.item + 1
      end

      def weights_for(array, weights, name)
        return if nil.equal?(weights)

        weights = real_array(beside(array, weights, :float64), name)
        return weights if weights.shape == array.shape

        raise ShapeError, "the weights of #{name} must have the array's shape #{array.shape}, not #{weights.shape}"
      end

      def tally(ids, weights, count)
        return Native.measure_groups(ids, ids, :count, count) unless weights

        totals = Belay.zeros(count, dtype: float?(weights) ? :float64 : :int64, device: ids.device)
        totals.scatter_add!(ids, cast(weights, totals.dtype))
        float?(weights) ? cast(totals, weights.dtype) : totals
      end

      # Bins count from 1. What is in none gets 0, or the number after the last bin's.
      def bin_numbers(values, edges, bins)
        return Native.number_bins(values.detach, edges.detach) if (bins in Integer) && cpu?(values)

        numbers = edges.searchsorted(values, side: :right)
        Belay.where(values.eq(edges[-1..]), edges.size - 1, numbers)
      end

      # A difference of integers is exact, and one that wraps is right as a uint64.
      def widths(edges) = (float?(edges) ? edges : cast(edges, :uint64)).diff.astype(:float64)

      def edge_vector(array, bins, name)
        edges = real_array(beside(array, bins), name)
        edges.ndim == 1 ? edges : raise(ShapeError, "the bins of #{name} must be a vector, not shape #{edges.shape}")
      end

      def given_edges(array, bins)
        edges = edge_vector(array, bins, "histogram")
        raise ArgumentError, "histogram needs at least two edges, not #{edges.size}" if edges.size < 2

        insist(edges[1..].ge(edges[...-1]), edges, :argument, "the edges of histogram must ascend")
      end

      # Each step rounds as in NumPy, so that a value at an edge falls in the same bin.
      def even_edges(array, count, range)
        raise ArgumentError, "bins must be at least 1, not #{count}" if count < 1

        dtype = float?(array) ? array.dtype : :float64
        low, high = apart(*(nil.equal?(range) && array.size > 0 ? extent(array, dtype) : given_extent(range, array)))
        steps = Belay.arange(count, dtype: low.dtype, device: array.device)
        edges = cast(Belay.concatenate([(steps * ((high - low) / count)) + low, high.reshape(1)]), dtype)
        insist(edges[1..].gt(edges[...-1]), edges, :argument, "#{dtype} cannot cut this range into #{count} bins")
      end

      def apart(low, high) = low.eq(high).then { [_1.where(low - 0.5, low), _1.where(high + 0.5, high)] }

      def extent(array, dtype)
        bounds = cast(Belay.stack(%i[min max].map { array.public_send(_1) }), dtype)
        bounds = insist(bounds.isfinite, bounds, :argument,
                        "histogram cannot find the range of NaN or an infinity; pass range: to leave them out")
        [0, 1].map { bounds[_1, :rest] }
      end

      def given_extent(range, array)
        bounds = case range
                 in nil then [0, 1]
                 in Range if !range.exclude_end? then [range.begin, range.end]
                 in Array if range.size == 2 then range
                 else wrong_type("range", "[low, high] or low..high", range)
                 end
        low, high = bounds.map { float(_1, "a bound of range") }
        is_valid = (high - low).finite? && low <= high
        raise ArgumentError, "range must be finite and ascend, not #{[low, high]}" unless is_valid

        [low, high].map { Belay.array(_1, dtype: :float64, device: array.device) }
      end
    end
  end
end
