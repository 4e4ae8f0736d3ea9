# frozen_string_literal: true

module Belay
  module Operations
    # Reducing rows by their group.
    module Groups
      extend Operations

      # Those that give one of a group's own values.
      PICKS = %i[min max first last].freeze
      STATISTICS = [:sum, :mean, :var, :std, *PICKS, :count].freeze
      # Float64 holds every integer up to this.
      EXACT = 2**53
      NUMBERING = "number the keys with ids = {}; groups = keys.map { ids[_1] ||= ids.size }, and pass count: ids.size"

      # | # Sets, counts and groups
      # | Reduces the rows of `values` that have the same id in `groups`, and gives a row for each id in `0...count`.
      # | NaN is passed over. An empty group has a `:sum` and a `:count` of 0, and is otherwise NaN, so integers give
      # | floats. With `fill_value`, that is its `:min`, `:max`, `:first` or `:last`, and the dtype is kept.
      # | @param groups: operand; op: :sum | :mean | :var | :std | :min | :max | :first | :last | :count
      # | @param count: Integer; fill_value: number?
      # |   Belay.group_reduce([1.0, 5, 3], [0, 2, 0], :mean, count: 3).to_a # => [2.0, Float::NAN, 5.0]
      operation def group_reduce(values, groups, op, count:, ddof: 1, fill_value: nil)
        op = one_of(op, "op", STATISTICS)
        values = real_array(values, "group_reduce")
        ids = ids_for(values, groups, natural(count, "count"))
        ddof = float(ddof, "ddof")
        return picked(values, ids, op, count, fill_value) if PICKS.include?(op)
        raise ArgumentError, "fill_value is for :min, :max, :first and :last, not :#{op}" unless nil.equal?(fill_value)
        return Native.measure_groups(values, ids, :count, count) if op == :count
        return integer_sums(values, ids, count) if op == :sum && !float?(values)

        cast(moment(values, ids, op, count, ddof), float?(values) ? values.dtype : :float64)
      end

      # The variance or its root, from a sum of squared deviations. It is NaN where `valid` is false. The operands are
      # masked too, so that the gradient is 0 there and at a deviation of 0.
      def spread(squares, divisor, valid, root:)
        variance = squares / Belay.where(valid, divisor, 1)
        is_zero = variance.le(0)
        result = root ? Belay.where(is_zero, 1, variance).sqrt : variance
        Belay.where(valid, Belay.where(is_zero, 0, result), Float::NAN)
      end

      private

      def ids_for(values, groups, count)
        raise TypeError, "groups must be integers; #{NUMBERING}" if groups in Array[String | Symbol, *]

        ids = integer_array(groups, "groups")
        ids = ids.to(values.device) unless groups in NDArray
        unless values.ndim > 0 && ids.shape == values.shape.first(1)
          raise ShapeError, "groups must be a vector with an id for each row of values, but the shapes are " \
                            "#{ids.shape} and #{values.shape}"
        end
        raise IndexError, "every group is out of range for a count of 0" if count == 0 && ids.size > 0

        cast(ids, :int64)
      end

      def integer_sums(values, ids, count)
        cast(Native.measure_groups(values, ids, :wrapping_sum, count), values.dtype.start_with?("u") ? :uint64 : :int64)
      end

      def moment(values, ids, op, count, ddof)
        sums = Native.measure_groups(values, ids, :sum, count)
        return sums if op == :sum

        counts = Native.measure_groups(values, ids, :count, count)
        means = sums / counts
        return means if op == :mean

        squares = squares_about(means.detach, values, ids, counts)
        spread(squares, counts - ddof, counts.gt(ddof) & means.isfinite, root: op == :std)
      end

      # The second term makes up for the rounding of the means.
      def squares_about(means, values, ids, counts)
        gaps = deviations(values, means.take(ids, axis: 0))
        gaps = Belay.where(gaps.isfinite, gaps, 0)
        sums, squares = [gaps, gaps.square].map { Native.measure_groups(_1, ids, :sum, means.shape.first) }
        Belay.where(squares.isinf, squares, squares - (sums.square / counts.maximum(1)))
      end

      # A float64 lacks the last 11 bits of a large integer, so those are added once the mean is gone.
      def deviations(values, means)
        return values - means unless values.dtype.end_with?("int64")

        Belay.where(values.abs.gt(EXACT), values & 2047, 0).then { (values - _1 - means) + _1 }
      end

      def picked(values, ids, op, count, fill_value)
        # The kernel compares integers as signed.
        ranked = values.dtype == :uint64 ? values.astype(:int64) ^ -(2**63) : values
        rows = Native.measure_groups(ranked, ids, op, count)
        found = ids.size == 0 ? Belay.zeros_like(rows, dtype: values.dtype) : values.take_along_axis(rows, axis: 0)
        return Belay.where(rows.ge(0), found, filler(fill_value, values)) unless nil.equal?(fill_value)

        found = exactly(Belay.where(rows.ge(0), found, 0)) unless float?(values)
        Belay.where(rows.ge(0), found, Float::NAN)
      end

      # A number that does not widen the values.
      def filler(fill_value, values)
        return flag(fill_value, "the fill_value of bools") if values.dtype == :bool
        return fill_value if fill_value in Integer

        float?(values) ? float(fill_value, "fill_value") : integer(fill_value, "the fill_value of integers")
      end

      def exactly(integers)
        insist(integers.le(EXACT) & integers.ge(-EXACT), integers.astype(:float64), :range,
               "group_reduce would round an integer beyond 2**53 to a float; pass fill_value: to keep the dtype")
      end
    end
  end
end
