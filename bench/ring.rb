# frozen_string_literal: true

require "belay"

# A square float32 ring, the small writes that a realtime program makes to it, and a statistic over it.
class Ring
  MEGABYTES = [10, 100, 1000].freeze
  WRITES = { element: "an element", row: "a row", column: "a column", positions: "100 scattered positions",
             add: "`add!` on a row" }.freeze

  attr_reader :array

  def initialize(megabytes)
    @side = Integer.sqrt(megabytes * 1_000_000 / 4)
    @array = Belay::Random.uniform([@side, @side], dtype: :float32).wait
    @line = Belay::Random.uniform(@side, dtype: :float32).wait
    @positions = Array.new(2) { Belay.array(Array.new(100) { rand(@side) }) }
    @writes = 0
  end

  def statistic = (@array - 1).square.sum.item
  def z_scores = ((@array - @array.mean(axis: 0)) / @array.std(axis: 0)).abs.max(axis: 0)

  def write(kind)
    at = (@writes += 1) % @side
    case kind
    when :element then @array[at, 0] = 2.0
    when :row then @array[at] = @line
    when :column then @array[true, at] = @line
    when :positions then @array[*@positions] = 2.0
    when :add then @array[at].add!(@line)
    end
  end
end
