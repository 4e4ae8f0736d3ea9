# frozen_string_literal: true

# Reductions, products and the layers of networks.
module Differential
  # The generators' shared steps.
  class Dice
    def reducing(a) = some(keepdims: chance(0.8)).merge(chance(0.85) ? { axis: axes_of(a) } : {})

    # Integers wrap the same in any order, so they can be wild.
    def addends(shape = any_shape, dtype = any_dtype, floats: :tame)
      array(shape, dtype, kind: FLOATS.key?(dtype) ? floats : :wild)
    end

    def side = chance(0.15) ? int(8..70) : length
    def or_mistaken(length) = mistake? ? length + 1 : length

    def factors(*shapes)
      first = addends(shapes.first)
      [first, chance(0.1) && shapes.last.sum < 20 ? literal(shapes.last) : addends(shapes.last, dtype_beside(first))]
    end
  end

  generator(%w[min max ptp nanmin nanmax count_nonzero]) { array.then { call(_1, **reducing(_1)) } }
  # With no keyword they give true or false instead of an array.
  generator(%w[all any]) { array.then { call(_1, axis: nil, **reducing(_1)) } }
  generator(%w[argmin argmax]) { array.then { call(_1, **some(axis: axis_of(_1), keepdims: true)) } }
  generator(%w[median nanmedian]) { addends.then { call(_1, **reducing(_1)) } }
  generator("logsumexp") { array(kind: :tame).then { call(_1, **reducing(_1)) } }

  generator(%w[sum nansum]) do
    next addends.then { call(_1, **reducing(_1)) } if chance(0.7)

    array(kind: :tame).then { call(_1, **reducing(_1), dtype: any_dtype) }
  end

  generator("prod") do
    a = addends(floats: :factors)
    dtype = Dice::FLOATS.key?(a.dtype) ? float_dtype : pick(:bool, integer_dtype)
    call(a, **reducing(a), **some(dtype:))
  end

  generator(%w[mean nanmean var std nanvar nanstd]) do |name|
    options = name.end_with?("mean") ? {} : some(ddof: pick(0, 1, 1, 2, 0.5))
    options[:dtype] = pick(:float32, :float64) if chance(0.2)
    a = options[:dtype] ? array(kind: :tame) : addends
    call(a, **reducing(a), **options)
  end

  generator("quantile") do
    fraction = -> { mistake? ? pick(-0.1, 1.5, Float::NAN) : pick(0.0, 1.0, 0.5, 0.25, real(0.0..1.0)) }
    a = addends
    call(a, nested(pick([], [], [3], [2, 2]), &fraction), **reducing(a))
  end

  generator("matmul") do
    batch = Array.new(pick(0, 0, 1, 2)) { length }
    depth = chance(0.03) ? int(200..600) : side
    left = chance(0.15) ? [depth] : [*within(batch), side, depth]
    right = chance(0.15) ? [or_mistaken(depth)] : [*within(batch), or_mistaken(depth), side]
    call(*factors(mistake? ? [] : left, right))
  end

  generator("dot") do
    depth = side
    left, right = Array.new(2) { Array.new(pick(0, 1, 1, 2, 2, 3)) { length } }
    left[-1] = depth if left.any?
    right[-[right.size, 2].min] = or_mistaken(depth) if right.any?
    call(*factors(left, right))
  end

  generator("convolve") do
    shapes = Array.new(2) { Array.new(chance(0.1) ? pick(0, 2) : 1) { length } }
    shapes[int(0..1)] = [int(300..3000)] if chance(0.1)
    call(*factors(*shapes), **some(mode: pick(:full, :same, :valid)))
  end

  generator("outer") { call(*factors(any_shape(most: 300), Array.new(int(0..2)) { length })) }

  generator(%w[softmax log_softmax]) { array(kind: :tame).then { call(_1, **some(axis: axis_of(_1))) } }

  generator("layer_norm") do
    a = array(solid_shape, kind: :tame)
    affine = Array.new(2) { array([or_mistaken(a.shape.last || 1)], dtype_beside(a), kind: :finite) if chance(0.7) }
    call(a, *affine, **some(eps: pick(1e-3, 0.5)))
  end

  generator("linear") do
    a = array([*Array.new(int(0..2)) { length }, side], kind: :tame)
    weight = array([side, or_mistaken(a.shape.last)], dtype_beside(a), kind: :tame)
    call(a, weight, (array([or_mistaken(weight.shape.first)], dtype_beside(a), kind: :tame) if chance(0.6)))
  end

  # NumPy cannot repeat Belay's draws, so it is told which of them are kept. api/random_spec.rb tests the draws.
  generator("dropout") do
    a = array
    share = mistake? ? pick(-0.1, 1.5) : pick(0.0, 0.5, 1.0, real(0.0..1.0))
    seed = int(0..999)
    kept = Belay::Random.new(seed).uniform(a.shape, dtype: :float32).ge(share).flatten.to_a.map { _1 ? 1 : 0 }
    call(a, share, Input.plain(kept, :bool)) do |given|
      Belay::Random.seed(seed)
      given.dropout(share)
    end
  end

  generator("cross_entropy") do
    logits = array(solid_shape, kind: :tame)
    *rows, classes = logits.shape
    labels = mistake? ? -1..(classes || 1) : 0...(classes || 1).clamp(1, 100)
    call(logits, array(rows, mistake? ? :float32 : pick(:int64, :int32, :int8)) { int(labels).clamp(-1, 127) })
  end
end
