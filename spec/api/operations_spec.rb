# frozen_string_literal: true

require_relative "api_helper"
require_relative "operation_table"

RSpec.describe "Operations" do
  include ApiHelper

  # Each way to spell the call, with fresh arguments.
  def calls(row)
    home = [Belay, Belay::Linalg, Belay::FFT, Belay::Signal].find { _1.respond_to?(row.name) }
    ways = [->(*arguments, **options) { home.public_send(row.name, *arguments, **options) },
            ->(*arguments, **options) { Belay.invoke(row.name, *arguments, **options) }]
    if home == Belay && arguments_of(row).first.is_a?(Belay::NDArray)
      ways << ->(receiver, *arguments, **options) { receiver.public_send(row.name, *arguments, **options) }
    end
    ways.map { |way| ->(arguments = arguments_of(row), **extra) { way.call(*arguments, **row.options, **extra) } }
  end

  # The table's arrays are float32 and the call is made under the default, so a helper array that widens them shows.
  def arguments_of(row)
    arguments = EngineIsolation.with_default_float(:float32) { instance_exec(&row.arguments) }
    arguments.is_a?(Array) ? arguments : [arguments]
  end

  def check_computes(row, call)
    arguments = arguments_of(row)
    result = call.call(arguments)
    expect(result).to hold(row.expected, row.dtype)
    expect { result.fill!(true) }.not_to(change { arguments.flatten.grep(Belay::NDArray).map(&:to_binary) })
    check_out(row, call, result)
  end

  # The output is every other element of a longer array, backwards.
  def check_out(row, call, like)
    backing = Belay.ones([*like.shape, 2], dtype: like.dtype)
    out = backing[:rest, 0].flip
    expect(call.call(out:)).to be(out).and hold(row.expected, row.dtype)
    expect(backing[:rest, 1]).to eq(Belay.ones_like(like))
    expect { call.call(out: Belay.zeros([*like.shape, 11], dtype: like.dtype)) }.to raise_error(Belay::ShapeError) if
      like.size > 1
  end

  def check_views(row, call)
    arguments = arguments_of(row)
    result = call.call(arguments)
    parts, expected = result.is_a?(Array) ? [result, row.expected] : [[result], [row.expected]]
    expect(parts).to match(expected.map { hold(_1, row.dtype) })
    arguments.first.fill!(-1)
    expect(parts.map { _1.eq(-1).all? }).to all(be(true))
  end

  def check_updates(row, call)
    arguments = arguments_of(row)
    expect(call.call(arguments)).to be(arguments.first).and hold(row.expected, row.dtype)
  end

  def check_lists(row, call) = expect(call.call).to match(row.expected.map { hold(_1, row.dtype) })

  OperationTable.rows.each do |row|
    example_at(row.arguments, prefix: row.name) do |spec|
      spec.calls(row).each { |call| spec.public_send(:"check_#{row.kind}", row, call) }
    end
  end

  # A compiled block raises wherever a call reads a value.
  it "reads no argument's values, but for the operations that docs/realtime.md lists", :unchecked do
    apart = Module.new { def self.trace(name, all, named) = Belay.compile { Belay.invoke(name, *all, **named) }.call }
    reading = OperationTable.rows.select do |row|
      arguments = arguments_of(row).map { (_1 in Array[Integer | Float, _, *]) ? Belay.array(_1) : _1 }
      apart.trace(row.name, arguments, row.options) && false
    rescue Belay::CompileError
      true
    rescue TypeError, RangeError
      false # That argument cannot be an array.
    end
    expect(reading.map(&:name) - %i[all any bincount delete flatnonzero insert nanquantile nonzero percentile quantile
                                    repeat unique]).to be_empty
  end

  it "has a worked example of each name that Belay.operations lists" do
    expect(Belay.operations).to match_array(OperationTable.rows.map(&:name).uniq)
  end

  describe "Belay.invoke", :unchecked do
    gives([3, 5, 7]) { Belay.invoke("sum", grid, "axis" => 0) }
    gives([[3], [12]]) { Belay.invoke(:sum, grid, "axis" => 1, keepdims: true) }
    gives([3.0, 5.0, 7.0]) { Belay.zeros(3).tap { Belay.invoke(:sum, grid, "axis" => 0, "out" => _1) } }
    refuses(ArgumentError, /summ.*\bmatmul\b/m) { Belay.invoke(:summ, grid) }
    refuses(ArgumentError, /axes.*keepdims/m) { Belay.invoke(:sum, grid, "axes" => 0) }
    refuses(ArgumentError, /wait_all/) { Belay.invoke(:wait_all) }
    refuses(ArgumentError, /instance_eval/) { Belay.invoke(:instance_eval, grid, "1") }

    it "names an unknown key of any operation", :unchecked do
      OperationTable.rows.uniq(&:name).flat_map { calls(_1) }.each do |call|
        expect { call.call(bogus: 1) }.to raise_error(ArgumentError, /bogus/)
      end
    end
  end

  describe "operators" do
    {
      "+": [9, 11], "-": [5, -3], "*": [14, 28], "/": [3.5, 4 / 7.0], "%": [1, 4], "**": [49, 16_384],
      "&": [2, 4], "|": [7, 7], "^": [5, 3], "<": [false, true], "<=": [false, true], ">": [true, false],
      ">=": [true, false]
    }.each do |operator, (first, second)|
      it "#{operator} takes an array, an Array or a number on the right, and a number on the left" do
        expect([array([2, 7]), [2, 7]].map { array([7, 4]).public_send(operator, _1) }).to all(hold([first, second]))
        expect([array([7]).public_send(operator, 2), 7.public_send(operator, array([2]))]).to all(hold([first]))
      end
    end

    gives([-1, 2]) { -array([1, -2]) }
    gives([false, true]) { ~array([true, false]) }
    gives([4, 8]) { array([1, 2]) << 2 }
    gives([1, -2]) { array([4, -7]) >> array(2) }
    gives([-4]) { -7.div(array([2])) }
    gives([255], :uint8) { 1 - array([2], :uint8) }
    gives([0.25], :float16) { 0.5 / array([2], :float16) }
    gives([1.5], :float32) { (1/2r) + array([1.0], :float32) }
    gives([(2**64) - 2], :uint64) { ((2**64) - 1) - array([1], :uint64) }
    gives([[0, 1, 2], [3, 4, 5]]) { [grid[0..0] * [[1], [0]], grid * [[0], [1]]].sum }
    gives([[0, 1], [0, 1]]) { counting(2).add(0, out: counting(2, 2)) }
    gives([0, 3, 1, 4, 2, 5]) { grid.T.reshape(6) }
    answers([3, 0]) { Belay.zeros(0, 6).reshape(3, -1).shape }
    gives(5, :int64) { Belay.add(2, 3) }
    gives([2.0, 3.0], :float64) { Belay.sqrt([4.0, 9.0]) }
  end

  describe "reducing" do
    gives(100_000.0, :float32) { Belay.full(1000, 100, dtype: :float16).sum(out: Belay.zeros([], dtype: :float32)) }
    answers(16_777_219.0) { array([2.0**24, 1, 1, 1], :float32).sum(out: Belay.zeros([], dtype: :float64)).item }
    answers(4_194_304.75) { array([2.0**24, 1, 1, 1], :float32).mean(out: Belay.zeros([], dtype: :float64)).item }
    answers([7, 7, 0]) { [array(7).sum(axis: 0), array(7).max(axis: -1), array(7).argmax(axis: 0)].map(&:item) }
    refuses(IndexError) { array(7).sum(axis: 1) }
  end

  describe "comparing 0-d arrays" do
    answers([false, true, false, true]) { %i[< <= > >=].map { grid.sum.public_send(_1, 15) } }
    answers([true, true, false, false]) { %i[< <= > >=].map { 14.5.public_send(_1, grid.sum) } }
    answers(true) { grid.min < grid.max }
    answers(false) { array(Float::NAN) >= 0 }
    gives([true]) { array([1]) > 0 }
    gives([false, true]) { grid.sum > [15, 14] }
    gives([false, true]) { grid.sum.gt(0) & array([false, true]) }
  end

  describe "at size" do
    it "sums float32 past 2**24 without stalling", :unchecked do
      expect(Belay.ones((2**24) + 8, 2, dtype: :float32).sum(axis: 0)).to hold([16_777_224.0] * 2, :float32)
    end

    it "multiplies odd-sized transposed matrices as Ruby does", :unchecked do
      a, b = [[67, 131], [45, 67]].map { |shape| (counting(*shape) % 13).astype(:float32).T }
      columns = b.T.to_a
      product = a.to_a.map { |row| columns.map { |column| row.zip(column).sum { |x, y| x * y } } }
      expect(a.matmul(b)).to hold(product)
    end

    it "gives the same bits at any thread count" do
      a = Belay::Random.new(1).normal([701, 503], dtype: :float32)
      results = [1, 2, 5].map do |threads|
        Belay.configure { |config| config.threads = threads }
        [a.sum, a.sum(axis: 0), a.var(axis: 1), a.logsumexp, a.T.matmul(a), a.tanh].map(&:to_binary)
      end
      expect(results.uniq.size).to eq(1)
    end

    it "addresses more than 2**31 elements", :large do
      a = Belay.zeros([2, (2**30) + 2], dtype: :uint8) + [[1], [2]]
      a[-1, -1] = 9
      expect(a.argmax).to hold(2_147_483_651)
    end
  end
end
