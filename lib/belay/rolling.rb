# frozen_string_literal: true

# Rolling windows.
module Belay
  # Every n successive elements along an axis. Like a view it copies nothing, so each statistic sees the array as it is
  # when that statistic is called.
  class Rolling
    private_class_method :new

    def initialize(array, n, axis)
      raise TypeError, "n must be an Integer, not #{kind_of(n)}" unless n in Integer
      raise TypeError, "axis must be an Integer, not #{kind_of(axis)}" unless axis in Integer
      raise ArgumentError, "n must be at least 1, not #{n}" if n < 1

      shape = array.shape
      raise IndexError, "axis #{axis} is out of range for shape #{shape}" if axis < -shape.size || axis >= shape.size

      @array = array
      @n = n
      @axis = axis
      freeze
    end

    def sum(out: nil) = @array.rolling_sum(@n, axis: @axis, out:)
    def mean(out: nil) = @array.rolling_mean(@n, axis: @axis, out:)
    def var(ddof: 0, out: nil) = @array.rolling_var(@n, axis: @axis, ddof:, out:)
    def std(ddof: 0, out: nil) = @array.rolling_std(@n, axis: @axis, ddof:, out:)
    def min(out: nil) = @array.rolling_min(@n, axis: @axis, out:)
    def max(out: nil) = @array.rolling_max(@n, axis: @axis, out:)

    # Leaves out the elements, so that it never waits.
    def inspect = "#<Belay::Rolling #{@n} along axis #{@axis} of #{@array.dtype} #{@array.shape}>"

    Blockless.guard(self, *public_instance_methods(false))

    private

    def kind_of(value) = Kernel.instance_method(:class).bind_call(value)
  end

  # Gains `rolling`.
  class NDArray
    def rolling(n, axis: 0) = Rolling.__send__(:new, self, n, axis)
    Blockless.guard(self, :rolling)
  end

  def self.rolling(values, n, axis: 0) = ((values in NDArray) ? values : array(values)).rolling(n, axis:)
  Blockless.guard(singleton_class, :rolling)
end
