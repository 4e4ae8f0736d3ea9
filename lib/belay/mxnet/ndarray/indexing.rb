# frozen_string_literal: true

module MXNet
  class NDArray
    # Views and copies of parts of an array, and writes to them.
    module Indexing
      # A value as Belay takes it. Only nested Arrays that begin with an MXNet::NDArray are searched for more.
      def self.values_of(value)
        leaf = value
        32.times { leaf.is_a?(Array) ? leaf = leaf.first : break }
        return value unless leaf in NDArray

        value.is_a?(Array) ? value.map { values_of(_1) } : value.to_belay
      end

      # One Integer, or one range that has no step, gives a view. Anything else gives a copy.
      def [](*key)
        part = @array[*checked(key), :rest]
        view = key.size == 1 && ((key.first in Integer | Range) || ((key.first in Enumerator) && key.first.step == 1))
        Dispatch.wrap(view ? part : part.dup, @context)
      rescue Belay::Error => e
        raise Errors.translated(e)
      end

      def []=(*key, value)
        key = checked(key) unless key.all?(Integer)
        value = assignable(value) unless value.is_a?(Numeric)
        @array[*key] = value
      rescue Belay::Error, RangeError => e
        raise Errors.translated(e)
      end

      # A view. 0 keeps a length and -1 infers one. A smaller shape views the first elements.
      def reshape(shape)
        raise TypeError, "reshape takes an Array of Integers, not #{shape.inspect}" unless
          (shape in Array) && shape.all?(Integer)

        lengths = Errors.translating { Operators.__send__(:decoded, @array.shape, shape) }
        count = lengths.include?(-1) ? size : lengths.reduce(1, :*)
        raise Error, "#{@array.shape} cannot be reshaped to #{lengths}, which is larger" if count > size

        Errors.translating do
          Dispatch.wrap((count < size ? @array.reshape(-1)[0...count] : @array).reshape(lengths), @context)
        end
      end

      private

      # In MXNet an Array is a list of indices, one for each axis.
      def checked(key)
        key = key.first if key in Array[Array]
        raise ArgumentError, "an index is needed" if key.empty?

        key.each do |index|
          next if index in Integer | Range | Enumerator::ArithmeticSequence

          raise IndexError, "an index must be an Integer or a range, not #{index.class}; see take and pick"
        end
      end

      def assignable(value)
        return Indexing.values_of(value) unless defined?(::Numo::NArray) && (value in ::Numo::NArray)

        # Ruby's numbers must not pass through Belay's default dtype.
        Belay.array(value, dtype: (@array.dtype if value in ::Numo::RObject), device: :cpu)
      end
    end
    private_constant :Indexing
  end
end
