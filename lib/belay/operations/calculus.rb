# frozen_string_literal: true

module Belay
  module Operations
    # Derivatives and integrals of samples.
    module Calculus
      extend Operations
      extend Promotion

      # | # Calculus and polynomials
      # | The slope of samples at each of them, by central differences, and one-sided ones of `edge_order` at the ends.
      # | Several axes give an Array with a result for each. `spacing` is one step for every axis, or for each axis a
      # | step or a vector of coordinates. For the derivative of a computation, see `backward`.
      # | @param spacing: operand; edge_order: Integer
      # | @return (NDArray | Array[NDArray])
      # |   Belay.array([0, 1, 4, 9]).gradient.to_a # => [1.0, 2.0, 4.0, 5.0]
      # |   Belay.array([0, 1, 9]).gradient([0, 1, 3], edge_order: 2).to_a # => [0.0, 2.0, 6.0]
      operation def gradient(array, *spacing, axis: nil, edge_order: 1)
        edge_order = integer(edge_order, "edge_order")
        raise ArgumentError, "edge_order must be 1 or 2, not #{edge_order}" unless edge_order.between?(1, 2)

        array, = alike([array, *spacing], nil)
        dtype = common_dtype(array, 0.0)
        slopes = spaced(axes_in(array.ndim, axis), spacing).map do |one, space|
          computing(dtype, array) { slope(_1.moveaxis(one, -1), space, edge_order).moveaxis(-1, one) }
        end
        slopes.size == 1 ? slopes.first : slopes
      end

      # | The integral of samples along an axis, by the trapezoidal rule. They are at the coordinates `x`, which are a
      # | vector or have the samples' shape, or else they are `dx` apart.
      # | @param x: operand?; dx: operand; axis: Integer
      # |   Belay.array([1, 2, 3]).trapezoid([0, 1, 3]).item # => 6.5
      operation def trapezoid(array, x = nil, dx: 1, axis: -1)
        spacing = nil.equal?(x) ? dx : x
        dtype = common_dtype(array, spacing, 0.0)
        computing(dtype, alike([array, spacing], dtype).first) do |y|
          axis = axis_in(y.ndim, axis)
          widths = nil.equal?(x) ? cast(alike([dx, y], y.dtype).first, y.dtype) : widths(x, y, axis)
          (widths * (along(y, axis, 1..) + along(y, axis, 0...-1))).sum(axis:) / 2
        end
      end

      private

      def axes_in(ndim, axis)
        return [*0...ndim] if nil.equal?(axis)

        axes = ((axis in Array) ? axis : [axis]).map { axis_in(ndim, _1) }
        axes.uniq == axes ? axes : raise(ArgumentError, "an axis is repeated in #{axis}")
      end

      def spaced(axes, spacing)
        return axes.zip(spacing) if spacing.size == axes.size
        return axes.product(spacing.empty? ? [1] : spacing) if spacing.size < 2 && spacing.all? { step?(_1) }

        raise ArgumentError, "gradient needs one step, or a spacing for each of its #{axes.size} axes"
      end

      def step?(spacing) = (spacing in NDArray) ? spacing.ndim.zero? : !(spacing in Array)

      # Coordinates are subtracted before they are narrowed, since Unix times need all of their digits.
      def steps(x, y, axis = -1)
        given = common_dtype(x)
        exact = given.match?(/int|bool/) ? :int64 : promoted(given, :float64)
        x = (x in NDArray) ? cast(x, exact) : Belay.array(x, dtype: exact, device: y.device)
        cast(x.diff(axis: x.ndim == 1 ? 0 : axis), y.dtype)
      end

      def widths(x, y, axis)
        widths = steps(x, y, axis - y.ndim)
        unless widths.shape[widths.ndim == 1 ? 0 : axis - y.ndim] == [y.shape[axis] - 1, 0].max
          raise ShapeError, "trapezoid needs a coordinate for each of the #{y.shape[axis]} samples on axis #{axis}"
        end

        widths.ndim == 1 ? widths[true, *[:new] * (y.ndim - 1 - axis), :rest] : widths
      end

      # Along the last axis.
      def slope(y, spacing, order)
        length = y.shape.last
        raise ShapeError, "gradient needs at least #{order + 1} samples on an axis, not #{length}" if length <= order

        inner, edges = step?(spacing) ? evenly(y, spacing) : unevenly(y, spacing)
        Belay.concatenate([edge(y, edges, order, 0, 1), inner, edge(y, edges, order, -1, -1)], axis: -1)
      end

      # The slopes at the inner samples, and the steps between all the samples.
      def evenly(y, step)
        step = cast(alike([step, y], y.dtype).first, y.dtype)
        [(y[:rest, 2..] - y[:rest, 0...-2]) / (step * 2), step.broadcast_to(y.shape.last - 1)]
      end

      def unevenly(y, x)
        steps = steps(x, y)
        raise ShapeError, "gradient needs a vector of #{y.shape.last} coordinates" unless
          steps.shape == [y.shape.last - 1]

        before = steps[0...-1]
        after = steps[1..]
        chords = y.diff / steps
        mean = ((after * chords[:rest, 0...-1]) + (before * chords[:rest, 1..])) / (before + after)
        # Between equal steps the sample itself has no weight, so it does no harm if it is NaN.
        [(before.eq(after) & ~mean.isfinite).where((y[:rest, 2..] - y[:rest, 0...-2]) / (before + after), mean), steps]
      end

      # At the sample `at`, from the line or the parabola through it and those that are `inward` of it.
      def edge(y, steps, order, at, inward)
        places = Array.new(order + 1) { (at + (_1 * inward)).then { |place| place..place } }
        near, far = places.each_cons(2).map { |from, to| (y[:rest, to] - y[:rest, from]) / (steps[from] * inward) }
        far ? near - ((far - near) * (steps[places[0]] / (steps[places[0]] + steps[places[1]]))) : near
      end
    end
  end
end
