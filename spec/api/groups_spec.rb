# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Sets, groups and gaps" do
  include ApiHelper

  nan = Float::NAN
  inf = Float::INFINITY

  def noise(*shape) = Belay::Random.new(3).normal(shape, dtype: :float64)
  def ids(size, count) = Belay::Random.new(4).integers(size, high: count)
  def gappy(*shape) = noise(*shape).then { Belay.where(_1.flip.gt(0.8), Float::NAN, _1) }
  def alike?(found, wanted, atol = 0) = found.allclose?(wanted, rtol: 0, atol:, equal_nan: true)

  def gradient(values)
    leaf = values.dup.attach_grad
    Belay.record { yield(leaf).nan_to_num * noise(*leaf.shape).flip }.backward
    leaf.grad
  end

  describe "group_reduce" do
    gives([1.0], :float64) { doubles(1e16, 1, -1e16).group_reduce([0, 0, 0], :sum, count: 1) }
    gives([1.0, 0.0]) { (doubles(1, 2, 3, 0.1, 0.1, 0.1) + 1e14).group_reduce([0, 0, 0, 1, 1, 1], :var, count: 2) }
    gives([nan, inf]) { doubles(1, inf, -1e300, 1e300).group_reduce([0, 0, 1, 1], :std, count: 2) }
    gives([2.0]) { (array([1, 3, 5]) + (17 * (10**17))).group_reduce([0, 0, 0], :std, count: 1) }
    gives([(2**62) + 1], :int64) { array([2**62, 1]).group_reduce([0, 0], :sum, count: 1) }
    gives([-2**63, 0], :int64) { array([-2**63]).group_reduce([0], :max, count: 2, fill_value: 0) }
    gives([2**63], :uint64) { array([2**63, 1], :uint64).group_reduce([0, 0], :max, count: 1, fill_value: 0) }
    gives([nan, nan], :float64) { Belay.group_reduce([], [], :first, count: 2) }
    refuses(RangeError, /fill_value/) { array([(2**53) + 1]).group_reduce([0], :last, count: 1).wait }
    refuses(TypeError, /fill_value/) { array([1]).group_reduce([0], :last, count: 1, fill_value: 0.5) }
    refuses(ArgumentError, /fill_value/) { array([1]).group_reduce([0], :sum, count: 1, fill_value: 0) }
    refuses(TypeError, /groups must be integers/) { array([1]).group_reduce([0.0], :sum, count: 1) }
    refuses(IndexError, /count of 0/) { array([1]).group_reduce([0], :sum, count: 0) }

    %i[sum var max count].product([2, -1]) do |op, id|
      it "names the id #{id} in the error of #{op}" do
        result = noise(3, 2).group_reduce(array([0, id, 1]), op, count: 2)
        expect { result.wait }.to raise_error(IndexError, /group #{id}, in row 1, .* count of 2/)
      end
    end

    it "joins the parts of a long array", :unchecked, device: :cpu do
      values = gappy(300_000)
      groups = ids(300_000, 3)
      members = Array.new(3) { values[groups.eq(_1) & ~values.isnan] }
      { sum: :sum, min: :min, max: :max, count: :size, first: :first, last: :last, var: -> { _1.var(ddof: 1) } }
        .each do |op, whole|
        expect(alike?(values.group_reduce(groups, op, count: 3), members.map { whole.to_proc.call(_1).to_f }, 1e-11))
          .to be(true), op.name
      end
    end
  end

  describe "unique", device: :cpu do
    [300, 20_000].each do |count|
      it "finds #{count} values in a long array, and one that only its end has" do
        values = (ids(300_000, count) * 0.5).tap { _1[-3..] = [nan, -nan, -7] }
        expect(alike?(values.unique, [-7, *values[...-3].to_a.uniq.sort, nan])).to be(true)
      end
    end
  end

  describe "isin" do
    { "close together" => 1, "far apart" => (2**54) + 1 }.each do |spacing, step|
      it "finds integers that are #{spacing}, in a long array", device: :cpu do
        numbers = ids(300_000, 1000) - 500
        expect((numbers * step).isin(Belay.arange(-450, 450, 3) * step))
          .to eq((numbers % 3).eq(0) & numbers.ge(-450) & numbers.lt(450))
      end
    end

    gives([false, true, false, false]) { array([-2**63, (2**63) - 1, 0, (2**20) - 1]).isin([(2**63) - 1]) }
    gives([true, false, true]) { array([1, 2**63, (2**64) - 1], :uint64).isin([(2**64) - 1, 1]) }
  end

  describe "bins" do
    times = Array.new(3) { (17 * (10**17)) + _1 }

    gives([1, 2]) { array(times, :uint64).histogram(bins: times).first }
    gives([1, 2, 3]) { array(times, :uint64).digitize(times) }
    gives([1 / 255.0]) { array([1], :int8).histogram(bins: array([-128, 127], :int8), density: true).first }
    gives([1e5, 0.1], :float64) { array([1, 2], :float16).histogram(bins: 2, weights: [1e5, 0.1]).first }
    refuses(ArgumentError, /negative value, such as -3/) { array([1, -3]).bincount }

    it "puts a value at or beside an even edge where those edges would" do
      edges = doubles(0).histogram(bins: 70, range: 0.1..0.8).last
      values = Belay.concatenate([edges, edges.nextafter(inf), edges.nextafter(-inf), doubles(nan, inf, -inf)])
      expect(values.histogram(bins: 70, range: 0.1..0.8).first).to eq(values.histogram(bins: edges).first)
    end
  end

  gives([1.0], :float16) { array([1, 2], :float16).average(weights: [100_000, 1], keepdims: true) }
  gives([1.0, 1.0]) { Belay.array([nan, 1i], dtype: :complex128).bfill.imag }

  describe "rolling" do
    answers(0.5509) { doubles(9.54e8, 0.6225, nan, 0, 1.14, 0).rolling(5, min_periods: 3).std(ddof: 1)[-1].round(4) }
    gives([0.0, 1.0, 1.0]) { doubles(nan, 1, nan).rolling(2**70, min_periods: 0).sum }
    gives([nan, nan]) { doubles(1, 2).rolling(2**70).median }
    gives([nan, inf, nan, -inf]) { doubles(1, inf, -inf, 1).rolling(2).median }
    answers(1 + (2.0**-52)) { (1 + (doubles(2, 0, 1, 3, 0) / (2**52))).rolling(5).median[-1] }
    refuses(ArgumentError, /min_periods must be at most n/) { grid.rolling(2, min_periods: 3) }
    refuses(ArgumentError, /from 0 to 1/) { grid.rolling(2).quantile(50) }
    refuses(ArgumentError, /no block/) { grid.rolling(2, min_periods: 1).sum { 1 } }

    it "keeps no trace of a spike that has left a window with gaps" do
      plain = gappy(90)
      %i[sum mean var std min max median].product([1e300, -inf]) do |name, spike|
        found, wanted = [plain.dup.tap { _1[31] = spike }, plain].map { _1.rolling(7, min_periods: 2).send(name) }
        expect(alike?(found[38..], wanted[38..])).to be(true), name.name
      end
    end

    it "loses no digits to an offset" do
      values = (gappy(60) * 64).round
      far, near = [values + 1e14, values].map { |it| [it.rolling(5, min_periods: 2).var, it.ewm_var(alpha: 0.2)] }
      slopes = [values + 1e14, values].map { |it| gradient(it) { _1.rolling(5, min_periods: 2).std } }
      expect([*far.zip(near), slopes]).to all(satisfy { |a, b| alike?(a, b) })
    end

    it "joins the chunks of a long lane, and of its gradient", device: :cpu do
      values = gappy(70_000)
      { median: :nanmedian, var: :nanvar }.each do |name, whole|
        rolled = ->(it) { it.rolling(9, min_periods: 1).public_send(name) }
        defined = ->(it) { it.pad([[8, 0]], value: nan).sliding_window(9).public_send(whole, axis: -1) }
        expect(alike?(rolled.call(values), defined.call(values), 1e-13)).to be(true)
        expect(alike?(gradient(values, &rolled), gradient(values, &defined), 1e-12)).to be(true)
      end
    end
  end

  it "carries a gap in ewm_mean through a long lane, alone or beside others", device: :cpu do
    lanes = noise(140_000, 7).tap { _1[131_000..131_100] = nan }.tap { _1[..2000, 3] = nan }
    together = lanes.ewm_mean(alpha: 0.01)
    expect([0, 3].map { alike?(together[true, _1], lanes[true, _1].ewm_mean(alpha: 0.01)) }).to all(be(true))
    weight = 0.99**102
    wanted = ((weight * together[130_999, 0]) + (0.01 * lanes[131_101, 0])) / (weight + 0.01)
    expect(together[131_101, 0]).to be_within(1e-14).of(wanted)
  end

  describe "checks of values" do
    refuses(ArgumentError, /xp must ascend/) { Belay.interp([1], [2, 0], [1, 2]).wait }
    refuses(ArgumentError, /pass range:/) { doubles(1, nan).histogram.first.wait }
    refuses(ArgumentError, /only NaN/) { doubles(nan).nanargmax.wait }
    refuses(ZeroDivisionError, /weights/) { doubles(1, 2).average(weights: [1, -1]).wait }
    refuses(IndexError, /shape \[2, 3\]/) { Belay.unravel_index(6, [2, 3]).first.wait }
    gives([false, true]) { array([2**62, (2**62) + 1], :uint64).isin([(2**62) + 1, -1]) }
    gives([true, false]) { array([(2**63) + 1, 2**63], :uint64).isin([(2**63) + 1]) }
    gives([1, 2]) { array([3, 200], :uint8).digitize([0, 128, 256]) }
  end

  calls = {
    group_reduce: -> { _1.group_reduce([0, 1, 0], :std, count: 2) }, isin: -> { _1.isin([1]) },
    histogram: -> { _1.histogram.first }, digitize: -> { _1.digitize([1, 2]) }, lexsort: -> { Belay.lexsort([_1, _1]) },
    interp: -> { _1.interp([0, 9], [0, 1]) }, nanargmin: -> { _1.nanargmin }, nanquantile: -> { _1.nanquantile(0.5) },
    ewm_var: -> { _1.ewm_var(alpha: 0.5) }, median: -> { _1.rolling(2).median },
    std: -> { _1.rolling(2, min_periods: 1).std }
  }

  it "has operations that read no value, and so can be compiled" do
    [*calls.values, -> { _1.bfill }, -> { _1.average(weights: [1, 2, 3]) }].each do |call|
      compiled = Belay.compile { call.call(_1) }
      inputs = [doubles(1, 2, 4), doubles(8, 1, 3), doubles(0, 5, 2)]
      expect(inputs.map { compiled.call(_1).to_binary }).to eq(inputs.map { call.call(_1).to_binary })
    end
  end

  calls.merge(unique: -> { _1.unique }).each do |name, call|
    it "refuses complex numbers in #{name}", device: :cpu do
      expect { call.call(Belay.array([1i, 2, 3])) }.to raise_error(Belay::DTypeError)
    end
  end
end
