# frozen_string_literal: true

# Gathering, sorting and searching.
module Differential
  # The generators' shared steps.
  class Dice
    def lane_axis(a) = some(axis: chance(0.2) ? nil : axis_of(a))

    # A length that broadcasts with +other+.
    def counterpart(other) = other == 1 ? length : pick(other, other, other, 1)

    def sorted(shape)
      a = array(shape, writable: true)
      nans, numbers = values(shape.reduce(1, :*), a.dtype, :wild).partition { _1.to_f.nan? }
      ascending = numbers.sort + nans
      a.fill { ascending.shift }
    end
  end

  generator("take") do
    a = modest_array
    options = some(axis: axis_of(a))
    call(a, picks(any_shape(int(0..2), most: 300), length_along(a, options[:axis])), **options)
  end

  generator("take_along_axis") do
    a = array(solid_shape(most: 3000))
    options = lane_axis(a)
    axis = options.fetch(:axis, -1)
    shape = axis ? a.shape.map { counterpart(_1) } : [length]
    shape[axis] = side if axis && shape[axis]
    call(a, picks(mistake? ? shape.drop(1) : shape, length_along(a, axis)), **options)
  end

  generator("scatter_add!") do
    target = array(solid_shape(most: 3000), writable: true)
    options = some(axis: axis_of(target))
    axis = options.fetch(:axis, 0)
    picked = any_shape(pick(0, 1, 1, 1, 2), most: 300)
    shape = target.shape.dup
    shape[axis, 1] = picked if shape[axis]
    values = operand(within(shape), pick(target.dtype, dtype_beside(target)))
    call(target, picks(picked, length_along(target, axis)), values, **options)
  end

  generator("one_hot") do
    depth = mistake? ? -1 : side
    labels = mistake? ? -1..depth : 0...depth.clamp(1..)
    a = array(any_shape(most: 3000), mistake? ? :float32 : pick(:int64, :int32, :int8)) { int(labels) }
    call(a, depth, **some(dtype: any_dtype))
  end

  generator("nonzero") { call(array(solid_shape)) }
  generator(%w[sort argsort]) { array(lanes).then { call(_1, **lane_axis(_1), **some(descending: chance(0.8))) } }

  generator("topk") do
    a = array(lanes)
    options = lane_axis(a)
    length = length_along(a, options.fetch(:axis, -1))
    k = mistake? ? pick(-1, length + 1) : pick(int(0..length), int(0..[length, 9].min))
    call(a, k, **options, **some(largest: chance(0.3)))
  end

  generator("searchsorted") do
    a = sorted(any_shape(mistake? ? pick(0, 2) : 1, most: 3000))
    sought = chance(0.1) ? nested([3]) { wide_integer } : operand(any_shape, dtype_beside(a))
    call(a, sought, **some(side: pick(:left, :right)))
  end
end
