# frozen_string_literal: true

# Rolling windows.
module Belay
  # Gains `rolling`.
  #--
  # These come before Rolling, since the RDoc of Ruby 3.1 would otherwise file them inside it.
  class NDArray
    # A Belay::Rolling over every n successive elements along an axis, with sum, mean, var, std, min and max.
    def rolling(n, axis: 0, &block)
      Rolling.__send__(:new, self, n, axis, &block)
    end
  end

  # As Belay::NDArray#rolling, for an array or for what Belay.array takes.
  def self.rolling(values, ...)
    ((values in NDArray) ? values : array(values)).rolling(...)
  end

  # Every n successive elements along an axis. Like a view it copies nothing, so each statistic sees the array as it is
  # when that statistic is called.
  class Rolling
    private_class_method :new

    def initialize(array, n, axis)
      raise ArgumentError, "rolling takes no block; use sliding_window for other statistics" if block_given?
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

    # A block is passed on so that it is refused.
    def sum(out: nil, &block) = @array.rolling_sum(@n, axis: @axis, out:, &block)
    def mean(out: nil, &block) = @array.rolling_mean(@n, axis: @axis, out:, &block)
    def var(ddof: 0, out: nil, &block) = @array.rolling_var(@n, axis: @axis, ddof:, out:, &block)
    def std(ddof: 0, out: nil, &block) = @array.rolling_std(@n, axis: @axis, ddof:, out:, &block)
    def min(out: nil, &block) = @array.rolling_min(@n, axis: @axis, out:, &block)
    def max(out: nil, &block) = @array.rolling_max(@n, axis: @axis, out:, &block)

    # Leaves out the elements, so that it never waits.
    def inspect = "#<Belay::Rolling #{@n} along axis #{@axis} of #{@array.dtype} #{@array.shape}>"

    private

    def kind_of(value) = Kernel.instance_method(:class).bind_call(value)
  end
end
