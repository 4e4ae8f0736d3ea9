# frozen_string_literal: true

require_relative "cuda_helper"

# Sizes that cross tiles and blocks, with the CPU as the reference.
RSpec.describe "Gathering and ordering on a GPU", :unchecked, device: :cpu, default_float: :float32 do
  include CudaHelper

  let(:random) { Belay::Random.new(6) }

  # Many ties, and zeros of both signs.
  def noise(shape, dtype = :float32) = random.normal(shape, std: 30).round.astype(dtype)

  def expect_same(*arrays)
    wanted, found = %i[cpu cuda].map do |device|
      [yield(*arrays.map { _1.to(device).dup })].flatten.map { [_1.dtype, _1.shape, _1.to_binary.hash] }
    end
    expect(found).to eq(wanted)
  end

  { [5001] => 0, [2, 2049] => 1, [1025, 2] => 0, [700, 3] => 1, [5, 300] => 1, [1500, 1] => 1 }.each do |shape, axis|
    it "sorts #{shape} along axis #{axis}" do
      expect_same(noise(shape)) { [_1.sort(axis:), _1.flip.argsort(axis:, descending: true)] }
    end
  end

  it "sorts 64-bit keys, and the greatest key beside padding" do
    expect_same(noise(2100, :int64).astype(:uint64), &:argsort)
    expect_same(noise(2100, :float64).tap { _1[(0..).step(5)] = Float::NAN }, &:argsort)
  end

  [1, 13, 1024, 1500].each do |k|
    it("keeps the top #{k} of long lanes") { expect_same(noise([2, 3100], :int16)) { _1.topk(k) } }
  end

  it "searches alike, even in a vector that is not sorted" do
    expect_same(noise(999).sort, noise([70, 70])) do |sorted, values|
      [sorted.searchsorted(values.T), sorted.searchsorted(values, side: :right), sorted.flip.searchsorted(values)]
    end
  end

  it("lists what is not zero") { expect_same(noise([3, 50, 70]).gt(20)) { _1.T.nonzero } }
  it("flags labels") { expect_same(random.integers([30, 40], high: 7)) { _1.T.one_hot(7, dtype: :bfloat16) } }

  it "takes rows, and elements of each lane" do
    expect_same(noise([90, 64]), random.integers([80, 64], low: -90, high: 90)) do |table, positions|
      [table.take(positions[true, 0], axis: 0), table.take_along_axis(positions, axis: 0)]
    end
  end

  %i[float32 float16].each do |dtype|
    it "rounds repeated #{dtype} additions as the CPU does" do
      arrays = [noise([2, 9, 3], dtype), random.integers([50, 30], low: -9, high: 9), random.normal([2, 50, 30, 3])]
      expect_same(*arrays) { |sums, positions, values| sums.flip.scatter_add!(positions.flip, values, axis: 1) }
    end
  end

  it "shares one long lane among blocks, and reaches positions past 2**32", :simulated do
    reports = simulate(<<~RUBY, CUDA_SIM_EDGE_BLOCKS: 2, CUDA_SIM_MEMORY: 1 << 36)
      a = Belay.zeros((2**32) + 2, dtype: :uint8, device: :cuda)
      a.scatter_add!([-1, 2**32, -1], [4, 3, 5])
      report a.take([-2, -1]).to_a
      report a.searchsorted([1, 9]).to_a
      report a.topk(2).last.to_a
    RUBY
    expect(reports).to eq([[3, 9], [2**32, (2**32) + 1], [(2**32) + 1, 2**32]])
  end
end
