# frozen_string_literal: true

module Belay
  module Operations
    # Checks of what users pass, with the extension's messages. `what` names the argument in an error.
    module Arguments
      extend self # rubocop:disable Style/ModuleFunction -- it is both called and mixed in

      # An NDArray as it is, or a new one from what Belay.array takes.
      def ndarray(value) = (value in NDArray) ? value : Belay.array(value)

      def ndarrays(values, what = "arrays")
        return values.map { ndarray(_1) } if values in Array

        wrong_type(what, "an Array", values)
      end

      # The number in a 0-d array, which is waited for. Any other value stays as it is.
      def plain(value, what) = (value in NDArray) ? Native.plain(value, what) : value

      def integer(value, what)
        value = plain(value, what)
        wrong_type(what, "an Integer", value) unless value in Integer
        value.bit_length < 64 ? value : raise(RangeError, "#{what} does not fit in 64 bits")
      end

      def natural(value, what)
        integer(value, what).tap { raise ArgumentError, "#{what} cannot be negative, as #{_1} is" if _1.negative? }
      end

      def positive(value, what)
        integer(value, what).tap { raise ArgumentError, "#{what} must be at least 1, not #{_1}" if _1 < 1 }
      end

      def float(value, what)
        value = plain(value, what)
        (value in Integer | Float | Rational) ? value.to_f : wrong_type(what, "a number", value)
      end

      def flag(value, what) = (value in true | false) ? value : wrong_type(what, "true or false", value)

      def symbol(value, what)
        wrong_type(what, "a Symbol or String", value) unless value in Symbol | String
        value.to_s.b.to_sym
      end

      def one_of(value, what, options)
        return value.to_sym if options.include?(symbol(value, what))

        raise ArgumentError, "unknown #{what} #{value.inspect}; it must be one of #{options.map(&:inspect).join(", ")}"
      end

      # An axis, counted from the first.
      def axis_in(ndim, axis, what = "axis")
        axis = integer(axis, what)
        return axis % ndim if (-ndim...ndim).cover?(axis)

        raise IndexError, "#{what} #{axis} is out of range for an array with #{ndim} #{ndim == 1 ? "axis" : "axes"}"
      end

      # The view that has `index` on one axis, and all of the others.
      def along(array, axis, index) = array[*[true] * axis, index, :rest]

      # An array to use with another, on its device. Ruby's floats are weak, so they take `dtype` if that is a float.
      def beside(array, value, dtype = array.dtype)
        return value if value in NDArray

        given = Belay.array(value, device: array.device)
        wanted = weak_dtype(given, value, dtype)
        wanted == given.dtype ? given : Belay.array(value, dtype: wanted, device: array.device)
      rescue RangeError
        # Integers beyond int64 may fit that dtype.
        Belay.array(value, dtype:, device: array.device)
      end

      # Integers are uint64 beside one if they fit, since that and an int64 would meet as floats.
      def weak_dtype(given, value, dtype)
        return dtype.name.include?("float") ? dtype : :float64 if float?(given)

        [dtype, given.dtype] == %i[uint64 int64] && [value].flatten.all?(0..) ? dtype : given.dtype
      end

      def cpu?(array) = array.device.to_s == "cpu"

      def float?(array) = array.dtype.name.include?("float")
      def promoted(*operands) = Native.common_dtype(operands)

      # The array itself, if it has that dtype.
      def cast(array, dtype) = array.dtype == dtype ? array : array.astype(dtype)

      # For an operation that has no meaning for complex numbers.
      def real_array(value, name)
        array = ndarray(value)
        array.dtype.start_with?("complex") ? raise(DTypeError, "#{name} takes real numbers, not #{array.dtype}") : array
      end

      def integer_array(value, what)
        array = ndarray(value)
        return array.astype(:int64) if array.size == 0 && !(value in NDArray)

        array.dtype.name.include?("int") ? array : raise(TypeError, "#{what} must be integers, not #{array.dtype}")
      end

      # A check that does not wait: reading the result raises the error, unless all of `truths` are true.
      def insist(truths, result, error, message)
        Belay.where(Native.check(truths.all(axis: nil), message, error, Row.running), result, 0)
      end

      def wrong_type(what, expected, value)
        shown = (value in nil | true | false | Symbol | Float) ? value.inspect : "a value of #{class_of(value)}"
        raise TypeError, "#{what} must be #{expected}, not #{shown}"
      end

      def class_of(value) = Kernel.instance_method(:class).bind_call(value)
    end
  end
end
