# frozen_string_literal: true

module Belay
  # Copies to and from Numo::NArray, which the program must have loaded.
  module NumoBridge
    CLASSES = {
      int8: :Int8, int16: :Int16, int32: :Int32, int64: :Int64, uint8: :UInt8, uint16: :UInt16, uint32: :UInt32,
      uint64: :UInt64, float32: :SFloat, float64: :DFloat, complex64: :SComplex, complex128: :DComplex
    }.freeze

    class << self
      def export(array)
        raise Error, 'to_numo needs Numo; require "numo/narray" first' unless defined?(::Numo::NArray)

        case array.dtype
        when :bool then array.empty? ? ::Numo::Bit.new(array.wait.shape) : export(array.astype(:uint8)).ne(0)
        when :float16, :bfloat16 then export(array.astype(:float32))
        else numo_class(array.dtype).from_binary(array.to_binary, array.shape)
        end
      end

      # Anything but a Numo array is given back as it is.
      def import(object)
        return object unless defined?(::Numo::NArray) && (object in ::Numo::NArray)
        return elements_of(object) if object in ::Numo::RObject

        dtype = dtype_of(object)
        return Belay.zeros(object.shape, dtype:) if object.empty?

        Belay.from_binary((dtype == :bool ? ::Numo::UInt8.cast(object) : object).to_binary, object.shape, dtype:)
      end

      private

      def numo_class(dtype) = ::Numo.const_get(CLASSES.fetch(dtype))

      def elements_of(objects)
        return Belay.zeros(objects.shape) if objects.empty?

        objects.ndim.zero? ? objects.to_a.first : objects.to_a
      end

      def dtype_of(numo)
        return :bool if numo in ::Numo::Bit

        CLASSES.each_key.find { |dtype| numo.is_a?(numo_class(dtype)) } or
          raise DTypeError, "Belay has no dtype for the elements of a #{numo.class}"
      end
    end
  end
end
