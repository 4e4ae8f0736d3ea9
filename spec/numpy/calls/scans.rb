# frozen_string_literal: true

# Scans, windows and covariances.
module Differential
  # The generators' shared steps.
  class Dice
    # The reference visits every element of every window.
    MOST_WINDOWED = 500_000

    def window(array, axis)
      length = length_along(array, axis)
      longest = (MOST_WINDOWED / [length_along(array, nil), 1].max).clamp(1, length + 1)
      mistake? ? pick(-1, 0) : pick(int(1..[longest, 4].min), int(1..longest))
    end

    # Spikes must leave no trace in the windows that they are not in.
    def spiky(shape)
      series = array(shape, any_dtype, kind: :tame)
      return series unless %i[float32 float64].include?(series.dtype) && chance(0.4)

      series.values.map! { chance(0.03) ? pick(1e15, -1e9) : _1 }
      series
    end

    def variables(observations, rowvar)
      shape = pick([], [observations], *[[length, observations]] * 6)
      shape = [2, *shape] if mistake?
      array(rowvar ? shape : shape.reverse, any_dtype, kind: :tame, writable: true)
    end
  end

  generator(%w[cummax cummin]) { array(lanes).then { call(_1, **some(axis: axis_of(_1))) } }

  generator("cumsum") do
    next addends(lanes).then { call(_1, **some(axis: axis_of(_1))) } if chance(0.7)

    array(kind: :tame).then { call(_1, **some(axis: axis_of(_1)), dtype: any_dtype) }
  end

  generator("cumprod") do
    a = addends(lanes, floats: :factors)
    dtype = Dice::FLOATS.key?(a.dtype) ? float_dtype : pick(:bool, integer_dtype)
    call(a, **some(axis: axis_of(a), dtype:))
  end

  generator("diff") { array(solid_shape).then { call(_1, *([count] if chance(0.6)), **some(axis: axis_of(_1))) } }

  generator(%w[rolling_sum rolling_mean rolling_var rolling_std rolling_min rolling_max]) do |name|
    a = name.end_with?("min", "max") ? array(lanes) : spiky(lanes)
    placing = some(axis: axis_of(a))
    options = name.end_with?("var", "std") ? some(ddof: pick(0, 1, 1, 2, 0.5)) : {}
    width = window(a, placing.fetch(:axis, 0))
    next call(a, width, **placing, **options) if chance(0.5)

    call(a, width, **placing, **options) do |given|
      given.rolling(width, **placing).public_send(name.delete_prefix("rolling_"), **options)
    end
  end

  generator("ewm_mean") do
    a = array(solid_shape(most: 40_000), kind: :tame)
    call(a, alpha: mistake? ? pick(0, -0.5, 1.5, Float::NAN) : pick(1, 0.5, 0.001, real(0.01..1.0)),
            **some(axis: axis_of(a), skipna: chance(0.3)))
  end

  generator("sliding_window") do
    a = array(solid_shape(most: 3000))
    options = some(axis: axis_of(a))
    call(a, window(a, options.fetch(:axis, 0)), **options)
  end

  generator(%w[cov corrcoef]) do |name|
    options = some(rowvar: chance(0.3), dtype: pick(:float32, :float64))
    options.update(some(ddof: pick(0, 1, 2))) if name == "cov"
    observations = chance(0.05) ? int(300..3000) : side
    tables = Array.new(pick(1, 1, 2)) { variables(or_mistaken(observations), options.fetch(:rowvar, true)) }
    call(*tables, **options)
  end
end
