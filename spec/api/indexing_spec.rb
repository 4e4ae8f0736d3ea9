# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Indexing" do
  include ApiHelper

  def six = counting(6)
  def cube = counting(2, 3, 4)
  def assigned(target, *index, value) = target.tap { target[*index] = value }

  describe "ranges over 0 to 5" do
    {
      (1..3) => [1, 2, 3], (1...3) => [1, 2], (4..) => [4, 5], (4...) => [4, 5], (..1) => [0, 1], (...1) => [0],
      (nil..nil) => [0, 1, 2, 3, 4, 5], (-2..-1) => [4, 5], (-3...-1) => [3, 4], (3..99) => [3, 4, 5],
      (-99..1) => [0, 1], (0..-6) => [0], (0..-7) => [], (3..2) => [], (2...2) => [], (6..) => [], (99..100) => [],
      (4..(2**63) - 1) => [4, 5], (-(2**70)..(2**70)) => [0, 1, 2, 3, 4, 5],
      (0..).step(2) => [0, 2, 4], (1..5) % 2 => [1, 3, 5], (1...5).step(2) => [1, 3], (..4).step(3) => [0, 3],
      (1..).step(2**62) => [1], (-1..0).step(-1) => [5, 4, 3, 2, 1, 0], (4...1).step(-1) => [4, 3, 2],
      (..3).step(-1) => [5, 4, 3], (...3).step(-1) => [5, 4], (2..).step(-1) => [2, 1, 0],
      (2...).step(-1) => [2, 1, 0], (99..-99).step(-2) => [5, 3, 1], (1..4).step(-1) => [],
      (-99..).step(-1) => [], (-2..-4).step(-2) => [4, 2], 1.step(5, 3) => [1, 4]
    }.each do |range, picked|
      it "reads and writes #{range.inspect}" do
        expect(six[range]).to hold(picked, :int64)
        expect(assigned(six, range, -1)).to hold(Array.new(6) { picked.include?(_1) ? -1 : _1 })
      end
    end
  end

  describe "integers, whole axes and new axes" do
    answers(5) { grid[1, 2] }
    answers(3) { grid[-1, -3] }
    answers(true) { array([true])[0] }
    answers(1.5) { array([1.5], :bfloat16)[0] }
    gives(5, shape: []) { grid[1, 2, :rest] }
    gives(7, shape: []) { array(7)[:rest] }
    gives([3, 4, 5]) { grid[1] }
    gives([1, 4]) { grid[true, 1] }
    gives([5]) { grid[1, 2, :new] }
    gives([[3, 7, 11], [15, 19, 23]]) { cube[:rest, -1] }
    gives([13, 17, 21]) { cube[1, :rest, 1] }
    gives([[23, 21], [15, 13]]) { cube[1, (-1..0).step(-2), (-1..).step(-2)] }
    gives([[], []], shape: [2, 0, 4]) { cube[true, 3..] }
    answers([1, 2, 1, 3, 4, 1]) { cube[:new, true, :new, :rest, :new].shape }

    it "keeps the offset of a view of a view" do
      expect(counting(3, 2, 2)[2][true, 1]).to hold([9, 11])
    end

    it "writes through a chain of views to the base" do
      base = counting(3, 4)
      base[1..][true, (-1..0).step(-2)].T[0].fill!(-1)
      base[0, 0, :rest].add!(50)
      expect(base).to hold([[50, 1, 2, 3], [4, 5, 6, -1], [8, 9, 10, -1]])
    end
  end

  describe "reading through index arrays" do
    gives([5, 0, 5, 4]) { six[[5, 0, -1, 4]] }
    gives([[1, 2], [3, 0]]) { six[array([[1, 2], [3, -6]], :int8)] }
    gives([[3, 4, 5], [0, 1, 2]]) { grid[[1, 0]] }
    gives([[2, 0], [5, 3]]) { grid[true, [2, 0]] }
    gives([2, 3]) { grid[[0, 1], array([2, 0], :uint64)] }
    gives([[2, 0], [5, 3]]) { grid[[[0], [1]], [2, 0]] }
    gives([5, 3]) { grid[1, [2, 0]] }
    gives([5, 2]) { grid.flip[[0, 1], 0] }
    gives([3, 4, 5]) { grid[array(1)] }
    gives([], :int64, shape: [0, 3]) { grid[[]] }
    gives([[1, 11], [13, 23]]) { cube[true, [0, 2], [1, 3]] }
    gives([[1, 5, 9], [15, 19, 23]]) { cube[[0, 1], true, [1, 3]] }
    gives([[13, 17, 21], [15, 19, 23]]) { cube[1, true, [1, 3]] }
    gives([[3, 7, 11], [15, 19, 23]]) { cube[[0, 1], :rest, 3] }
    answers([5, 2, 1]) { cube[true, [0] * 5, :new, [0] * 5].shape }
    gives([0, 1, 2, 3, 4, 5]) { six.tap { _1[[0, 1]].fill!(9) } }
  end

  describe "reading through masks" do
    gives([3, 4, 5]) { grid.then { _1[_1 > 2] } }
    gives([3, 1, 4, 2, 5]) { grid.T.then { _1[_1.ne(0)] } }
    gives([[3, 4, 5]]) { grid[[false, true]] }
    gives([[0, 2], [3, 5]]) { grid[true, array([true, false, true])] }
    gives([0, 5]) { grid[[0, 1], [true, false, true]] }
    gives([[16, 17, 18, 19]]) { cube[grid.eq(4)] }
    gives([[5], [17]]) { cube[true, counting(3, 4).eq(5)] }
    gives([], shape: [0, 3]) { grid[[false, false]] }
    gives([[0, 1]]) { counting(2)[array(true)] }
    gives([], shape: [0, 2]) { counting(2)[array(false)] }
    gives([0, 100_000, 200_000]) { counting(300_000).then { _1[(_1 % 100_000).eq(0)] } }

    it "joins an empty selection to another array" do
      a = array([1, 2])
      expect(Belay.concatenate([a[a > 9], array([7])])).to hold([7], :int64)
    end
  end

  in_each_engine do
    describe "assignment" do
      gives([[0, 1, 2], [3, 4, 9]]) { assigned(grid, -1, -1, 9) }
      gives([[-2, 1, 2], [3, 4, 5]]) { assigned(grid, 0, 0, -2.9) }
      gives([[15, 1, 2], [3, 4, 5]]) { assigned(grid, 0, 0, grid.sum) }
      gives([[1, 1, 1], [3, 4, 5]]) { assigned(grid, 0, true) }
      gives([[0, 1, 2], [7, 8, 9]]) { assigned(grid, 1, [7, 8, 9]) }
      gives([[0, 1, 2], [7, 8, 9]]) { assigned(grid, 1, [[[7, 8, 9]]]) }
      gives([[0, 7, 2], [3, 8, 5]]) { assigned(grid, true, 1, [7, 8]) }
      gives([[7, 8, 9], [7, 8, 9]]) { assigned(grid, :rest, [7, 8, 9]) }
      gives([[7, 7, 7], [8, 8, 8]]) { assigned(grid, :rest, array([[7.5], [8.5]])) }
      gives([[0, 1, 2], [9, 8, 7]]) { assigned(grid, 1, :new, (-1..).step(-1), array([[7, 8, 9]])) }
      gives(3) { assigned(array(7), :rest, 3) }
      gives([0, 1]) { assigned(counting(2), 2.., []) }
      gives([0, 11, 12, 3, 4, 5]) { six.tap { _1[1..2] += 10 } }
      gives([9, 1, 2, 3, 4, 9]) { assigned(six, [0, -1], 9) }
      gives([0, 9, 8, 3, 4, 5]) { assigned(six, [1, 2, 1], [7, 8, 9]) }
      gives([0, 9, 8, 3, 4, 5]) { assigned(six, array([1, 2, 1]), array([7.5, 8.5, 9.5])) }
      gives([0, 2, 2, 3, 4, 5]) { six.tap { _1[[1, 1, 1]] += 1 } }
      gives([[0, 1, 7], [8, 4, 5]]) { assigned(grid, [0, 1], [2, 0], [7, 8]) }
      gives([[8, 1, 7], [8, 4, 7]]) { assigned(grid, true, [2, 0], [7, 8]) }
      gives([[0, 1, 2], [0, 0, 0]]) { grid.then { assigned(_1, _1 > 2, 0) } }
      gives([[0, 1, 2], [7, 8, 9]]) { grid.then { assigned(_1, _1 > 2, [7, 8, 9]) } }
      gives([[0, 1, 2], [7, 8, 9]]) { assigned(grid, [false, true], [7, 8, 9]) }
      gives([[7, 1, 7], [8, 4, 8]]) { assigned(grid, true, array([true, false, true]), [[7], [8]]) }
      gives([[7, 1, 2], [3, 4, 5]]) { grid.tap { _1.flip[[1], [2]] = 7 } }
      gives([0, 1]) { assigned(counting(2), [], 7) }
      answers(199_999) { assigned(six, Belay.zeros(200_000, dtype: :int32), counting(200_000))[0] }
    end

    describe "overlap" do
      gives([1, 1, 2, 3, 4]) { array([1, 2, 3, 4, 5]).tap { _1[1..] = _1[..3] } }
      gives([2, 3, 4, 5, 5]) { array([1, 2, 3, 4, 5]).tap { _1[..3] = _1[1..] } }
      gives([[2, 5], [5, 8]]) { array([[1, 2], [3, 4]]).then { _1.add!(_1.T) } }
      gives([[0, 0, 0], [3, 3, 3]]) { grid.then { _1.subtract!(_1[0]) } }
      gives([5, 4, 3, 2, 1, 0]) { six.tap { _1[:rest] = _1.flip } }
      gives([2, 0, 1]) { counting(3).tap { _1[[1, 2, 0]] = _1 } }
      gives([9, 7, 8]) { array([1, 2, 0]).then { assigned(_1, _1, [7, 8, 9]) } }
      gives([false, false, false]) { array([true, false, true]).tap { _1[_1.flip] = false } }
      gives([[3, 5, 7], [3, 4, 5]]) { grid.tap { _1.sum(axis: 0, out: _1[0]) } }
      gives([[2, 3], [6, 11]]) { counting(2, 2).then { _1.matmul(_1, out: _1) } }
      gives([2, 0, 1]) { counting(3).then { _1.roll(1, out: _1) } }
      gives([2, 0, 1]) { counting(3).then { Belay.concatenate([_1[2..], _1[..1]], out: _1) } }

      it "shifts an array that takes many chunks" do
        a = counting(500_000)
        a[1..] = a[...-1]
        expect(a[1..]).to eq(counting(499_999))
      end
    end
  end

  it "captures arguments at the call" do
    target = counting(2, 3) * slow_true
    arguments = [[7, 8, 9], [2, 0], [1, 2].pack("q*"), { axis: [0] }]
    row, columns, bytes, options = arguments
    target[0] = row
    target[1, columns] = Belay.from_binary(bytes, 2, dtype: :int64)
    sums = target.sum(**options)
    options[:axis][0] = 1
    arguments.each(&:clear)
    expect(sums).to hold([9, 12, 10])
  end

  it "keeps a queued result apart from later writes to its source" do
    bytes = [1, 2].pack("q*")
    x = Belay.from_binary(bytes, 2, dtype: :int64)
    y = x * (slow_true * 10)
    bytes.replace([8, 9].pack("q*"))
    x[:rest] = [3, 4]
    expect([y.to_a, x.to_a]).to eq([[10, 20], [3, 4]])
  end
end
