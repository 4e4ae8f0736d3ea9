# frozen_string_literal: true

# The bits and limits of floats, calculus on samples, and polynomials.
module Differential
  # The generators' shared steps.
  class Dice
    # They rise unevenly, and some are Unix times.
    def coordinates(length)
      at = pick(0, -7, 1_700_000_000)
      dtype = pick(:float64, :float64, :int64)
      values = Array.new(length) { at += dtype == :int64 ? int(1..4) : pick(1.0, 1.0, real(0.5..2.0)) }
      chance(0.3) && length > 0 ? values : array([length], dtype) { values[_1] }
    end
  end

  generator(%w[deg2rad rad2deg signbit]) { call(modest_array) }
  generator(%w[copysign logaddexp]) { call(*pair) }
  generator("nextafter") { call(*pair(chance(0.8) ? float_dtype : any_dtype)) }

  generator("isclose") do
    call(*pair, **some(rtol: pick(0, 0.25, 1), atol: pick(0, 0.5, 2), equal_nan: chance(0.8)))
  end

  generator("logspace") do
    create(real(-3.0..3.0), int(-3..3), pick(length, int(0..99)),
           **some(endpoint: chance(0.5), base: pick(2, 0.5, Math::E), dtype: float_dtype))
  end

  generator("result_type") do
    operands = Array.new(int(0..3)) { pick(any_dtype, array([1]), true, 7, 0.5) } << any_dtype
    call(*shuffle(operands)) { |*given| Belay.zeros(0, dtype: Belay.result_type(*given)) }
  end

  generator("iinfo") do
    call(pick(integer_dtype, any_dtype)) { |dtype| Belay.iinfo(dtype).then { [_1.bits, _1.min, _1.max] } }
  end

  generator("finfo") do
    call(pick(:float16, :float32, :float64, integer_dtype)) do |dtype|
      limits = Belay.finfo(dtype)
      [*limits.to_h.except(:dtype, :resolution).values, Belay.array(limits.resolution, dtype:)]
    end
  end

  generator("gradient") do
    a = array(any_shape(int(1..3), most: 3000).map { _1 < 3 && chance(0.9) ? _1 + 3 : _1 }, kind: :finite)
    axis = pick(nil, axis_of(a), axis_list(a.ndim, int(1..a.ndim)))
    axes = axis ? [*axis] : [*0...a.ndim]
    step = -> { pick(2, -0.5, real(0.1..3.0)) }
    spacing = axes.map { chance(0.7) ? coordinates(or_mistaken(length_along(a, _1))) : step.call }
    call(a, *pick([], [step.call], spacing), axis:, **some(edge_order: mistake? ? 3 : int(1..2)))
  end

  generator("trapezoid") do
    a = array(solid_shape(most: 3000), kind: :tame)
    options = some(axis: axis_of(a))
    x = pick(coordinates(length_along(a, options.fetch(:axis, -1))), array(a.shape, float_dtype, kind: :finite))
    chance(0.5) ? call(a, x, **options) : call(a, **options, **some(dx: pick(2, real(-3.0..3.0))))
  end

  generator("polyval") do
    x = array(any_shape(most: 3000), kind: :tame)
    call(chance(0.3) ? literal([int(1..4)]) : array([int(0..5)], dtype_beside(x), kind: :finite), x)
  end

  generator("polyfit") do
    count = pick(length, int(8..60))
    x = array([count], pick(:float32, :float64, :int8)) { _1 - (count / 2) }
    y = array([or_mistaken(count), *([int(1..3)] if chance(0.3))], pick(:float32, :float64, :int16), kind: :finite)
    call(x, y, mistake? ? -1 : int(0..3), **some(w: Array.new(count) { real(0.5..2.0) }, rcond: 1e-10))
  end
end
