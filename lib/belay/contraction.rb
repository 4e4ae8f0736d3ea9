# frozen_string_literal: true

require_relative "contraction/order"
require_relative "contraction/pair"
require_relative "contraction/subscripts"

module Belay
  # A plan for a sum of products over labelled axes, for operands of given shapes.
  #
  # A term is the list of an array's labels. Axes of length 1 are dropped first, so broadcasting needs no other care.
  class Contraction
    MOST_PLANS = 256

    @plans = {}

    # The plan for a key, from the block unless it is among the latest.
    def self.cached(key)
      @plans.fetch(key) do
        plan = @plans[key] = yield
        @plans.shift while @plans.size > MOST_PLANS
        plan
      end
    end

    def initialize(terms, output, shapes)
      @lengths = lengths_of(terms, shapes)
      @shape = @lengths.values_at(*output)
      @output = output.reject { @lengths[_1] == 1 }
      terms = terms.zip(shapes).map { |term, shape| term.reject.with_index { |_, axis| shape[axis] == 1 } }
      uses = [@output, *terms].flat_map(&:uniq).tally
      @preparations = terms.map { preparation(_1, uses) }
      plan_pairs(@preparations.map(&:last))
    end

    # The operands have one dtype. 16-bit floats are rounded once, at the end, as in a lone matmul.
    def call(operands)
      dtype = operands.first.dtype
      working = dtype.end_with?("float16") && !one_matmul? ? :float32 : dtype
      arrays = operands.zip(@preparations).map do |operand, (diagonals, axes)|
        prepare(operand, diagonals, axes, working)
      end
      @pairs.each { |(first, second), pair| arrays << pair.call(*[second, first].map { arrays.delete_at(_1) }.reverse) }
      result = arrays.first.transpose(*@permutation).reshape(@shape)
      working != dtype || only_moves? ? result.astype(dtype) : result
    end

    private

    def sums_first? = @preparations.any? { |_, axes| axes.any? }
    def one_matmul? = @pairs.one? && @pairs.first.last.matmul? && !sums_first?
    def only_moves? = @pairs.empty? && !sums_first?

    def lengths_of(terms, shapes)
      terms.zip(shapes).each_with_object({}) do |(term, shape), lengths|
        term.zip(shape) do |label, length|
          known = lengths.fetch(label, 1)
          fits = [1, length].include?(known) || length == 1
          mismatch(label, shapes) unless fits && shape[term.index(label)] == length
          lengths[label] = known == 1 ? length : known
        end
      end
    end

    def mismatch(label, shapes)
      axes = label.is_a?(String) ? "axes labelled #{label}" : "axes that broadcast"
      raise ShapeError, "the #{axes} differ in length, in shapes #{shapes.map(&:inspect).join(" and ")}"
    end

    # The diagonals that leave each label once, the axes that nothing else has, and the term that is left without them.
    def preparation(term, uses)
      diagonals = []
      while (axis2 = term.each_index.find { term.index(term[_1]) < _1 })
        axis1 = term.index(term[axis2])
        diagonals << { axis1:, axis2: }
        term = [*term.reject.with_index { |_, axis| axis == axis1 || axis == axis2 }, term[axis1]]
      end
      [diagonals, term.each_index.select { uses[term[_1]] == 1 }, term.reject { uses[_1] == 1 }]
    end

    def prepare(operand, diagonals, axes, dtype)
      array = diagonals.reduce(operand.squeeze) { |view, pair| view.diagonal(**pair) }
      return array.sum(axis: axes, dtype:) if axes.any?

      array.dtype == dtype ? array : array.astype(dtype)
    end

    def plan_pairs(terms)
      @pairs = Order.new(@lengths).steps(terms, @output).map do |positions, kept|
        pair = Pair.new(*positions.reverse.map { terms.delete_at(_1) }.reverse, kept, @lengths)
        terms << pair.term
        [positions, pair]
      end
      @permutation = @output.map { terms.first.index(_1) }
    end
  end
  private_constant :Contraction
end
