# frozen_string_literal: true

module Belay
  module Operations
    # Giving arrays more axes, and putting them together.
    module Assembly
      extend Operations
      extend Promotion

      # | # Copies
      # | Joins arrays from top to bottom, along their first axis. A vector counts as one row.
      # |   Belay.vstack([[1, 2], [[3, 4], [5, 6]]]).to_a # => [[1, 2], [3, 4], [5, 6]]
      list_operation def vstack(arrays) = Belay.concatenate(parts(arrays).map { at_least(2, _1) })

      # | Joins vectors end to end, and other arrays from left to right, along their second axis.
      # |   Belay.hstack([[1, 2], 3]).to_a # => [1, 2, 3]
      list_operation def hstack(arrays)
        arrays = parts(arrays).map { at_least(1, _1) }
        Belay.concatenate(arrays, axis: arrays.first&.ndim == 1 ? 0 : 1)
      end

      # | Joins arrays from left to right, along their second axis. A vector counts as one column.
      # |   Belay.column_stack([[1, 2], [3, 4]]).to_a # => [[1, 3], [2, 4]]
      list_operation def column_stack(arrays)
        Belay.concatenate(parts(arrays).map { _1.ndim < 2 ? at_least(2, _1).T : _1 }, axis: 1)
      end

      # | # Views
      # | The views at each position of an axis, without that axis. It undoes `stack`.
      # | @param axis: Integer
      # | @return Array[NDArray]
      # |   Belay.array([[1, 2], [3, 4]]).unstack(axis: 1).map(&:to_a) # => [[1, 3], [2, 4]]
      operation def unstack(array, axis: 0)
        array = ndarray(array)
        length = array.shape[axis = axis_in(array.ndim, axis)]
        length.zero? ? [] : array.split(length, axis:).map { _1.squeeze(axis:) }
      end

      # | # Copies
      # | A copy with `values` added at the end of an axis.
      # | @param axis: Integer?
      # |   Belay.array([1, 2]).append([3, 4]).to_a # => [1, 2, 3, 4]
      operation def append(array, values, axis: nil) = Belay.concatenate([array, values], axis:)

      # | # Views
      # | A view with at least one axis. Several arrays give an Array of views.
      # | @param others: operand
      # | @return (NDArray | Array[NDArray])
      # |   Belay.atleast_1d(7).to_a # => [7]
      operation def atleast_1d(array, *others) = each_at_least(1, [array, *others])

      # | A view with at least two axes, in which a vector is one row. Several arrays give an Array of views.
      # | @param others: operand
      # | @return (NDArray | Array[NDArray])
      # |   Belay.atleast_2d([1, 2]).to_a # => [[1, 2]]
      operation def atleast_2d(array, *others) = each_at_least(2, [array, *others])

      # | Read-only views of the arrays, in the shape that they broadcast to. Each keeps its dtype.
      # | @param others: operand
      # | @return Array[NDArray]
      # |   Belay.broadcast_arrays([1, 2], [[3], [4]]).map(&:to_a) # => [[[1, 2], [1, 2]], [[3, 3], [4, 4]]]
      operation def broadcast_arrays(array, *others)
        arrays = alike([array, *others], nil)
        shape = arrays.map(&:shape).reduce { |common, own| broadcast_shapes(common, own) }
        arrays.map { _1.broadcast_to(shape) }
      end

      # | # Creation
      # | The coordinates of every point of a grid, as one array for each vector. With `indexing: :xy` the first vector
      # | runs along the columns and the second along the rows; with `:ij` the axes are in the vectors' order.
      # | `sparse: true` leaves the other axes at length 1, to be broadcast, and `copy: false` gives read-only views.
      # | @param others: operand; indexing: :xy | :ij; sparse: bool; copy: bool
      # | @return Array[NDArray]
      # |   Belay.meshgrid([1, 2, 3], [7, 8]).map(&:to_a) # => [[[1, 2, 3], [1, 2, 3]], [[7, 7, 7], [8, 8, 8]]]
      operation def meshgrid(array, *others, indexing: :xy, sparse: false, copy: true)
        axes = [*0..others.size]
        axes[0, 2] = axes[0, 2].reverse if one_of(indexing, "indexing", %i[xy ij]) == :xy
        grids = alike([array, *others], nil).zip(axes).map { |vector, axis| laid_along(vector, axis, axes.size) }
        grids = flag(sparse, "sparse") ? grids.map(&:freeze) : broadcast_arrays(*grids)
        flag(copy, "copy") ? grids.map(&:dup) : grids
      end

      # | A matrix with a vector on its diagonal and zeros elsewhere. Of a matrix, it is the view that `diagonal` gives.
      # | The diagonal is `k` places above the main one.
      # |   Belay.diag([1, 2]).to_a # => [[1, 0], [0, 2]]
      operation def diag(array, k = 0)
        array = ndarray(array)
        k = integer(k, "k")
        return array.diagonal(k) if array.ndim == 2
        raise ShapeError, "diag needs a vector or a matrix, not shape #{array.shape}" unless array.ndim == 1

        mask = Belay.eye(array.size + k.abs, k:, dtype: :bool, device: array.device)
        mask.where(k.zero? ? array : array.pad([k, -k].map { [_1, 0].max }), false)
      end

      private

      def parts(arrays)
        wrong_type("arrays", "an Array", arrays) unless arrays in Array
        alike(arrays)
      end

      def at_least(ndim, array) = array[*[:new] * [ndim - array.ndim, 0].max, :rest]

      def laid_along(vector, axis, ndim) = vector.reshape(Array.new(ndim) { _1 == axis ? vector.size : 1 })

      def each_at_least(ndim, operands)
        views = alike(operands, nil).map { at_least(ndim, _1) }
        views.size == 1 ? views.first : views
      end

      def broadcast_shapes(first, second)
        (-[first.size, second.size].max..-1).map do |axis|
          lengths = [first[axis], second[axis]].uniq - [nil, 1]
          raise ShapeError, "shapes #{first} and #{second} do not broadcast" if lengths.size > 1

          lengths.fetch(0, 1)
        end
      end
    end
  end
end
