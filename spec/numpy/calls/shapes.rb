# frozen_string_literal: true

# Views, rearranged copies and indexing.
module Differential
  # The generators' shared steps.
  class Dice
    def count = mistake? ? -1 : pick(0, 1, 1, 2, 2, 3)
    def modest_array = array(any_shape(most: 3000))

    def range(length)
      first, last = Array.new(2) { int((-length - 2)..(length + 2)) if chance(0.7) }
      step = pick(nil, nil, 1, 2, 3, -1, -2)
      span = Range.new(first || (0 if step && !last), last, chance(0.5))
      step ? span.step(step) : span
    end

    def basic_index(length) = pick(true, position(length), range(length), range(length))

    # An index of any kind, whose positions broadcast together unless a mask is among them.
    def index(shape, advanced: chance(0.5))
      common = Array.new(pick(0, 1, 1, 1, 2)) { length }
      entries = shape.map { |length| advanced && chance(0.5) ? picks(within(common), length) : basic_index(length) }
      mask(entries, shape) if advanced && chance(0.35)
      abbreviate(entries)
      lengthen(entries).then { (_1 in [true]) ? [true, :rest] : _1 }
    end

    def picks(shape, length)
      chance(0.6) || shape.include?(0) ? positions(shape, length) : nested(shape) { position(length) }
    end

    # The shape of what an index selects, or any other if Belay refuses it.
    def selected_shape(shape, index)
      outcome = Call.new("[]", index, {}) { |*entries| Belay.zeros(shape, dtype: :bool)[*entries] }.outcome
      outcome.fetch(:shape, [])
    end

    private

    def mask(entries, shape)
      return if shape.empty?

      first = int(0...shape.size)
      covered = shape[first, int(1..3)].map { or_mistaken(_1) }
      literal = chance(0.3) && covered.reduce(:*).between?(1, 50)
      entries[first, covered.size] = [literal ? nested(covered) { chance(0.5) } : array(covered, :bool)]
    end

    def lengthen(entries)
      entries.insert(int(0..entries.size), :new) if chance(0.2)
      mistake? ? [*entries, pick(0, :rest)] : entries
    end

    def abbreviate(entries)
      first = int(0..entries.size)
      return entries[first, int(0..2)] = [:rest] if chance(0.25)

      entries.slice!(first..) if first > 0 && chance(0.3)
    end
  end

  generator("[]") { array.then { call(_1, index(_1.shape)) { |a, entries| a[*entries] } } }

  generator("[]=") do
    target = array(writable: true)
    entries = index(target.shape)
    value = operand(within(selected_shape(target.shape, entries)), dtype_beside(target))
    call(target, entries, value) { |a, at, given| a[*at] = given }
  end

  generator(%w[T flatten]) { call(array) }
  generator("transpose") { array.then { call(_1, *([axis_list(_1.ndim, _1.ndim)] if chance(0.8))) } }
  generator("swapaxes") { array(solid_shape).then { call(_1, axis_of(_1), axis_of(_1)) } }
  generator("flip") { array.then { call(_1, **some(axis: axes_of(_1))) } }
  generator(%w[tril triu]) { call(array(solid_shape(2, most: 300)), *([int(-5..5)] if chance(0.7))) }
  generator("tile") { call(modest_array, chance(0.3) ? count : Array.new(int(0..3)) { count }) }
  generator("broadcast_to") { any_shape.then { call(array(within(_1)), _1) } }

  generator("reshape") do
    a = array
    lengths = shuffle(a.shape + ([1] * int(0..1))).each_slice(int(1..3)).map { or_mistaken(_1.reduce(:*)) }
    lengths[int(0...lengths.size)] = -1 if lengths.any? && chance(0.4)
    call(a, lengths)
  end

  generator("moveaxis") do
    a = array(solid_shape)
    moved = int(0..a.ndim)
    call(a, *(chance(0.5) ? [axis_of(a), axis_of(a)] : Array.new(2) { axis_list(a.ndim, moved) }))
  end

  generator("squeeze") do
    a = array(any_shape.map { chance(0.5) ? 1 : _1 })
    single = a.shape.each_index.select { (a.shape[_1] == 1 && chance(0.7)) || mistake? }.map { _1 - pick(0, a.ndim) }
    call(a, **some(axis: pick(single, single.first)))
  end

  generator("expand_dims") do
    a = array
    added = int(0..2)
    call(a, chance(0.5) ? position(a.ndim + 1) : axis_list(a.ndim + added, added))
  end

  generator("roll") do
    a = array
    axis = axes_of(a)
    shift = axis.is_a?(Array) && chance(0.7) ? axis.map { int(-9..9) } : int(-20..20)
    call(a, shift, axis:)
  end

  generator("repeat") do
    a = modest_array
    axis = axis_of(a) if chance(0.7)
    counts = Array.new(or_mistaken(length_along(a, axis))) { int(0..3) }
    call(a, pick(count, [count], counts, array([counts.size], :int32) { counts[_1] }), axis:)
  end

  generator("pad") do
    a = array(any_shape(int(1..3), most: 3000))
    width = -> { mistake? ? -1 : pick(0, 1, 2, 9) }
    widths = nested(pick([], [1], [2], [1, 2], [a.ndim, 1], [a.ndim, 2], [or_mistaken(a.ndim), 2]), &width)
    call(a, widths, **(chance(0.4) ? some(value: number) : { mode: pick(:constant, :edge, :reflect, :wrap) }))
  end

  generator("split") do
    a = array(solid_shape)
    options = some(axis: axis_of(a))
    length = length_along(a, options.fetch(:axis, 0))
    parts = mistake? ? int(-1..3) : pick(*(1..7).select { length % _1 == 0 })
    call(a, chance(0.5) ? parts : Array.new(int(0..3)) { int((-length - 1)..(length + 1)) }, **options)
  end

  generator("diagonal") do
    a = array(solid_shape(2))
    axes = chance(0.5) ? %i[axis1 axis2].zip(axis_list(a.ndim, 2)).to_h.compact : {}
    call(a, *([int(-4..4)] if chance(0.7)), **axes)
  end

  generator(%w[concatenate stack]) do |name|
    first = array(name == "stack" ? any_shape : solid_shape)
    options = some(axis: name == "stack" ? position(first.ndim + 1) : pick(nil, axis_of(first), axis_of(first)))
    joined = options.fetch(:axis, 0) if name == "concatenate"
    rest = Array.new(int(0..3)) do
      shape = first.shape.map { |length| mistake? ? length + 1 : length }
      shape[joined] = length if joined && shape[joined]
      chance(0.1) && shape.sum < 20 ? literal(shape) : array(shape, dtype_beside(first))
    end
    call(shuffle([first, *rest]), **options)
  end
end
