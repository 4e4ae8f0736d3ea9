# frozen_string_literal: true

module Libmxnet
  # Operators that only move elements.
  module Generators
    generator %w[reshape Reshape] do
      data = array(pick([2, 3, 4], [4, 1, 2], [6], [2, 2]))
      codes = pick([-1], [0, -1], [-1, 0], [-2], [0, -2], [-3, -2], [-2, 1], [2, -1], [1, -1, 1], [-4, 2, -1, -2],
                   [-4, -1, 1, -2], [0, -3], data[:shape].reverse, [-1, -1])
      call data, shape: codes, reverse: (flag unless codes.include?(-4) || codes == [-2, 1])
    end

    generator %w[reshape_like] do
      data = array
      next call data, array(shuffled(data[:shape] + [1]), data[:dtype]) if int(2).zero?

      from = int(data[:shape].size)
      like = [3, data[:shape].drop(from).reduce(:*), 1, 2]
      call data, array(like, data[:dtype]), lhs_begin: from - pick(0, data[:shape].size), rhs_begin: pick(1, -3),
                                            rhs_end: pick(2, 3, -1)
    end

    generator(%w[flatten Flatten]) { call array }
    generator(%w[expand_dims]) { call array, axis: int(-3..3) }
    generator(%w[squeeze]) { array(stretchable(shape)).then { call _1, axis: maybe(axis(_1[:shape])) } }
    generator(%w[transpose]) { array.then { call _1, axes: pick(nil, [], shuffled([*0..._1[:shape].size])) } }
    generator %w[swapaxes SwapAxis] do
      data = array
      call data, dim1: maybe(axis(data[:shape])), dim2: maybe(axis(data[:shape]))
    end
    generator(%w[moveaxis]) { array.then { call _1, axis(_1[:shape]), axis(_1[:shape]) } }
    generator %w[reverse flip] do
      data = array
      call(data, axis: axes(data[:shape]).map { _1 % data[:shape].size })
    end
    generator(%w[tile]) { call array(shape(1..3)), reps: pick(2, [2], [1, 2], [2, 1, 3], [1, 2, 1, 2]) }
    generator(%w[repeat]) { array(shape(1..3)).then { call _1, repeats: int(1..3), axis: maybe(axis(_1[:shape])) } }

    generator %w[broadcast_to] do
      lengths = shape
      call array(stretchable(lengths)), shape: lengths.map { pick(_1, _1, _1, 0, 3) }
    end

    generator %w[broadcast_axes broadcast_axis] do
      lengths = shape
      chosen = axes(lengths).map { _1 % lengths.size }
      chosen.each { lengths[_1] = 1 }
      sizes = chosen.map { int(1..3) }
      call array(lengths), axis: chosen.one? ? chosen.first : chosen, size: sizes.one? ? sizes.first : sizes
    end

    generator %w[broadcast_like] do
      like = array
      next call array(stretchable(like[:shape]), like[:dtype]), like if int(2).zero?

      call array([2, 1], like[:dtype]), like, lhs_axes: [pick(1, -1)], rhs_axes: [axis(like[:shape])]
    end

    generator %w[pad Pad] do
      lengths = [int(1..2), int(1..2)] + Array.new(int(2..3)) { int(3..4) }
      pad_width = [0, 0, 0, 0] + Array.new(2 * (lengths.size - 2)) { int(3) }
      mode = pick("constant", "edge", "reflect")
      call array(lengths, dtype(Dice::FLOATS)), mode:, pad_width:, constant_value: maybe(quarter)
    end

    generator %w[concat Concat] do
      first = array(shape(1..3))
      dim = maybe(axis(first[:shape]))
      rest = Array.new(int(3)) { array(first[:shape].dup.tap { _1[dim || 1] &&= int(1..3) }.compact, first[:dtype]) }
      call first, *rest, dim:, variables: [*0..rest.size]
    end

    generator %w[stack] do
      first = array(shape(1..3))
      rest = Array.new(int(3)) { array(first[:shape], first[:dtype]) }
      call first, *rest, axis: maybe(axis([1, *first[:shape]])), variables: [*0..rest.size]
    end

    generator %w[split SliceChannel] do
      data = array(shape(2..3))
      along = maybe(axis(data[:shape]))
      length = data[:shape][along || 1]
      call data, axis: along, num_outputs: pick(length, length, 1, 2), squeeze_axis: flag
    end

    generator %w[slice crop] do
      data = array(shape.map { _1 + 1 })
      stepped = int(2).zero?
      spans = data[:shape].take(int(1..data[:shape].size)).map do |length|
        low = int(length)
        high = int(low...length)
        step = stepped ? pick("None", 1, 2, -1, -2) : 1
        next [pick("None", high, high - length), pick("None", low - 1 - length), step] if step in -2 | -1

        [pick("None", low, low - length),
         pick("None", high + 1, length + 2, high + 1 < length ? high + 1 - length : length), step]
      end
      starts, stops, steps = spans.transpose.map { |list| list.map { _1 unless _1 == "None" } }
      call data, begin: starts, end: stops, step: (steps if stepped)
    end

    generator %w[slice_axis] do
      data = array(shape.map { _1 + 1 })
      call data, axis: axis(data[:shape]), begin: int(-2..1), end: pick("None", "None", -1, 1, 2, 3)
    end

    generator %w[slice_like] do
      data = array
      call data, array(data[:shape].map { int(1.._1) }, data[:dtype]), axes: maybe(axes(data[:shape]))
    end

    generator %w[arange], :values do
      start = quarter(4..6)
      step = pick(nil, 2, 1.5, 0.25, 0.1, -1, -0.75)
      call start, start + (quarter(1..4) * (step&.negative? ? -1 : 1)), step:, repeat: maybe(int(1..3)),
                                                                        dtype: dtype(%w[float32 float64 int32 int64])
    end
  end
end
