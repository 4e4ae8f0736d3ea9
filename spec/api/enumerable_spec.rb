# frozen_string_literal: true

require "csv"
require "json"
require "set"
require_relative "api_helper"

# rubocop:disable Style/NumberedParametersLimit
# The signature checker wraps blocks, which hides their parameters.
RSpec.describe "an array as an Enumerable", :unchecked do
  include ApiHelper

  def plain(value)
    return contents(value) if value in Belay::NDArray

    (value in Enumerable) ? value.to_a.map { plain(_1) } : value
  end

  def rows = [[3.0, 0.5], [1.0, 2.0], [3.0, 0.5], [0.0, 9.0], [1.0, 1.0]]
  def matrix = array(rows)

  [
    :uniq, :tally, :to_set, :entries, :count, :length, :first, :last, :reverse_each, :each_with_index, :to_h,
    ->(m) { [m.first(2), m.last(2), m.first(9), m.last(9), m.first(0), m.last(0), m.drop(3)] },
    ->(m) { [m.each_slice(2), m.each_cons(2), m.map, m.lazy, m.cycle(2), m.each_with_index].map(&:size) },
    ->(m) { [[1, 2], [2, 1], [1], nil, "row"].map { [m.include?(_1), m.member?(_1), m.count(_1), m.find_index(_1)] } },
    ->(m) { [m.grep([3.0, 0.5]), m.grep_v([3.0, 0.5]), m.slice_before([3.0, 0.5]), m.one?([0.0, 9.0])] },
    ->(m) { %i[sort_by min_by max_by minmax_by group_by uniq chunk].map { m.public_send(_1, &:max) } },
    ->(m) { [m.sort_by(&:itself), m.group_by { [_1.max, 1] }, m.each_slice(1).uniq, m.each_cons(1).tally] },
    ->(m) { %i[select reject partition find find_index count take_while drop_while].map { |f| m.send(f) { _1 > _2 } } },
    ->(m) { %i[all? any? none? one?].map { |name| m.public_send(name) { _1.sum > 3 } } },
    ->(m) { [m.select.with_index { |row, at| row[0] > at }, m.each_with_index.select { |pair| pair.last.odd? }] },
    ->(m) { [m.each_with_index.count { |(_, y), at| y > at }, m.each_with_index.max_by { |row, _| row.sum }] },
    ->(m) { [m.each_with_index.uniq, m.lazy.select { |x, _| x > 0 }.uniq.first(2), m.lazy.map(&:min).tally] },
    ->(m) { [m.zip(m), m.reduce(0) { |sum, (x, y)| sum + (x * y) }, m.each_with_object([]) { _2 << _1 }] },
    ->(m) { [m.chunk_while { _1[0] > _2[0] }, m.filter_map { |x, y| y if x > 0 }, m.each_with_index { _1 && _2 }] }
  ].each do |call|
    it "answers as an Array of rows does, to #{(call in Proc) ? "line #{call.source_location.last}" : call}" do
      expect(plain(call.to_proc.call(matrix))).to eq(plain(call.to_proc.call(rows)))
    end
  end

  describe "its own methods" do
    gives(21.0) { matrix.sum }
    gives([0.0, 9.0]) { matrix.take(3, axis: 0) }
    answers([0.0, 9.0]) { matrix.minmax.map(&:item) }
    answers([[0.0, 0.5], [3.0, 9.0]]) { matrix.minmax(axis: 0).map(&:to_a) }
    answers([true, false, true]) { [Belay.zeros(2, 2).none?, matrix.none?, array([[0, 0], [0, 7]]).one?] }
    answers([false, true]) { [array([0, 1]).all?, array([0, 1]).all?(0..1)] }
    answers([nil, nil]) { [Belay.zeros(0).first, Belay.zeros(0, 2).last] }
    gives([[0, 1, 2], [0, 0, 0]]) { grid.tap { _1.last(1).fill!(0) } }
  end

  describe "what would be a wrong answer" do
    answers([true, 1, 1]) { array([2, 0.1], :float32).then { [_1.include?(0.1), _1.count(0.1), _1.find_index(0.1)] } }
    answers(true) { array([[2, 0.1]], :float32).include?([2, 0.1]) }
    answers([false, true]) { [counting(3).include?(1.5), counting(3).include?(grid.max - 3)] }
    answers([[0, 1, 2]]) { plain(grid.select { _1.sum.eq(3) }) }
    refuses(TypeError, /use eq/) { grid.include?(3) }
    refuses(TypeError, /select's block gave bools of shape \[3\]/) { grid.select { _1 > 9 } }
    refuses(TypeError, /\.any or \.all/) { grid.select.with_index { |row, at| row > at } }
    refuses(TypeError, /\.any or \.all/) { grid.each_with_index.find { |row, _| row > 9 } }
    refuses(TypeError, /\.any or \.all/) { grid.all? { _1 > 9 } }
    refuses(ArgumentError, /count_nonzero take keywords, unlike/) { grid.count(axis: 0) }
    refuses(ArgumentError, /count_nonzero take keywords, unlike/) { grid.any?(axis: 0) }
    refuses(ArgumentError, /count_nonzero take keywords, unlike/) { grid.none?(axis: 0) }
    refuses(ArgumentError, /first takes no block/) { grid.first { true } }
    refuses(ArgumentError, /negative/) { grid.last(-1) }
    refuses(TypeError, /0-d array has no rows/) { grid.sum.map { 1 } }
    refuses(TypeError, /0-d array has no rows/) { grid.sum.length }
  end

  describe "patterns" do
    answers([true, false]) { [(grid in [[0, *], [_, 4, Integer]]), (grid in [_])] }
    answers([true, false]) { [(grid in { shape: [_, 3], dtype: :int64 }), (grid in { ndim: 1 })] }
    answers([false, true]) { [(grid.sum in [*]), (grid.sum in 10..20)] }
  end

  describe "in other libraries" do
    answers("0,1,2\n3,4,5\n15,x\n") { CSV.generate { |csv| grid.each { csv << _1 } && (csv << [grid.sum, "x"]) } }
    refuses(Belay::ShapeError, /needs a vector/) { CSV.generate { _1 << grid } }
    answers('{"m":[[0,1,2],[3,4,5]],"sum":15}') { JSON.generate({ m: grid, sum: grid.sum }) }
    it("prints as before") { expect { pp grid }.to output("#{grid.inspect}\n").to_stdout }

    it "has rows for RSpec to find" do
      expect(counting(3)).to include(2, be < 1).and match([0, 1, 2])
      expect(counting(3)).not_to include(3)
      expect(grid).to include([3, 4, 5])
      expect(grid).not_to include([5, 4, 3])
    end

    it "keeps its own methods when Enumerable gains some, as it does from ActiveSupport" do
      result = run_ruby(<<~RUBY)
        module Enumerable
          def maximum(key) = map(&key).max
          def as_json(*) = is_a?(Array) ? self : :wrong
          def exclude?(item) = !include?(item)
          def index_by = to_h { [yield(_1), _1] }
        end
        a = Belay.array([1, 5])
        p a.maximum(3).to_a, a.as_json, a.exclude?(5), a.index_by(&:to_s).to_a
      RUBY
      expect(result.stdout.lines(chomp: true)).to eq(["[3, 5]", "[1, 5]", "false", '[["1", 1], ["5", 5]]'])
    end
  end
end
# rubocop:enable Style/NumberedParametersLimit
