# frozen_string_literal: true

module Differential
  # Each name's generator for a random call. It runs in a Dice, and is given the name.
  GENERATORS = {} # rubocop:disable Style/MutableConstant

  def self.generator(*names, &block) = names.flatten.each { |name| GENERATORS[name] = block }

  # The random choices that generators make. A few of them are wrong on purpose, to compare refusals.
  class Dice
    include Values

    INTEGERS = %i[int8 int16 int32 int64 uint8 uint16 uint32 uint64].freeze
    DTYPES = [:bool, *INTEGERS, *FLOATS.keys, :float32, :float32, :float64, :float64].freeze
    # Enough for several chunks, and for the methods that only long lanes take.
    MOST_ELEMENTS = 150_000

    def initialize(name, seed)
      @name = name
      @random = Random.new((seed << 32) + Zlib.crc32(name))
    end

    def roll = instance_exec(@name, &GENERATORS.fetch(@name))
    def call(*arguments, **options, &) = Call.new(@name, arguments, options, &)

    def chance(share) = @random.rand < share
    def mistake? = chance(0.03)
    def int(range) = @random.rand(range)
    alias real int
    def pick(*choices) = choices[@random.rand(choices.size)]
    def shuffle(list) = list.shuffle(random: @random)

    # Each option is left to its default half of the time.
    def some(**options) = options.select { chance(0.5) }

    def any_dtype = pick(*DTYPES)
    def float_dtype = pick(*FLOATS.keys)
    def integer_dtype = pick(:int64, pick(*INTEGERS))
    def dtype_beside(array) = chance(0.5) ? array.dtype : any_dtype

    def length = chance(0.04) ? 0 : pick(1, 2, 2, 3, 3, 4, 5, 7)

    def any_shape(ndim = pick(0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4), most: MOST_ELEMENTS)
      shape = Array.new(ndim) { length }
      return shape if ndim == 0 || chance(0.8)

      size = chance(0.1) ? log_uniform(300, most) : int(8..300)
      shape[int(0...ndim)] = log_uniform(1, size) if chance(0.5)
      axis = int(0...ndim)
      shape[axis] = 1
      shape[axis] = [size / [shape.reduce(:*), 1].max, 1].max
      shape
    end

    # A shape that has axes, but for mistakes.
    def solid_shape(least = 1, **limit) = any_shape(mistake? ? int(0...least) : least + pick(0, 0, 1, 1, 2), **limit)

    # For operations that work on long lanes in pieces.
    def lanes = chance(0.04) ? shuffle([log_uniform(3000, MOST_ELEMENTS / 2), *pick([], [2])]) : any_shape

    # A shape that broadcasts to +shape+, but for mistakes.
    def within(shape)
      return shape.map { _1 + int(0..1) } if mistake?
      return shape if chance(0.5)

      shape.last(int(0..shape.size)).map { chance(0.3) ? 1 : _1 }
    end

    # The block gives the element at each index.
    def array(shape = any_shape, dtype = any_dtype, kind: :wild, writable: false, &element)
      input = Input.new(dtype:, shape:, **layout(shape, broadcast: !writable && !element))
      input.values = values(input.stored_size, dtype, kind)
      element ? input.fill(&element) : input
    end

    def number = pick(chance(0.5), int(0..5), int(-3..70), int(-6..6) / 2.0, real(-3.0..3.0), awkward_number)
    def wide_integer = pick(int(-2..2), 300, -2**63, (2**63) - 1, 2**63, 2**70)
    def awkward_number = pick(*Values::NONFINITE, -0.0, 0.1, 1e30, -129, 128, 256, 70_000, 2**31, 2**63, -2**63)

    # Nested Arrays of what the block gives. They cannot say what follows an empty axis, so they have none.
    def nested(shape, &)
      shape.empty? ? yield : Array.new([shape.first, 1].max) { nested(shape.drop(1), &) }
    end

    def literal(shape) = nested(shape, &pick(-> { chance(0.5) }, -> { int(0..9) }, -> { real(-3.0..3.0) }))

    # An array, or else a weak number or Array.
    def operand(shape, dtype = any_dtype, **options)
      return array(shape, dtype, **options) if chance(0.65)
      return literal(shape) if chance(0.3) && shape.reduce(1, :*) < 100

      number
    end

    # A position among +count+, from either end.
    def position(count) = count == 0 || mistake? ? pick(count, -count - 1) : int(-count...count)
    def axis_of(array) = position(array.ndim)
    def length_along(array, axis) = axis ? array.shape[axis] || 1 : array.shape.reduce(1, :*)

    def axis_list(ndim, count = int(0..ndim))
      axes = [*0...ndim].sample(count, random: @random).map { chance(0.5) ? _1 - ndim : _1 }
      mistake? ? [*axes, position(ndim)] : axes
    end

    def axes_of(array) = pick(nil, axis_of(array), axis_of(array), axis_list(array.ndim))

    # An array of positions among +count+.
    def positions(shape, count)
      dtype = integer_dtype
      limits = range_of(dtype)
      valid = [-count, limits.min].max..[count - 1, limits.max].min
      spoiled = count == 0 || mistake?
      array(shape, dtype, kind: :tame) { spoiled && (count == 0 || chance(0.3)) ? [count, limits.max].min : int(valid) }
    end

    private

    def log_uniform(low, high) = Math.exp(real(Math.log(low)..Math.log([low, high].max))).round

    def layout(shape, broadcast:)
      axes = shape.each_index.to_a
      return { order: axes, steps: axes.map { 1 }, skipped: 0 } if chance(0.4)

      { order: pick(axes, shuffle(axes)), steps: steps(shape.size, broadcast:), skipped: int(0..3) }
    end

    def steps(ndim, broadcast:)
      steps = Array.new(ndim) { broadcast && chance(0.05) ? 0 : pick(1, 1, -1) }
      steps[int(0...ndim)] = pick(2, -2, 3) if ndim > 0 && chance(0.5)
      steps
    end
  end
end
