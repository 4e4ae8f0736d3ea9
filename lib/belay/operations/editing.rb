# frozen_string_literal: true

module Belay
  module Operations
    # Copies with more or fewer positions along an axis.
    module Editing
      extend Operations
      extend Promotion

      # Up to this many positions, joining the pieces between them is quicker than gathering every element.
      FEW = 16

      # | # Copies
      # | A copy with `values` put before the given positions of an axis; the axis's length stands for its end.
      # | `indices` is an Integer, a range, positions or a mask. The values are cast and broadcast, as by `[]=`.
      # | It waits only for the count of a mask that is an NDArray.
      # | @param indices: index; axis: Integer?
      # |   Belay.array([1, 2, 3]).insert([1, 3], [8, 9]).to_a # => [1, 8, 2, 3, 9]
      # |   Belay.eye(2).insert(0, [5, 6], axis: 1).to_a # => [[5.0, 1.0, 0.0], [6.0, 0.0, 1.0]]
      operation def insert(array, indices, values, axis: nil)
        array, axis = lane(array, axis, indices, values)
        length = array.shape[axis]
        values = (values in NDArray) ? cast(values, array.dtype) : Belay.array(values, **placement(array))
        return splice(array, axis, indices, values) if few?(indices)

        places = insertions(stacked(indices), array, axis)
        values = fitted(values, array, axis, places.size, turned: places.ndim.zero?)
        Belay.concatenate([array, values], axis:).take(merged(places.broadcast_to(values.shape[axis]), length), axis:)
      end

      # | A copy without the given positions of an axis. `indices` is an Integer, a range, positions or a mask.
      # | If it is an NDArray, the call waits for the count of what is left.
      # | @param indices: index; axis: Integer?
      # |   Belay.array([[1, 2, 3], [4, 5, 6]]).delete([0, -1], axis: 1).to_a # => [[2], [5]]
      operation def delete(array, indices, axis: nil)
        array, axis = lane(array, axis, indices)
        length = array.shape[axis]
        return Belay.concatenate(pieces(array, axis, positions(indices, length).uniq, 1), axis:) if few?(indices)

        case (indices = stacked(indices))
        when NDArray then along(array, axis, kept(indices, length))
        else array.take(others(listed(indices, array, axis, length - 1, &:uniq).sort, length), axis:)
        end
      end

      private

      def placement(array) = { dtype: array.dtype, device: array.device }
      def counting(length, beside) = Belay.arange(length, device: beside.device)
      def stacked(indices) = (indices in Array) && indices.any?(NDArray) ? Belay.array(indices) : indices

      def lane(array, axis, *operands)
        array, = alike([array, *operands.grep(NDArray)], nil)
        nil.equal?(axis) ? [array.reshape(array.size), 0] : [array, axis_in(array.ndim, axis)]
      end

      def few?(indices) = (indices in Integer) || ((indices in Array) && indices.size <= FEW && indices.all?(Integer))

      # Counted from the start.
      def positions(indices, length, last = length - 1)
        [*indices].map do |index|
          next index.negative? ? index + length : index if (-length..last).cover?(integer(index, "a position"))

          raise IndexError, "index #{index} is out of range for an axis of length #{length}"
        end
      end

      # The views between the cuts, less `skipped` positions after each cut.
      def pieces(array, axis, cuts, skipped)
        [-skipped, *cuts.sort, nil].each_cons(2).map { |from, to| along(array, axis, (from + skipped)...to) }
      end

      def splice(array, axis, indices, values)
        cuts = positions(indices, array.shape[axis], array.shape[axis])
        values = fitted(values, array, axis, cuts.size, turned: (indices in Integer))
        added = cuts.size == 1 ? [values] : cuts.each_with_index.sort.map { |_, at| along(values, axis, at..at) }
        Belay.concatenate(pieces(array, axis, cuts, 0).zip(added).flatten.compact, axis:)
      end

      # A range, or an Array of positions up to `last` or of bools, as a vector of positions counted from the start.
      def listed(indices, array, axis, last)
        length = array.shape[axis]
        return counting(length, array)[indices] if indices in Range | Enumerator::ArithmeticSequence

        wrong_type("indices", "an Integer, a range, an Array or an NDArray", indices) unless indices in Array
        if !indices.empty? && indices.all? { _1 in true | false }
          check_mask([indices.size], length)
          indices = indices.each_index.select { indices[_1] }
        end
        Belay.array(yield(positions(indices, length, last)), dtype: :int64, device: array.device)
      end

      def check_mask(shape, length)
        raise ShapeError, "a mask of shape #{shape} does not fit an axis of length #{length}" unless shape == [length]
      end

      def insertions(indices, array, axis)
        length = array.shape[axis]
        return listed(indices, array, axis, length, &:itself) unless indices in NDArray
        return check_mask(indices.shape, length) || indices.nonzero.first if indices.dtype == :bool
        raise ShapeError, "insert needs a vector of positions, not shape #{indices.shape}" if indices.ndim > 1
        raise DTypeError, "positions must be integers, not #{indices.dtype}" unless indices.dtype.name.include?("int")

        places = cast(indices, :int64)
        insist(indices.ge(-length) & indices.le(length), places.lt(0).where(places + length, places), :index,
               "a position given to insert is out of range for an axis of length #{length}")
      end

      # The values in the array's shape, but for `count` positions on the axis. A single position takes any number of
      # them, which are along their first axis if they are to be `turned`.
      def fitted(values, array, axis, count, turned:)
        values = values[*[:new] * [array.ndim - values.ndim, 0].max, :rest]
        values = values.moveaxis(0, axis) if turned
        shape = array.shape.dup.tap { _1[axis] = count == 1 ? values.shape[axis] : count }
        values = values[0] while values.ndim > array.ndim && values.shape.first == 1
        values.broadcast_to(shape)
      end

      # Where each element of the result is, among the `length` old ones followed by the new ones.
      def merged(places, length)
        result = counting(length + places.size, places)
        return result if places.empty?

        order = places.argsort
        slots = places.take(order) + counting(places.size, places)
        before = slots.searchsorted(result)
        nearest = before.minimum(places.size - 1)
        slots.take(nearest).eq(result).where(order.take(nearest) + length, result - before)
      end

      # The positions that are not among the sorted and distinct `removed`.
      def others(removed, length)
        result = counting(length - removed.size, removed)
        result + (removed - counting(removed.size, removed)).searchsorted(result, side: :right)
      end

      def kept(indices, length)
        return check_mask(indices.shape, length) || ~indices if indices.dtype == :bool

        Belay.ones(length, dtype: :bool, device: indices.device).tap { _1[indices] = false }
      end
    end
  end
end
