# frozen_string_literal: true

# Giving arrays more axes, putting them together, and adding or removing positions.
module Differential
  # The generators' shared steps.
  class Dice
    def part(shape, beside) = chance(0.1) && shape.sum < 20 ? literal(shape) : array(shape, dtype_beside(beside))

    # An index of any kind, and how many positions it has if that is plain.
    def edit_index(length, ends: 0)
      count = pick(0, 1, 2, 3, 6, 20)
      place = -> { chance(0.2 * ends) ? length : position(length) }
      mask = Array.new(or_mistaken(length)) { chance(0.4) }
      pick([place.call], [place.call], [range(length)], [Array.new(count, &proc { place.call }), count],
           [positions([count], length), count], [positions([], length)], [mask, mask.count(true)],
           [array([mask.size], :bool) { mask[_1] ? 1 : 0 }, mask.count(true)])
    end
  end

  generator(%w[vstack hstack column_stack]) do |name|
    first = modest_array
    joined = { "vstack" => first.ndim > 1 && 0, "hstack" => first.ndim > 1 ? 1 : 0, "column_stack" => 1 }.fetch(name)
    rest = Array.new(int(0..3)) do
      shape = first.shape.map { or_mistaken(_1) }
      shape[joined] = length if joined && shape[joined]
      shape.delete_at(joined) if joined && shape.size == 2 && name != "hstack" && chance(0.3)
      part(shape, first)
    end
    call(shuffle([first, *rest]))
  end

  generator("append") do
    a = modest_array
    axis = axis_of(a) if chance(0.6)
    shape = axis ? a.shape.map { or_mistaken(_1) } : any_shape(most: 300)
    shape[axis] = length if axis && shape[axis]
    call(a, part(shape, a), axis:)
  end

  generator("unstack") { array(solid_shape(most: 300)).then { call(_1, **some(axis: axis_of(_1))) } }
  generator(%w[atleast_1d atleast_2d]) { call(*Array.new(pick(1, 1, 2)) { modest_array }) }
  generator("diag") { call(array(Array.new(or_mistaken(int(1..2))) { side }), *[int(-4..4)].first(int(0..1))) }

  generator("broadcast_arrays") do
    shape = any_shape(most: 3000)
    call(*Array.new(int(1..3)) { array(within(shape)) })
  end

  generator("meshgrid") do
    vectors = Array.new(int(1..3)) { array(Array.new(pick(1, 1, 1, 0, 2)) { length }) }
    call(*vectors, **some(indexing: mistake? ? :yx : pick(:xy, :ij), sparse: chance(0.7), copy: chance(0.3)))
  end

  generator("delete") do
    a = array(any_shape(most: 300))
    axis = axis_of(a) if chance(0.7)
    call(a, edit_index(length_along(a, axis)).first, axis:)
  end

  generator("insert") do
    a = array(any_shape(most: 300))
    axis = axis_of(a) if chance(0.7)
    index, count = edit_index(length_along(a, axis), ends: 1)
    shape = axis && a.shape[axis] ? a.shape.dup.tap { _1[axis] = count || 1 } : [count || length]
    shape = [length, *shape.dup.tap { _1.delete_at(axis || 0) }] if (index in Integer) && chance(0.5)
    call(a, index, operand(within(shape), dtype_beside(a)), axis:)
  end
end
