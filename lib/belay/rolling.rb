# frozen_string_literal: true

module Belay
  # Every n successive elements along an axis. Like a view it copies nothing, so each statistic sees the array as it is
  # when that statistic is called.
  class Rolling
    Arguments = Operations::Arguments
    # What stands in for a missing element.
    NEUTRAL = { sum: 0, mean: 0, min: Float::INFINITY, max: -Float::INFINITY }.freeze
    private_constant :Arguments, :NEUTRAL
    private_class_method :new

    def initialize(array, n, axis, min_periods)
      raise ArgumentError, "rolling takes no block; use sliding_window for other statistics" if block_given?

      @n = n = Arguments.plain(n, "n")
      Arguments.wrong_type("n", "an Integer", n) unless n in Integer
      raise ArgumentError, "n must be at least 1, not #{n}" if n < 1

      @axis = Arguments.integer(axis, "axis")
      Arguments.axis_in(array.ndim, @axis)
      @array = Arguments.real_array(array, "rolling")
      @min_periods = nil.equal?(min_periods) ? n : Arguments.natural(min_periods, "min_periods")
      raise ArgumentError, "min_periods must be at most n, which is #{n}, not #{min_periods}" if @min_periods > n

      freeze
    end

    # A block is passed on so that it is refused.
    def sum(out: nil, &block) = statistic(:sum, out, block)
    def mean(out: nil, &block) = statistic(:mean, out, block)
    def var(ddof: 0, out: nil, &block) = statistic(:var, out, block, ddof:)
    def std(ddof: 0, out: nil, &block) = statistic(:std, out, block, ddof:)
    def min(out: nil, &block) = statistic(:min, out, block)
    def max(out: nil, &block) = statistic(:max, out, block)
    def median(out: nil, &block) = quantile(0.5, out:, &block)

    # The value that lies a fraction q of the way through each sorted window, interpolated linearly.
    def quantile(q, out: nil)
      raise ArgumentError, "a rolling quantile takes no block" if block_given?
      raise ArgumentError, "a quantile must be from 0 to 1, not #{q}" unless (0..1).cover?(Arguments.float(q, "q"))

      deliver(Native.rolling_quantile(@array, width, @axis, q.to_f, [@min_periods, width + 1].min), out)
    end

    # Leaves out the elements, so that it never waits.
    def inspect = "#<Belay::Rolling #{@n} along axis #{@axis} of #{@array.dtype} #{@array.shape}>"

    private

    def statistic(name, out, block, **options)
      return @array.public_send(:"rolling_#{name}", @n, axis: @axis, out:, **options, &block) if @min_periods == @n
      raise ArgumentError, "a rolling #{name} takes no block" if block

      values = Arguments.cast(@array, :float64)
      counts = over_short_windows(:sum, (~values.isnan).astype(:float64))
      deliver(NEUTRAL.key?(name) ? level(name, values, counts) : spread(name, values, counts, **options), out)
    end

    def level(name, values, counts)
      result = over_short_windows(name == :mean ? :sum : name, Belay.where(values.isnan, NEUTRAL.fetch(name), values))
      result = result / counts.maximum(1) if name == :mean
      Belay.where(counts.ge(name == :sum ? @min_periods : [@min_periods, 1].max), result, Float::NAN)
    end

    def spread(name, values, counts, ddof:)
      ddof = nil.equal?(ddof) ? 0 : Arguments.float(ddof, "ddof")
      valid = counts.ge([@min_periods, 1].max) & counts.gt(ddof)
      squares = Native.rolling_squares(values, width, @axis)
      Autoload.resolve { Operations::Groups }.spread(squares, counts - ddof, valid, root: name == :std)
    end

    # The first windows are short, so the lane is padded in front.
    def over_short_windows(name, values)
      axis = @axis % values.ndim
      padded = values.pad(Array.new(values.ndim) { [_1 == axis ? width - 1 : 0, 0] }, value: NEUTRAL.fetch(name))
      Arguments.along(padded.public_send(:"rolling_#{name}", width, axis:), axis, (width - 1)..)
    end

    # No window is longer than its lane.
    def width = @array.shape[@axis].clamp(1, @n)

    def deliver(result, out)
      result = Arguments.cast(result, Arguments.float?(@array) ? @array.dtype : :float64)
      nil.equal?(out) ? result : result.reshape(result.shape, out:)
    end
  end
end
