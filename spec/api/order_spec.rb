# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Gathering and ordering", default_float: :float32 do
  include ApiHelper

  nan = Float::NAN
  inf = Float::INFINITY

  def failed = array(1).div(array(0))
  def rank_of(value) = { false => 0, true => 1 }.fetch(value, value)

  # The positions that a stable sort gives.
  def order_of(values, descending: false)
    ranks = values.map { rank_of(_1) }.map { _1.to_f.nan? ? [1, 0] : [0, _1] }
    ranks.each_index.sort { |a, b| (descending ? ranks[b] <=> ranks[a] : ranks[a] <=> ranks[b]).nonzero? || (a - b) }
  end

  ApiHelper::DTYPES.each do |dtype|
    pool = ApiHelper::INTEGER_RANGES[dtype]&.then { [_1.min, _1.min + 1, 0, 1, _1.max - 1, _1.max] }
    pool ||= dtype == :bool ? [false, true] : [-inf, -1.5, -0.0, 0.0, 0.25, inf, nan]
    values = Random.new(1).then { |random| Array.new(37) { pool.sample(random:) } }

    it "orders and searches #{dtype} through a view, extremes and ties included", :unchecked do
      a = array(values.reverse, dtype).flip
      [false, true].each do |descending|
        order = order_of(values, descending:)
        expect(a.argsort(descending:)).to hold(order, :int64)
        expect(a.sort(descending:)).to hold(values.values_at(*order), dtype)
        best = order.first(9)
        expect(a.topk(9, largest: descending)).to match([hold(values.values_at(*best), dtype), hold(best)])
      end
      expect(a.sort.searchsorted(array(pool, dtype))).to hold(pool.map { order_of([_1, *values]).index(0) })
      expect(a.nonzero).to match([hold(values.each_index.reject { rank_of(values[_1]) == 0 }, :int64)])
    end

    it "adds to and flags #{dtype}", :unchecked do
      sums = Belay.zeros(3, dtype:).scatter_add!([2, 0, 2], Belay.ones(3, dtype:))
      expect([sums, Belay.one_hot([1], 2, dtype:)]).to eq([array([1, 0, 2]).astype(dtype), array([[0, 1]], dtype)])
    end
  end

  describe "sort and argsort" do
    gives([[[0, 4], [2, 6]], [[1, 5], [3, 7]]]) { counting(2, 2, 2).T.flip(axis: 1).sort(axis: -2) }
    gives([0, 2, 4, 1, 3, 5]) { grid.T.argsort(axis: nil) }
    gives([[0, 1, 2], [0, 1, 2]]) { array(5).broadcast_to([2, 3]).argsort(descending: true) }
    gives([1.0, 2.5], :float32) { Belay.sort([2.5, 1]) }
    gives([1, 2, 3]) { array([3, 1, 2]).tap { _1.sort(out: _1) } }
    gives([7]) { array(7).sort(axis: nil) }
    gives([0]) { array(7).argsort }
    gives([[], []], :float32, shape: [2, 0]) { Belay.zeros(2, 0).sort }
    gives([], :int64, shape: [0, 3]) { Belay.zeros(0, 3).argsort }
    answers([2**40, 0]) { Belay.zeros(2**40, 0).sort(axis: 0).wait.shape }
    refuses(IndexError, /axis -1/) { array(7).sort }
    refuses(IndexError, /axis 2/) { grid.argsort(axis: 2) }
    refuses(TypeError, /descending/) { grid.sort(descending: 1) }
  end

  describe "topk" do
    answers([[5, 4], [5, 4]]) { grid.topk(2, axis: nil).map(&:to_a) }
    answers([[7], [0]]) { array(7).topk(1).map(&:to_a) }
    answers([[2, 0], [2, 0]]) { grid.topk(0).map { _1.wait.shape } }
    answers([[2**40, 0]] * 2) { Belay.zeros(2**40, 0).topk(0).map { _1.wait.shape } }
    refuses(ArgumentError, /k is 4.*length of only 3/) { grid.topk(4) }
    refuses(ArgumentError, /negative/) { grid.topk(-1) }
    refuses(ArgumentError, /out/) { grid.topk(1, out: grid) }
  end

  describe "searchsorted" do
    gives(2, :int64, shape: []) { array([1, 2, 3]).searchsorted(2.5) }
    gives([0, 2, 2]) { array([-128, 127], :int8).searchsorted([-1000, 1000, 2**70]) }
    gives(1, :int64, shape: []) { array([(2**63) - 1]).searchsorted(2**63) }
    gives([0, 1, 0]) { array([2**63, (2**63) + 1], :uint64).searchsorted([-1, (2**63) + 1, -(10**40)]) }
    gives([0, 1]) { array([0, 200], :uint8).searchsorted(array([-1, 100], :int8)) }
    gives(1) { array([2**62, (2**62) + 1]).searchsorted((2**62) + 1) }
    gives([1]) { array([0.1]).searchsorted([0.1], side: :right) }
    gives([0]) { array([0.1]).searchsorted(doubles(0.1), side: :right) }
    gives([1, 3]) { array([0.0, nan, nan]).searchsorted([-0.0, nan], side: :right) }
    gives([0, 0]) { Belay.zeros(0).searchsorted([1, 2]) }
    gives([], :int64) { array([1]).searchsorted([]) }
    refuses(Belay::ShapeError, /one axis/) { grid.searchsorted(1) }
    refuses(ArgumentError, /:left, :right/) { array([1]).searchsorted(1, side: :middle) }
  end

  describe "take and take_along_axis" do
    gives(3, :int64, shape: []) { grid.T.take(1) }
    gives([7, 7]) { array(7).take([0, -1], axis: 0) }
    gives([[[[4, 5]], [[0, 1]]]], shape: [1, 2, 1, 2]) { counting(1, 3, 2).take([[2], [0]], axis: -2) }
    gives([[], []], shape: [2, 0]) { grid.take([], axis: 1) }
    gives([2, 0, 1]) { counting(3).tap { _1.take([2, 0, 1], out: _1) } }
    gives([[2, 0], [5, 3]]) { grid.take_along_axis([[2, 0]], axis: -1) }
    gives([[2], [0]]) { counting(1, 3).take_along_axis([[2], [0]], axis: 1) }
    gives([3, 5]) { grid.T.take_along_axis([1, 5], axis: nil) }
    gives([[2, 1, 0], [5, 4, 3]]) { grid.take_along_axis(grid.argsort(descending: true)) }
    refuses(IndexError, /index 6 .* length 6/) { grid.take(6) }
    refuses(IndexError, /index -3 .* axis 0/) { grid.take([0, -3], axis: 0) }
    refuses(IndexError, /length 0/) { Belay.zeros(0).take([0]) }
    refuses(TypeError, /integers, not 0.5/) { grid.take([0.5]) }
    refuses(TypeError, /integers, not bool/) { grid.take(grid.gt(2)) }
    refuses(Belay::ShapeError, /as many axes/) { grid.take_along_axis([0], axis: 0) }
    refuses(IndexError, /do not match/) { grid.take_along_axis([[0, 1]], axis: 0) }
  end

  describe "scatter_add!" do
    gives([0.0, 1.0]) { Belay.zeros(2).scatter_add!([0, 1, 0, 1, 0, 1], [1e8, 1e8, 1, -1e8, -1e8, 1]) }
    gives([10_000.0], :float16) { array([-60_000], :float16).scatter_add!([0], array([70_000.0])) }
    gives([-128], :int8) { array([126], :int8).scatter_add!([0, 0], array([1, 257])) }
    gives([1, 3, 5, 7]) { array([1, 2, 3, 4]).tap { _1.scatter_add!([1, 2, 3], _1[0..2]) } }
    gives([6, 10, 0]) { array([1, 0, 0]).tap { _1.scatter_add!(_1, [10, 2, 3]) } }
    gives([[0, 1, 9], [3, 4, 13]]) { grid.tap { _1.T.flip.scatter_add!(0, [8, 7]) } }
    gives([5, 5]) { counting(2).scatter_add!([[0, 1], [1, 0]], [[1, 2], [2, 4]]) }
    gives([0, 1]) { counting(2).scatter_add!([], 1) }
    refuses(IndexError, /index 2/) { grid.scatter_add!([0, 2], 1) }
    refuses(IndexError, /axis 0/) { array(1).scatter_add!(0, 1) }
    refuses(Belay::ShapeError) { grid.scatter_add!([0], [1, 2]) }
    refuses(Belay::DTypeError, /float64/) { grid.scatter_add!([0], 0.5) }
    refuses(RangeError) { array([1], :int8).scatter_add!([0], 300) }
    refuses(TypeError, /axis/) { grid.scatter_add!([0], 1, axis: nil) }
    refuses(FrozenError) { grid.freeze.scatter_add!([0], 1) }
  end

  describe "one_hot and nonzero" do
    gives([[[1, 0], [1, 0]], [[0, 1], [0, 1]]]) { array([[0, 1], [0, 1]]).T.one_hot(2, dtype: :int8) }
    gives([], :float32, shape: [0, 3]) { Belay.one_hot([], 3) }
    refuses(IndexError, /label -1 .* 3 classes/) { Belay.one_hot([0, -1], 3) }
    refuses(TypeError, /integers, not float32/) { Belay.ones(2).one_hot(3) }
    refuses(Belay::ShapeError, /32 axes/) { Belay.zeros([1] * 32, dtype: :int8).one_hot(1) }
    answers([[0, 1, 1, 2, 2], [1, 0, 1, 0, 1]]) { grid.T.nonzero.map(&:to_a) }
    answers([[], [], []]) { Belay.ones(2, 0, 3).nonzero.map(&:to_a) }
    gives([1, 2, 3, 4, 5]) { grid[*grid.nonzero] }
    refuses(Belay::ShapeError, /0-d/) { array(1).nonzero }
  end

  in_each_engine do
    it "has wait_all raise once for a bad position whose result was dropped", :unchecked do
      line = __LINE__ + 1
      array([1, 2, 3]).take(array([9]))
      expect { Belay.wait_all }.to raise_error(IndexError, /index 9 .*take, queued at .*order_spec.rb:#{line}\b/)
      expect { Belay.wait_all }.not_to raise_error
    end

    {
      /index 3 .* axis 1.*take_along_axis/ => -> { grid.take_along_axis(array([[0], [3]]), axis: 1) },
      /label -1 .*one_hot/ => -> { array([0, -1, 5]).one_hot(3) },
      /label 0 .* 0 classes/ => -> { array([0]).one_hot(0) },
      /index -3 .*scatter_add!/ => -> { grid.scatter_add!(array([0, -3]), 1)[0] }
    }.each do |message, operation|
      it "fails with #{message.source} only at the read" do
        result = instance_exec(&operation)
        expect { result.to_a }.to raise_error(IndexError, message)
      end
    end

    it "keeps a failed element failed when it is added to, and spreads the failure to no other" do
      a = counting(3).tap { _1[1] = failed }.scatter_add!([0, 1], 5)
      expect([a[0], a[2]]).to eq([5, 2])
      expect { a[1] }.to raise_error(ZeroDivisionError)
    end

    it "fails only what reads a failed element" do
      a = (grid + failed).tap { _1[grid.ne(1)] = [0, 2, 3, 4, 5] }
      expect(a.T.take([0, 1])).to hold([0, 3])
      [-> { a.T.take(2) }, -> { a.sort }, -> { a.topk(1).first }, -> { a.nonzero.first }].each do |reader|
        expect { reader.call.wait }.to raise_error(ZeroDivisionError)
      end
    end

    it "sees its input as it was at the call" do
      a = array([2, 0, 1]) * slow_true
      results = [a.sort, *a.topk(1), a.take(a), a.one_hot(3).argmax(axis: 1)]
      a.scatter_add!([1], 9)
      expect([*results, a].map(&:to_a)).to eq([[0, 1, 2], [2], [0], [1, 2, 0], [2, 0, 1], [2, 9, 1]])
    end
  end

  describe "at size", :unchecked, device: :cpu do
    it "orders a long lane alike at any thread count" do
      a = (Belay::Random.new(2).normal(700_001) * 50).round
      results = [1, 3].map do |threads|
        Belay.configure { |config| config.threads = threads }
        [a.sort, a.argsort, a.topk(500, largest: false).last]
      end
      sorted, order, least = results.first
      expect(results.map { |arrays| arrays.map(&:to_binary) }.uniq.size).to eq(1)
      expect([sorted.to_binary == a.take(order).to_binary, least == order[...500]]).to eq([true, true])
      rises = sorted[1..].gt(sorted[...-1]) | (sorted[1..].eq(sorted[...-1]) & order[1..].gt(order[...-1]))
      expect(rises.all?).to be(true)
    end

    it "finds positions past 2**32", :large do
      a = Belay.zeros((2**32) + 2, dtype: :uint8).tap { _1[-2..] = 1 }
      expect(a.topk(2).last).to hold([2**32, (2**32) + 1])
      expect(a.searchsorted(1)).to hold(2**32)
    end
  end
end
