# frozen_string_literal: true

# Sets, counts, groups and gaps.
module Differential
  # The generators' shared steps.
  class Dice
    def modest_shape(ndim = pick(1, 1, 2, 2, 3)) = any_shape(ndim, most: 600)

    # Floats get runs of NaN.
    def gappy(shape, dtype = any_dtype, kind: :tame)
      series = array(shape, dtype, kind:)
      share = FLOATS.key?(dtype) ? pick(0, 0.1, 0.3, 0.8) : 0
      series.tap { series.values.map! { chance(share) ? Float::NAN : _1 } }
    end

    def ascending(count, dtype)
      steps = FLOATS.key?(dtype) ? [0, 0.25, 0.5, 1.5] : [0, 1, 2]
      edge = dtype.start_with?("u") ? 0 : int(-4..0)
      array([count], dtype, kind: :finite) { edge += pick(*steps) }
    end

    def edges(count)
      return Input.plain([1, 3, 2, 4], :int8) if mistake?

      ascending(count, pick(:float64, :float32, :uint8))
    end
  end

  generator("unique") do
    a = chance(0.01) ? array([int(66_000..80_000)], pick(:float32, :uint64, :int8)) : array(any_shape(most: 600))
    call(a, **some(return_index: chance(0.6), return_inverse: chance(0.6), return_counts: chance(0.6)))
  end

  generator("isin") do
    a = array(any_shape(most: 600))
    call(a, array(any_shape(most: 300), dtype_beside(a)), **some(invert: chance(0.8)))
  end

  generator("flatnonzero") { call(array(any_shape(most: 600))) }

  generator("lexsort") do
    shape = modest_shape
    keys = Array.new(mistake? ? 0 : int(1..3)) { array(shape) }
    call(keys.any? && chance(0.2) ? array([keys.size, *shape]) : keys, **some(axis: position(shape.size)))
  end

  generator("unravel_index") do
    shape = Array.new(int(1..3)) { int(1..5) }
    size = shape.reduce(:*)
    spoiled = mistake?
    call(array(Array.new(int(0..2)) { int(1..4) }, integer_dtype) { spoiled ? size : int(0...size) }, shape)
  end

  generator("bincount") do
    ids = array(modest_shape(mistake? ? 2 : 1), mistake? ? :float32 : pick(:bool, :int8, :uint16, :int64), kind: :tame)
    call(ids, **some(weights: array(ids.shape, kind: :tame), minlength: mistake? ? -1 : int(0..20)))
  end

  generator("histogram") do
    a = array(modest_shape, pick(:float32, :float64, :float64, :int16, :uint8), kind: pick(:finite, :tame))
    options = some(bins: chance(0.3) ? edges(int(2..9)) : int(0..12), density: chance(0.5),
                   range: pick([0, 3], [-1.5, 0.7], [2, 2], [0.1, 100], *([[1, 0]] if mistake?)),
                   weights: array(a.shape, pick(:float64, :int64)) { int(1..9) })
    call(a, **options)
  end

  generator("digitize") do
    bins = edges(int(0..9))
    bins.steps[0] *= -1 if chance(0.4)
    call(array(modest_shape.map { [_1, 1].max }), bins, **some(right: chance(0.8)))
  end

  generator("group_reduce") do
    op = pick(:sum, :mean, :var, :std, :min, :max, :first, :last, :count)
    values = gappy(modest_shape.then { |rows, *rest| [rows, *rest.map { _1.clamp(1, 4) }] })
    count = int(1..6)
    spoiled = mistake?
    ids = array([or_mistaken(values.shape.first)], integer_dtype) { spoiled ? count : int(0...count) }
    call(values, ids, op, count:, **(%i[var std].include?(op) ? some(ddof: int(0..2)) : {}))
  end

  generator(%w[ffill bfill]) do
    gappy(modest_shape, kind: :wild).then { call(_1, **some(axis: axis_of(_1), limit: mistake? ? 0 : int(1..3))) }
  end

  generator("interp") do
    xp = ascending(mistake? ? 0 : pick(int(1..9), int(1..300)), pick(:float64, :float32, :int16))
    x = chance(0.3) ? ascending(int(1..400), :float64) : array(any_shape(most: 600), kind: :tame)
    fp = array([or_mistaken(xp.shape.first)], kind: :tame)
    next call(x, xp, fp, **some(left: real(-3.0..3.0), right: 7)) if chance(0.8)

    # NumPy leaves equal angles in any order.
    call(x, array(xp.shape, :float64) { real(-9.0..9.0) }, fp, period: pick(5, -2.5, 0))
  end

  generator(%w[nanquantile percentile]) do |name|
    whole = name == "percentile" ? 100 : 1
    a = gappy(modest_shape)
    call(a, nested(pick([], [], [3])) { whole * (mistake? ? 1.5 : pick(0.0, 1.0, 0.5, real(0.0..1.0))) }, **reducing(a))
  end

  generator(%w[nanargmin nanargmax]) do
    gappy(modest_shape.map { [_1, 1].max }, kind: :wild).then { call(_1, **some(axis: axis_of(_1), keepdims: true)) }
  end

  generator("average") do
    a = array(modest_shape.map { [_1, 1].max }, pick(:float32, :float64, :int16, :bool), kind: :tame)
    options = some(axis: pick(axis_of(a), axis_list(a.ndim, int(1..a.ndim))), keepdims: true, returned: chance(0.3))
    shape = chance(0.5) ? a.shape : [*options.fetch(:axis, 0)].map { a.shape.fetch(_1, 1) }
    least = mistake? ? 0 : 1
    weights = array(shape, pick(:float32, :float64, :uint8)) { least * int(1..9) }
    call(a, **options, **(chance(0.85) ? { weights: } : {}))
  end

  generator("ewm_var") do
    a = gappy(modest_shape)
    call(a, alpha: mistake? ? 0 : pick(1, 0.5, real(0.01..0.9)),
            **some(axis: axis_of(a), skipna: chance(0.5), bias: true))
  end

  generator("ewm_mean.pandas") do
    a = gappy(modest_shape)
    options = { alpha: pick(1, 0.5, real(0.01..0.9)), axis: axis_of(a) }
    call(a, **options) { _1.ewm_mean(**options) }
  end

  # These are methods of Belay::Rolling, and no operations.
  generator("rolling moments", "rolling ranks") do |name|
    statistic = name.end_with?("ranks") ? pick(:min, :max, :median, :quantile) : pick(:sum, :mean, :var, :std)
    a = gappy(any_shape(pick(1, 1, 2, 3), most: 600))
    placing = some(axis: axis_of(a))
    n = window(a, placing.fetch(:axis, 0))
    placing[:min_periods] = mistake? ? n + 1 : int(0..[n, 0].max) if chance(0.9)
    fraction = statistic == :quantile ? { q: pick(0, 1, 0.25, real(0.0..1.0)) } : {}
    options = %i[var std].include?(statistic) ? some(ddof: int(0..1)) : {}
    call(a, n, statistic, **placing, **fraction, **options) do |given|
      given.rolling(n, **placing).public_send(statistic, *fraction.values, **options)
    end
  end
end
