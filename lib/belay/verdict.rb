# frozen_string_literal: true

module Belay
  # What arrays of either kind mean to a test. Ruby itself takes any array as true.
  module Verdict
    class << self
      def array?(value) = (value in NDArray) || mxnet?(value)

      # MXNet's own operators would first cast a number to the array's dtype.
      def plain(value) = mxnet?(value) ? value.to_belay : value

      # Whether a mask is true throughout, or with :any?, anywhere. Anything else is given back.
      def of(value, quantifier = :all?)
        return value.public_send(quantifier) if (value in NDArray) && value.dtype == :bool
        return value unless mxnet?(value)

        # MXNet has no bools, so its masks are known by their 0s and 1s.
        array = value.to_belay
        (array.eq(0) | array.eq(1)).all? ? array.public_send(quantifier) : value
      end

      def compare(left, operator, right)
        return !unequal?(left, right) && of(left.__send__(operator, right)) if operator in :== | :===

        of(plain(left).__send__(operator, plain(right)))
      end

      # Finds the differences that `==` misses, where it meets an MXNet array and takes the answer as true.
      def unequal?(left, right, seen = {}.compare_by_identity)
        return false unless defined?(::MXNet::NDArray)
        return mxnet_unequal?(left, right) if mxnet?(left) || mxnet?(right)
        return false if seen[left].equal?(right)

        seen[left] = right
        pairs(left, right).any? { |one, other| !one.equal?(other) && unequal?(one, other, seen) }
      end

      def holds_array?(value, seen = {}.compare_by_identity)
        return array?(value) unless value in Array | Hash | Struct
        return false if seen.key?(value)

        seen[value] = true
        value.to_a.any? { holds_array?(_1, seen) }
      end

      # Plain Ruby data that is equal for as long as the arrays in a value keep their elements, NaN included.
      def contents(value, outer = [])
        return [value.shape, comparable_elements(value)] if array?(value)
        return value unless holds_array?(value)
        return :cycle if outer.any? { _1.equal?(value) }

        inner = proc { contents(_1, [*outer, value]) }
        value.is_a?(Hash) ? value.transform_values(&inner) : value.to_a.map(&inner)
      end

      # Ruby's numbers at each position of the operands, broadcast together.
      def elements(*operands)
        arrays = operands.map { numbers(_1) }
        shape = arrays.grep(NDArray).map { Belay.zeros(_1.shape, dtype: :bool, device: :cpu) }.reduce(:|).shape
        count = shape.reduce(1, :*)
        arrays.map { (_1 in NDArray) ? _1.broadcast_to(shape).to_a.flatten : [_1] * count }.transpose
      end

      # One that keeps all the digits of Ruby's numbers, whatever `default_float` is. An array keeps its own.
      def exact_dtype(value)
        return if value in NDArray

        [value].flatten.any?(Complex) ? :complex128 : :float64
      end

      private

      def mxnet?(value) = defined?(::MXNet::NDArray) && (value in ::MXNet::NDArray)

      def comparable_elements(array) = array.to_a.flatten.map { comparable(_1) }

      def comparable(number)
        return number.rect.map { comparable(_1) } if number in Complex

        (number in Float) && number.nan? ? :nan : number
      end

      def numbers(value)
        return plain(value) unless value in Array

        Belay.array(value, dtype: (exact_dtype(value) unless value.flatten.all?(Integer)), device: :cpu)
      end

      def mxnet_unequal?(left, right)
        array, other = mxnet?(left) ? [left.to_belay, right] : [right.to_belay, left]
        return array.empty? || !array.eq(other).all? if other in Numeric

        mxnet?(other) && array != other.to_belay
      end

      def pairs(left, right)
        case [left, right]
        in [Array, Array] | [Struct, Struct] then left.to_a.zip(right.to_a)
        in [Hash, Hash] then left.map { |key, value| [value, right.fetch(key, nil)] }
        else []
        end
      end
    end
  end
end
