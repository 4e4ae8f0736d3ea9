# frozen_string_literal: true

module Belay
  module Operations
    # Distinct values, membership and positions.
    module Sets
      extend Operations

      # Below this size, a sort costs no more than finding the repeats first.
      FEWEST_TO_HASH = 1 << 16

      # | # Sets, counts and groups
      # | The distinct elements in ascending order, with at most one NaN. It waits for their count. Each flag adds an
      # | array, in this order: where each first occurs, each element's position among them, and how often each occurs.
      # | @param return_index: bool; return_inverse: bool; return_counts: bool
      # | @return (NDArray | Array[NDArray])
      # |   Belay.array([7, 3, 7]).unique.to_a # => [3, 7]
      # |   Belay.array([7, 3, 7]).unique(return_counts: true).map(&:to_a) # => [[3, 7], [1, 2]]
      operation def unique(array, return_index: false, return_inverse: false, return_counts: false)
        { return_index:, return_inverse:, return_counts: }.each { |name, value| flag(value, name.name) }
        array = real_array(array, "unique")
        return distinct(without_most_repeats(array)).first unless return_index || return_inverse || return_counts
        return with_places(array, [return_index, return_inverse, return_counts]) if return_index || return_inverse

        values, starts = distinct(array)
        [values, Belay.concatenate([starts, [array.size]]).diff]
      end

      # | Whether each element is among `others`, which may have any shape. NaN never is.
      # | @param others: operand; invert: bool
      # |   Belay.array([1, 2, 3]).isin([3, 1]).to_a # => [true, false, true]
      operation def isin(array, others, invert: false)
        array = real_array(array, "isin")
        found = members(array, real_array(beside(array, others), "isin"))
        flag(invert, "invert") ? ~found : found
      end

      # | # Sorting and searching
      # | The positions of the elements that are not zero, in the flattened array. It waits for their count.
      # |   Belay.array([[0, 7], [8, 0]]).flatnonzero.to_a # => [1, 2]
      operation def flatnonzero(array) = ndarray(array).reshape(-1).nonzero.first

      # | The positions that would sort by several keys of one shape. The last key comes first, and each earlier one
      # | breaks ties.
      # | @param keys: Array[operand] | NDArray; axis: Integer
      # |   Belay.lexsort([[9, 8, 7], [1, 0, 1]]).to_a # => [1, 2, 0]
      list_operation def lexsort(keys, axis: -1)
        first, *others = keys = key_list(keys)
        shapes = keys.map(&:shape).uniq
        raise ShapeError, "lexsort needs keys of one shape, not #{shapes.join(" and ")}" if shapes.size > 1

        axis = axis_in(first.ndim, axis)
        others.reduce(first.argsort(axis:)) do |order, key|
          order.take_along_axis(key.take_along_axis(order, axis:).argsort(axis:), axis:)
        end
      end

      # | Turns positions in a flattened array of that shape into one array of positions for each axis.
      # | @return Array[NDArray]
      # |   Belay.unravel_index([1, 5], [2, 3]).map(&:to_a) # => [[0, 1], [1, 2]]
      operation def unravel_index(indices, shape)
        indices = cast(integer_array(indices, "indices"), :int64)
        shape = ((shape in Array) ? shape : [shape]).map { natural(_1, "a length") }
        raise ShapeError, "unravel_index needs a shape with an axis" if shape.empty?

        size = integer(shape.reduce(:*), "the shape's size")
        fit = indices.ge(0) & indices.lt(size)
        rest = insist(fit, indices, :index, "an index is out of range for shape #{shape}")
        shape.reverse.map { |length| (rest % [length, 1].max).tap { rest = rest.div([length, 1].max) } }.reverse
      end

      private

      # The values, and where each begins in the sorted array.
      def distinct(array)
        sorted = array.sort(axis: nil)
        run_starts(sorted).then { [sorted.take(_1), _1] }
      end

      def with_places(array, wanted)
        # A copy, so that a write during the wait cannot make the results disagree.
        flat = array.flatten
        values, = distinct(without_most_repeats(flat))
        ids = values.searchsorted(flat)
        measure = ->(name) { Native.measure_groups(ids, ids, name, values.size) }
        [values, wanted[0] && measure[:first], wanted[1] && ids.reshape(array.shape), wanted[2] && measure[:count]]
          .grep(NDArray)
      end

      # It gives up on an array with many distinct values, and on one that may need a gradient.
      def without_most_repeats(array)
        return array if array.size < FEWEST_TO_HASH || !cpu?(array) || Belay.recording?

        tables = Native.drop_repeats(array)
        tables[true, -1].all? ? cast(tables[true, ...-1], array.dtype) : array
      end

      def run_starts(sorted)
        return Belay.zeros(0, dtype: :int64, device: sorted.device) if sorted.size == 0

        before = sorted[...-1]
        differs = sorted[1..].ne(before)
        differs = differs & ~before.isnan if float?(sorted)
        Belay.concatenate([[0], differs.nonzero.first + 1])
      end

      def members(array, others)
        return Belay.zeros_like(array, dtype: :bool) if others.size == 0

        dtype = promoted(array.dtype, others.dtype)
        # A uint64 and a signed integer would meet as floats, and be rounded.
        if dtype == :float64 && [array, others].none? { float?(_1) }
          return array.astype(:int64).then { members(_1, others.astype(:int64)) & _1.ge(0) }
        end

        search(array, cast(others, dtype))
      end

      def search(array, others)
        if others.dtype.name.include?("int") && cpu?(array)
          return Native.find_members(array, cast(others, :int64).sort(axis: nil)).reshape(array.shape)
        end

        others.sort(axis: nil).then { _1.take(_1[...-1].searchsorted(array)).eq(array) }
      end

      def key_list(keys)
        keys = keys.unstack if (keys in NDArray) && keys.ndim > 0
        keys = ndarrays(keys, "keys").map { real_array(_1, "lexsort") }
        keys.empty? ? raise(ArgumentError, "lexsort needs at least one key") : keys
      end
    end
  end
end
