# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Scans and windows", default_float: :float32 do
  include ApiHelper

  nan = Float::NAN
  inf = Float::INFINITY
  statistics = %i[sum mean var std min max]

  def noise(*shape) = Belay::Random.new(3).normal(shape, dtype: :float64)

  describe "cumulative operations" do
    it "have the dtypes of their reductions, and the same last value" do
      ApiHelper::DTYPES.product(%i[sum prod max min]) do |dtype, name|
        values = array([3, 1, 2], dtype)
        expect(values.public_send(:"cum#{name}")[-1, :rest]).to hold(values.send(name).item, values.send(name).dtype)
      end
    end

    gives([0, 3, 4, 8, 10, 15]) { grid.T.cumsum }
    gives([[5, 9, 12], [2, 3, 3]]) { grid.flip.cumsum(axis: 1) }
    gives([[1, 2], [2, 4], [3, 6]]) { array([1, 2]).broadcast_to([3, 2]).cumsum(axis: 0) }
    gives([7], shape: [1]) { array(7).cumsum }
    gives([7], shape: [1]) { array(7).cummax(axis: -1) }
    gives([], :int64, shape: [0]) { Belay.zeros(2, 0, dtype: :bool).cumprod }
    gives([[], []], :float32) { Belay.zeros(2, 0).cummin(axis: 1) }
    answers([2**40, 0]) { Belay.zeros(2**40, 0).cumsum(axis: 0).wait.shape }
    gives([-0.0, -0.0, 0.0]) { array([-0.0, -0.0, 0]).cumsum }
    gives([1.0, inf, nan, nan]) { array([1, inf, -inf, 1]).cumsum }
    gives([1.0, nan, nan]) { array([1, nan, 0]).cummin }
    gives([(2**63) - 1, -(2**63)]) { array([(2**63) - 1, 1]).cumsum }
    gives([1, (2**64) - 1, (2**64) - 1]) { array([1, (2**64) - 1, 2], :uint64).cummax }
    gives([(2**62) + 1, 2**62]) { array([(2**62) + 1, 2**62]).cummin }
    gives([false, true, true], :bool) { array([0, 2, -2]).cumsum(dtype: :bool) }
    gives([true, false, false], :bool) { array([0.5, 0, 1]).cumprod(dtype: :bool) }
    gives([1, 2], :int32) { array([1.9, 1.9]).cumsum(dtype: :int32) }
    gives([2.0**24, (2.0**24) + 1], :float64) { array([2.0**24, 1]).cumsum(dtype: :float64) }
    gives([2.0**24, (2.0**24) + 1]) { array([2.0**24, 1]).cumsum(out: doubles(0, 0)) }
    gives([1.0, 3.0], :float32) { array([1, 2]).cumsum(out: Belay.zeros(2)) }
    gives([0, 1, 3, 6]) { counting(4).then { _1.cumsum(out: _1) } }
    gives([6, 3, 1, 0]) { counting(4).tap { _1.cumsum(out: _1.flip) } }
    refuses(Belay::DTypeError) { array([0.5]).cumsum(out: array([0])) }
    refuses(Belay::ShapeError, /\[6\].*\[2, 3\]/) { grid.cumsum(out: grid) }
    refuses(IndexError, /axis 2/) { grid.cumsum(axis: 2) }
    refuses(TypeError, /axis/) { grid.cumsum(axis: [0, 1]) }
    refuses(ArgumentError, /dtype/) { grid.cummax(dtype: :int8) }

    it "do not stall on a long sum of narrow floats" do
      expect(Belay.ones(5000).tap { _1[0] = 2**24 }.cumsum[-2]).to eq((2**24) + 4998)
      expect(Belay.ones(5000, dtype: :float16).cumsum[-1]).to eq(5000)
    end

    it "keep a product at 0, though the factors after it would overflow" do
      expect(Belay.arange(3000, dtype: :float64).cumprod).to eq(Belay.zeros(3000))
    end
  end

  describe "diff" do
    gives([255], :uint8) { array([2, 1], :uint8).diff }
    gives([true, false], :bool) { array([true, false, false]).diff }
    gives([nan, -inf]) { array([inf, inf, 0]).diff }
    gives([[0], [0]]) { grid.diff(n: 2) }
    gives([[], []], :int64) { grid.diff(3) }
    gives([], shape: [0, 3]) { grid.diff(2**70, axis: 0) }
    gives([0, 1]) { counting(2).tap { _1.diff(0).fill!(9) } }
    gives([1, 3, 5, 7]) { array([1, 4, 9, 16]).tap { _1.diff(out: _1[1..]) } }
    refuses(ArgumentError, /negative/) { grid.diff(-1) }
    refuses(TypeError, /axis/) { grid.diff(axis: nil) }
    refuses(Belay::ShapeError, /axis/) { array(1).diff }
    refuses(Belay::ShapeError) { grid.diff(out: Belay.zeros(2, 2, 2)) }
  end

  describe "rolling" do
    statistics.each do |name|
      it "gives the #{name} of each window" do
        values = noise(40, 3).flip
        [[1, 0], [2, -1], [7, 0], [17, 0], [40, 0]].each do |n, axis|
          found = values.rolling(n, axis:).public_send(name).swapaxes(0, axis)
          wanted = values.sliding_window(n, axis:).public_send(name, axis: -1).swapaxes(0, axis)
          expect([found[...n - 1].isnan.all?, found[n - 1..].allclose?(wanted, rtol: 0, atol: 1e-13)]).to all(be(true))
        end
      end

      it "leaves no trace in the #{name} of what has left the window" do
        plain = noise(1300)
        [1e300, nan, -inf].product([3, 600]) do |spike, n|
          found, wanted = [plain.dup.tap { _1[602] = spike }, plain].map { _1.rolling(n).public_send(name) }
          [n - 1...602, ((602 + n)..)].each { expect(found[_1]).to eq(wanted[_1]) }
          expect(found[602...(602 + n)].isnan.all?).to be(true) if spike.nan?
        end
      end

      it "takes out: for the #{name}" do
        values = noise(9)
        wanted = values.rolling(3).public_send(name)
        expect(values.rolling(3).public_send(name, out: values)).to be(values).and hold(wanted.to_a)
      end
    end

    answers(1.0) { doubles(1e15, 1, 2, 3).rolling(3).std(ddof: 1)[-1] }
    gives([nan, inf, inf, nan, -inf, 3.0]) { array([1, inf, inf, -inf, 1, 2]).rolling(2).sum }
    gives([nan, nan, nan, 0.25]) { array([1, inf, 1, 2]).rolling(2).var }
    gives([0.0, nan]) { array([1, inf]).rolling(1).var }
    gives([nan, nan, inf]) { array([1, 1, 2]).rolling(2).var(ddof: 2) }
    gives([nan, 60_000.0], :float16) { array([60_000, 60_000], :float16).rolling(2).mean }
    gives([nan, 1.0, 0.5], :float64) { array([true, true, false]).rolling(2).mean }
    gives([nan, 254.0], :float64) { array([127, 127], :int8).rolling(2).sum }
    gives([nan, 3.0, 5.0], :float64) { Belay.rolling([1, 2, 3], 2).sum }
    gives([[nan] * 3] * 2, :float64) { grid.rolling(3).max }
    gives([[nan] * 3] * 2, :float64) { grid.rolling(2**70, axis: 1).std }
    gives([], :float32, shape: [0, 2]) { Belay.zeros(0, 2).rolling(1).mean }
    answers([2**40, 0]) { Belay.zeros(2**40, 0).rolling(2**30).var.wait.shape }
    answers("#<Belay::Rolling 2 along axis -1 of int64 [2, 3]>") { grid.rolling(2, axis: -1).inspect }

    [->(array, n, axis) { array.rolling(n, axis:) }, ->(array, n, axis) { array.rolling_sum(n, axis:) }].each do |call|
      refuses(ArgumentError, /n must be at least 1/) { call.call(grid, 0, 0) }
      refuses(ArgumentError, /-2/) { call.call(grid, -2, 0) }
      refuses(TypeError, /n must be an Integer/) { call.call(grid, 2.0, 0) }
      refuses(TypeError, /axis must be an Integer/) { call.call(grid, 2, nil) }
      refuses(IndexError, /axis -3/) { call.call(grid, 2, -3) }
      refuses(IndexError, /axis 0/) { call.call(array(1), 1, 0) }
    end
    refuses(Belay::DTypeError) { grid.rolling(2).sum(out: grid) }

    it "finds no variance at all in a constant window" do
      values = Belay.concatenate([noise(50) * 1e9, Belay.full(700, 0.1, dtype: :float64)])
      [2, 49, 600].each { |n| expect(values.rolling(n).var[(49 + n)..].eq(0).all?).to be(true) }
    end

    it "loses no accuracy to a large mean" do
      values = (noise(700) * 64).round / 64
      [5, 600].each do |n|
        found, wanted = [values + 1e14, values].map { _1.rolling(n).var }
        expect(found.allclose?(wanted, rtol: 1e-14, atol: 0, equal_nan: true)).to be(true)
      end
    end

    it "sees the array as it is when a statistic is called" do
      values = array([1.0, 2, 3])
      windows = values.rolling(2)
      before = windows.sum
      values[0] = 10
      expect([before, windows.sum]).to match([hold([nan, 3.0, 5.0]), hold([nan, 12.0, 5.0])])
    end
  end

  describe "ewm_mean" do
    gives([1.0, 2.0], :float32) { array([1.0, 2]).ewm_mean(alpha: 1) }
    gives([1.0, nan, nan]) { array([1, nan, 1]).ewm_mean(alpha: 0.5, skipna: false) }
    gives([1.0, 1.0, 3.0]) { array([1, nan, 4]).ewm_mean(alpha: 0.5).round }
    gives([], :float64) { counting(0).ewm_mean(alpha: 1/2r) }
    answers(inf) { Belay.ones(3000).tap { _1[0] = inf }.ewm_mean(alpha: 0.99, skipna: false)[-1] }
    answers(1.0) { Belay.ones(3000).tap { _1[[0, 5, 2000]] = [inf, nan, -inf] }.ewm_mean(alpha: 0.5)[-1] }
    refuses(ArgumentError, /alpha/) { grid.ewm_mean }
    [0, -0.5, 1.5, nan].each { |alpha| refuses(ArgumentError, /alpha must be above 0/) { grid.ewm_mean(alpha:) } }

    it "follows its recurrence" do
      wanted = noise(200).to_a.each_with_object([]) { |x, ys| ys << (ys.empty? ? x : (0.1 * x) + (0.9 * ys.last)) }
      expect(noise(200).ewm_mean(alpha: 0.1).allclose?(doubles(*wanted), rtol: 0, atol: 1e-15)).to be(true)
    end
  end

  describe "sliding_window" do
    gives([[[5, 4], [4, 3]], [[2, 1], [1, 0]]]) { grid.flip.sliding_window(2, axis: -1) }
    gives([[[0, 1], [1, 2]], [[1, 2], [2, 3]]]) { counting(4).sliding_window(3).sliding_window(2, axis: 1) }
    gives([[], [], []]) { counting(2).sliding_window(0) }
    gives([0, 1, 1, 2]) { counting(3).sliding_window(2).reshape(4) }
    gives([[5.0, 8.0], [8.0, 14.0]]) { Belay.arange(4.0).sliding_window(3).then { _1.matmul(_1.T) } }
    gives([1, 3, 5, 3]) { counting(4).tap { _1.sliding_window(2).sum(axis: 1, out: _1[...3]) } }
    gives([0, 1, 1, 2]) { counting(4).tap { _1.reshape(2, 2)[:rest] = _1[...3].sliding_window(2) } }
    refuses(FrozenError) { counting(3).sliding_window(2)[0].fill!(1) }
    refuses(Belay::ShapeError, /window of 4.*length 3/) { counting(3).sliding_window(4) }
    refuses(Belay::ShapeError, /too large/) { Belay.ones(1).broadcast_to([2**40]).sliding_window(2**39) }
    refuses(Belay::ShapeError, /32 axes/) { Belay.ones([1] * 32).sliding_window(1) }

    it "keeps what was computed from it as it was, when the base is written" do
      base = Belay.ones(3000)
      doubled = base.sliding_window(100) * 2
      total = doubled.sum
      base[1500] = 9
      expect([total.item, doubled.max.item]).to eq([580_200, 2])
    end
  end

  describe "cov and corrcoef" do
    gives(1.0, :float64, shape: []) { array([1, 2, 3], :float16).cov }
    gives([[1.0, 2.0], [2.0, 4.0]]) { array([1, 2, 3]).cov([[2], [4], [6]], rowvar: false) }
    gives([[0.5, 1.0, -0.5], [1.0, 2.0, -1.0], [-0.5, -1.0, 0.5]]) { array([[0, 1], [0, 2]]).cov(y: [1, 0]) }
    gives(about(0.02), :float64) { Belay.cov([0.1, 0.3]) }
    gives(1.0) { (doubles(1, 2, 3) + 1e15).cov }
    gives(nan) { array(2).cov }
    gives(inf) { array([1, 2]).cov(ddof: 2) }
    gives([[nan] * 2] * 2) { Belay.zeros(2, 0).cov }
    gives([], :float64, shape: [0, 0]) { Belay.zeros(0, 3).corrcoef }
    gives([[nan, nan], [nan, 1.0]]) { array([[3, 3, 3, 3], [0, 0, 2, 2]]).corrcoef }
    gives([[nan, nan], [nan, 1.0]], :float16) { array([[nan, 1, 2, 3], [0, 0, 2, 2]]).corrcoef(dtype: :float16) }
    gives(1.0, shape: []) { array([0, 0, 2, 2]).corrcoef }
    refuses(Belay::ShapeError, /\[2, 2, 2\]/) { counting(2, 2, 2).cov }
    refuses(Belay::ShapeError, /observations.*3 and 2/) { grid.corrcoef([1, 2]) }
    refuses(Belay::DTypeError, /int32/) { grid.cov(dtype: :int32) }
    refuses(Belay::ShapeError) { counting(3).cov(out: Belay.zeros(2)) }

    it "gives symmetric correlations from -1 to 1" do
      matrix = (noise(30, 1) * noise(50)).corrcoef
      expect([matrix == matrix.T, matrix.abs.max.item, matrix.abs.min.item]).to match([true, 1, be > 1 - 1e-14])
    end
  end

  in_each_engine do
    it "passes on the failure of an input, at the read", :unchecked do
      failed = counting(4).div(0)
      results = [failed.cumsum, failed.diff, failed.rolling(9).sum, failed.ewm_mean(alpha: 1), failed.cov]
      results.each { |result| expect { result.wait }.to raise_error(ZeroDivisionError) }
    end
  end

  it "gives the same bits at any thread count and in :serial mode", device: :cpu do
    values = noise(3000, 70)
    results = [[1, :async], [3, :async], [2, :serial]].map do |threads, engine|
      Belay.configure { |config| (config.threads = threads) && (config.engine = engine) }
      windows = [values.rolling(20), values.rolling(1100), values.flatten.rolling(5000)]
      [values.cumsum, values.cumsum(axis: 0), values.corrcoef(rowvar: false), *windows.map(&:std)].map(&:to_binary)
    end
    expect(results.uniq.size).to eq(1)
  end

  it "scans more than 2**31 elements", :large, device: :cpu do
    flags = Belay.zeros((2**31) + 9, dtype: :uint8).tap { _1[-3] = 7 }
    expect(flags.cummax[-4..]).to hold([0, 7, 7, 7])
  end
end
