# frozen_string_literal: true

require_relative "cuda_helper"

# Sizes that cross pieces, blocks and levels, with the CPU as the reference.
RSpec.describe "Scans and windows on a GPU", :unchecked, device: :cpu, default_float: :float32 do
  include ApiHelper
  include CudaHelper

  let(:random) { Belay::Random.new(8) }

  def noise(shape, dtype = :float64) = random.uniform(shape, low: -9, high: 9, dtype: :float64).astype(dtype)
  def whole(shape, dtype) = random.integers(shape, low: -100, high: 100).astype(dtype)

  def expect_alike(array, rtol: 0, atol: 0)
    wanted, found = %i[cpu cuda].map { |device| yield(array.to(device)).to(:cpu) }
    expect([found.dtype, found.shape]).to eq([wanted.dtype, wanted.shape])
    is_alike = found.dtype.match?(/float/) ? found.allclose?(wanted, rtol:, atol:, equal_nan: true) : found == wanted
    expect(is_alike).to be(true), "#{found} for #{wanted}"
  end

  [[[32], 0], [[33], 0], [[40_001], 0], [[3, 1100], 1], [[1100, 5], 0], [[2, 70, 3], 1]].each do |shape, axis|
    it "accumulates along axis #{axis} of #{shape}" do
      expect_alike(whole(shape, :int16)) { _1.flip.cumsum(axis:) }
      expect_alike(noise(shape), atol: 1e-10) { _1.cumsum(axis:) }
      expect_alike(noise(shape), atol: 1e-13) { _1.ewm_mean(alpha: 0.001, axis:) }
      expect_alike((noise(shape) / 99) + 1, rtol: 1e-12) { _1.cumprod(axis:) }
    end
  end

  it("gives each of many lanes a thread") { expect_alike(whole([33, 16_384], :int8)) { _1.cummax(axis: 0) } }
  it("wraps a product") { expect_alike(whole(1100, :int16) | 1, &:cumprod) }

  %i[bool uint64 int8 bfloat16].each do |dtype|
    it "finds running extremes of #{dtype}" do
      expect_alike(whole(1100, dtype), &:cummax)
      expect_alike(whole(1100, dtype), &:cummin)
    end
  end

  it "carries a NaN or an infinity to the end of its lane" do
    values = noise([3, 1100]).tap { _1[true, 40] = [Float::NAN, Float::INFINITY, 0] }
    %i[cumsum cummin].each { |name| expect_alike(values, atol: 1e-11) { _1.public_send(name, axis: 1) } }
    expect_alike(values, rtol: 1e-12) { _1.cumprod(axis: 1) }
    expect_alike(values, atol: 1e-13) { _1.ewm_mean(alpha: 0.9, axis: 1, skipna: false) }
  end

  it "averages across gaps that span pieces" do
    values = noise([4, 1100])
    [[0, ...70], [1, 30..130], [1, 1023..1025], [2, true], [3, 1000..]].each { values[*_1] = Float::NAN }
    values[3, 32] = Float::INFINITY
    [0.01, 0.9, 1].each { |alpha| expect_alike(values, atol: 1e-13) { _1.ewm_mean(alpha:, axis: 1) } }
  end

  [1, 7, 8, 9, 15, 16, 24, 135, 136, 1500, 2299, 2300].each do |n|
    it "rolls a window of #{n}" do
      values = noise([2, 2300]).tap { _1[1, [3, 1700]] = [Float::NAN, Float::INFINITY] }
      expect_alike(values, atol: 1e-13) { _1.rolling(n, axis: 1).mean }
      expect_alike(values, rtol: 1e-13) { _1.T.flip.rolling(n).std }
      expect_alike(values) { _1.rolling(n, axis: 1).max }
    end
  end

  it "rolls along a middle axis into a strided output" do
    expect_alike(whole([3, 90, 4], :int8)) do |values|
      Belay.zeros_like(values.T, dtype: :float32).tap { values.rolling(30, axis: 1).min(out: _1.T.flip) }
    end
  end

  it("correlates") { expect_alike(noise([300, 17], :float32), atol: 1e-14) { _1.corrcoef(rowvar: false) } }

  # Only the blocks at the ends run. The states of the pieces between stay as fresh memory: 0, or -1.
  it "reaches past 2**32 elements of one lane", :simulated do
    found = simulate(<<~RUBY, CUDA_SIM_EDGE_BLOCKS: 1, CUDA_SIM_MEMORY: 64 << 30)
      lane = ->(dtype) { Belay.zeros(2**32 + 40, dtype:, device: :cuda).tap { _1[-3] = 7 } }
      report lane.call(:float16).rolling(2).sum[-4..].to_a
      report lane.call(:int8).cummax[-4..].to_a
    RUBY
    expect(found).to eq([[0, 7, 7, 0], [0, 7, 7, 7]])
  end
end
