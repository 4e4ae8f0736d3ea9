# frozen_string_literal: true

require_relative "reference_views"

module Reference
  # Writes a random Program. It runs each step on Belay as it goes, to learn shapes and dtypes.
  class Generator
    include Views

    MOVES = {
      write_scalars: 4, write_list: 2, write_view: 3, write_picked: 2, write_masked: 1, fill: 1, update: 3,
      compute_into: 2, chain: 4, select: 1, gather: 1, reduce: 2, multiply: 1, read_element: 2, read: 1, stall: 3
    }.flat_map { |move, weight| [move] * weight }.freeze
    ARITHMETIC = %i[add subtract multiply maximum minimum].freeze

    # `exact` keeps to operations whose every bit the model can predict.
    def initialize(seed, exact:, large: false)
      @random = Random.new(seed)
      @exact = exact
      @large = large
      @moves = MOVES + (seed % 3 == 0 ? %i[divide divide misindex fill fill] : [])
      @run = Program::Run.new(Belay, &:wait)
      @steps = []
    end

    def program(length)
      dtypes = pick([%i[int64], %i[float32], %i[int8 int32 int64 float32 float64]])
      @roots = root_shapes.map { root(_1, pick(dtypes)) }
      @pool = @roots.dup
      length.times { send(pick(@moves), any_view) }
      @pool.uniq.shuffle(random: @random).each { read(_1) }
      @roots.each { |root| (@large ? 40 : 20).times { read_element(root) } }
      Program.new(@steps)
    end

    private

    def pick(choices) = choices.sample(random: @random)
    def chance(probability) = @random.rand < probability
    def shape(variable) = @run.resolve(variable).shape
    def float?(variable) = DTypes.float?(@run.resolve(variable).dtype)
    def pickable?(variable) = shape(variable).any?
    def keep(variable) = variable.tap { @pool << variable }
    def fits(target) = ->(source) { float?(target) || !float?(source) }
    def root_shapes = @large ? [[400, 384], [391, 407], [2, 370, 370]] : [[6, 6], [5, 8], [3, 4, 5]]
    def nested(sizes, &) = sizes.empty? ? yield : Array.new(sizes.first) { nested(sizes.drop(1), &) }

    def call(receiver, name, *arguments, **options)
      @steps << Program::Step.new(receiver, name, arguments, options.compact)
      @run.perform(@steps.last)
    end

    def root(sizes, dtype)
      return call(nil, :noise, sizes, dtype, @random.rand(1000)) if @large

      call(nil, :array, nested(sizes) { @random.rand(-9..9) }, dtype)
    end

    def picks(target)
      list = Array.new(@random.rand(1..(@large ? 300 : 4))) { position(shape(target).first) }
      [chance(0.5) ? list : delayed(call(nil, :array, list, :int32)), list.size]
    end

    def delayed(variable) = chance(0.3) ? call(variable, :multiply, slow_true) : variable
    def slow_true = call(nil, :slow_true, @large ? 500 : pick([120, 250]))
    def read(source) = call(nil, :read, source)
    def read_element(source) = shape(source).empty? || call(nil, :read_element, source, *element_of(source))
    def element_of(source) = shape(source).map { position(_1) }
    def fill(target) = call(target, :fill!, number_for(target))
    def write_view(target) = call(target, :[]=, :rest, operand_for(target))
    def update(target) = call(target, pick(%i[add! subtract! multiply!]), operand_for(target, &fits(target)))
    def stall(target) = chance(0.5) ? call(target, :multiply!, slow_true) : keep(call(target, :multiply, slow_true))
    def gather(source) = pickable?(source) && keep(call(source, :[], picks(source).first))
    def write_masked(target) = pickable?(target) && call(target, :[]=, mask_for(target), number_for(target))
    def mask_for(target) = call(view_shaped(shape(target)) || target, :gt, @random.rand(-3..3))
    def select(source) = keep(call(mask_for(source), :where, source, operand_for(source)))

    def write_scalars(target)
      return if shape(target).empty?

      @random.rand(1..5).times { call(target, :[]=, *element_of(target), number_for(target)) }
    end

    def write_list(target)
      size = shape(target).last
      return unless size&.<(1000)

      outer = element_of(target)[...-1]
      call(target, :[]=, *outer, outer.empty? ? :rest : true, nested([size]) { number_for(target) })
    end

    def write_picked(target)
      return unless pickable?(target)

      index, count = picks(target)
      call(target, :[]=, index, view_shaped([count, *shape(target).drop(1)]) || number_for(target))
    end

    def compute_into(out)
      source = view_shaped(shape(out), &fits(out)) || out
      call(source, pick(ARITHMETIC), operand_for(source, &fits(out)), out:)
    end

    def chain(source)
      unary = %i[negative abs square dup] + (@exact || !float?(source) ? [] : %i[tanh sin exp sqrt])
      @random.rand(1..5).times.inject(source) do |link, _|
        next keep(call(link, :astype, pick(DTypes::ORDER.drop(1)))) if chance(0.1)
        next keep(call(link, pick(float?(link) ? unary : unary.first(4)))) if chance(0.3)

        keep(call(link, pick(ARITHMETIC), operand_for(link)))
      end
    end

    # The order of a float sum is Belay's own choice, so the model sums integers only.
    def summable(source) = @exact && float?(source) ? call(source, :astype, :int32) : source

    def reduce(source)
      name = pick(%i[sum sum max min argmax] + (@exact ? [] : %i[mean std]))
      source = summable(source) if name == :sum
      axis = pick([nil, *0...shape(source).size])
      keep(into_some_view(call(source, name, axis:)) { |out| call(source, name, axis:, out:) })
    end

    def multiply(left)
      return unless shape(left).size == 2 && (right = view_shaped([shape(left)[1], @random.rand(1..shape(left)[0])]))

      left, right = [left, right].map { summable(_1) }
      keep(into_some_view(call(left, :matmul, right)) { |out| call(left, :matmul, right, out:) })
    end

    # Sometimes repeats an operation with `out:`, now that the shape and dtype of its result are known.
    def into_some_view(result)
      out = chance(0.4) && view_shaped(shape(result)) { @run.resolve(_1).dtype == @run.resolve(result).dtype }
      out ? yield(out) : result
    end

    def divide(out)
      source = float?(out) ? call(out, :astype, :int32) : out
      divisor = pick([0, delayed(call(nil, :array, 0, :int8)), view_shaped(shape(out)) { !float?(_1) } || 0])
      keep(call(source, pick(%i[div mod]), divisor, out: pick([out, out, nil])))
    end

    def misindex(target)
      return unless pickable?(target)

      index = delayed(call(nil, :array, [0, shape(target).first], :int64))
      chance(0.5) ? keep(call(target, :[], index)) : call(target, :[]=, index, 1)
    end
  end
end
