# frozen_string_literal: true

require_relative "../contraction"

module Belay
  module Operations
    # Products over chosen axes.
    module Products
      extend Operations
      extend Promotion

      # | # Products
      # | A sum of products in Einstein's notation. The subscripts give a letter to each axis of each operand, and after
      # | `->` to each axis of the result. Letters that the result lacks are summed over. Without `->`, the result has
      # | those that appear once, in alphabetical order. `...` stands for any other axes, and lengths of 1 broadcast.
      # | Operands are multiplied two at a time, in an order that needs little work. The result is never a view of one.
      # | @param subscripts: String; operands: operand
      # |   Belay.einsum("ij,jk->ik", [[1, 2], [3, 4]], [[1, 0], [1, 1]]).to_a # => [[3, 2], [7, 4]]
      # |   Belay.einsum("ii", [[1, 2], [3, 4]]).item # => 5
      list_operation def einsum(subscripts, *operands)
        wrong_type("subscripts", "a String", subscripts) unless subscripts in String
        raise ArgumentError, "einsum needs an operand after its subscripts" if operands.empty?

        text = subscripts.b.delete(" ")
        operands = of_one_dtype(*operands)
        shapes = operands.map(&:shape)
        Contraction.cached([text, shapes]) { Contraction.new(*Contraction::Subscripts.parse(text, shapes), shapes) }
                   .call(operands)
      end

      # | The sum of products over the last `axes` axes of `a` and the first of `b`. A pair, such as `[[0, 2], [1, 0]]`,
      # | names the axes of each instead. The result has the other axes of `a`, and then those of `b`.
      # | @param axes: Integer | Array[axes]
      # |   Belay.tensordot([[1, 2], [3, 4]], [[1, 0], [0, 1]]).item # => 5
      # |   Belay.tensordot([[1, 2], [3, 4]], [1, 10], axes: [0, 0]).to_a # => [31, 42]
      operation def tensordot(a, b, axes = 2)
        a, b = of_one_dtype(a, b)
        of_a, of_b = summed_axes(axes, a.ndim, b.ndim)
        unless a.shape.values_at(*of_a) == b.shape.values_at(*of_b)
          raise ShapeError, "axes #{of_a} of shape #{a.shape} do not match axes #{of_b} of shape #{b.shape}"
        end

        contract(a, of_a, b, of_b)
      end

      # | The dot products of the vectors along an axis, with those of `a` conjugated. The other axes broadcast.
      # | @param axis: Integer
      # |   Belay.vecdot([[1, 2], [3, 4]], [10, 1]).to_a # => [12, 34]
      operation def vecdot(a, b, axis: -1)
        a, b = of_one_dtype(a, b).map { _1.moveaxis(axis_in(_1.ndim, axis), -1) }
        unless a.shape.last == b.shape.last
          raise ShapeError, "vecdot needs vectors of one length, not #{a.shape.last} and #{b.shape.last}"
        end

        einsum("...i,...i", a.dtype.start_with?("complex") ? a.conj : a, b)
      end

      # | The Kronecker product: a copy of `b` for each element of `a`, multiplied by that element.
      # |   Belay.kron([[1, 10]], [[1], [2]]).to_a # => [[1, 10], [2, 20]]
      operation def kron(a, b)
        a, b = of_one_dtype(a, b)
        outer, inner = [a, b].map { ([1] * ([a.ndim, b.ndim].max - _1.ndim)) + _1.shape }
        blocks = a.reshape(outer.flat_map { [_1, 1] }) * b.reshape(inner.flat_map { [1, _1] })
        blocks.reshape(outer.zip(inner).map { |count, length| count * length })
      end

      # | The cross products of vectors of three elements. They lie along `axisa` in `a`, `axisb` in `b` and `axisc` in
      # | the result, or along `axis` in all three. The other axes broadcast.
      # | @param axisa: Integer; axisb: Integer; axisc: Integer; axis: Integer | nil
      # |   Belay.cross([1, 0, 0], [0, 2, 0]).to_a # => [0, 0, 2]
      operation def cross(a, b, axisa: -1, axisb: -1, axisc: -1, axis: nil)
        axisa = axisb = axisc = integer(axis, "axis") unless nil.equal?(axis)
        product = computing(promoted(a, b), a, b) do |*vectors|
          u, v = vectors.zip([axisa, axisb], %w[axisa axisb]).map { coordinates(*_1) }
          Belay.concatenate([[1, 2], [2, 0], [0, 1]].map { |i, j| (u[i] * v[j]) - (u[j] * v[i]) }, axis: -1)
        end
        product.moveaxis(-1, axis_in(product.ndim, axisc, "axisc"))
      end

      # | The sum along a diagonal, which `offset`, `axis1` and `axis2` choose as for `diagonal`.
      # | @param offset: Integer; axis1: Integer; axis2: Integer
      # |   Belay.array([[1, 2], [3, 4]]).trace.item # => 5
      operation def trace(array, offset = 0, axis1: 0, axis2: 1, dtype: nil)
        ndarray(array).diagonal(integer(offset, "offset"), axis1:, axis2:).sum(axis: -1, dtype:)
      end

      private

      def of_one_dtype(*operands)
        dtype = promoted(*operands)
        alike(operands, dtype).map { cast(_1, dtype) }
      end

      def summed_axes(axes, *ndims)
        return paired_axes(axes, ndims) unless axes in Integer
        raise IndexError, "axes is #{axes}, but an operand has only #{ndims.min}" if natural(axes, "axes") > ndims.min

        [[*(ndims.first - axes)...ndims.first], [*0...axes]]
      end

      def paired_axes(axes, ndims)
        wrong_type("axes", "an Integer, or a pair that has the axes of each operand", axes) unless axes in Array[_, _]
        axes.zip(ndims).map do |given, ndim|
          list = ((given in Array) ? given : [given]).map { axis_in(ndim, _1) }
          list.uniq.size == list.size ? list : raise(ArgumentError, "axes names an axis twice")
        end
      end

      def contract(a, of_a, b, of_b)
        shapes = [a.shape, b.shape]
        plan = Contraction.cached([of_a, of_b, shapes]) do
          left = [*0...a.ndim]
          right = Array.new(b.ndim) { |axis| of_b.include?(axis) ? of_a[of_b.index(axis)] : a.ndim + axis }
          Contraction.new([left, right], (left + right) - of_a, shapes)
        end
        plan.call([a, b])
      end

      # The three coordinates, each with a last axis of length 1.
      def coordinates(vectors, axis, what)
        vectors = vectors.moveaxis(axis_in(vectors.ndim, axis, what), -1)
        raise ShapeError, "cross needs vectors of 3 elements, not #{vectors.shape.last}" if vectors.shape.last != 3

        vectors.split(3, axis: -1)
      end
    end
  end
end
