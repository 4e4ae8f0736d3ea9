# frozen_string_literal: true

require_relative "cuda_helper"

# The API specs' arrays are too small for packs, teams and slices. These reach them, with the CPU as the reference.
RSpec.describe "A GPU's kernels", :unchecked, device: :cpu, default_float: :float32 do
  include ApiHelper

  let(:random) { Belay::Random.new(5) }

  def noise(shape, dtype = :float32) = random.uniform(shape, low: -9, high: 9, dtype: :float64).astype(dtype)
  def whole(shape, dtype = :float32) = random.integers(shape, low: -9, high: 9).astype(dtype)

  # A NaN's bits are not specified.
  def exactly(array) = [array.dtype, array.shape, Belay.where(array.isnan, true, array).to_binary.hash]

  def on_both(arrays) = %i[cpu cuda].map { |device| yield(*arrays.map { _1.to(device).dup }).to(:cpu) }

  def expect_same(*arrays, &)
    wanted, found = on_both(arrays, &)
    expect([exactly(found), found.isnan == wanted.isnan]).to eq([exactly(wanted), true])
  end

  def expect_close(*arrays, atol: 0, &op)
    wanted, found = on_both(arrays, &op)
    expect([found.dtype, found.shape]).to eq([wanted.dtype, wanted.shape])
    rtol = ApiHelper::TOLERANCES.fetch(found.dtype)
    expect(found.allclose?(wanted, rtol:, atol: atol * rtol, equal_nan: true)).to be(true), "#{found} for #{wanted}"
  end

  describe "elementwise" do
    views = {
      "with a short last pack" => ->(a) { a.flatten[...-1] }, "off alignment" => ->(a) { a.flatten[1..] },
      "in blocks" => ->(a) { a[1.., 16..] }, "in odd rows" => ->(a) { a[true, ...-1] }, "transposed" => :T.to_proc,
      "backwards" => :flip.to_proc, "stepped" => ->(a) { a[true, (0..).step(2)] }
    }
    views.to_a.product(%i[uint8 float32]) do |(name, view), dtype|
      it "reads and writes #{dtype} #{name}" do
        expect_same(noise([90, 112], dtype)) { |a| view.call(a) * view.call(a).dup }
        expect_same(noise([90, 112], dtype)) { |a| a.tap { view.call(a).add!(view.call(a).dup) } }
      end
    end

    it("broadcasts rows and columns") { expect_same(noise([90, 112])) { |a| (a - a[3]) * a[true, 3, :new] } }
    it("counts positions") { expect(Belay.arange(9001, device: :cuda)).to eq(Belay.arange(9001)) }
    it("walks many axes") { expect_same(noise([2] * 13, :float16)) { |a| a.T + a } }
    it("fuses") { expect_same(noise(300_001), noise(300_001)) { |a, b| (((a * b) + a) / b).abs.sqrt } }
    it("fails for no padding of a last pack") { expect_same(Belay.ones(4099, dtype: :int8)) { |a| a.div(a) } }

    it "fails for one bad element among many" do
      divisors = Belay.ones(4099, dtype: :int8, device: :cuda).tap { _1[-1] = 0 }
      expect { divisors.div(divisors).wait }.to raise_error(ZeroDivisionError)
    end

    specials = [0.0, 1e-42, 1e-5, 0.5, 1.0, 1.5, 2.5, 3.0, 89.0, 1e9, 1e30, Float::INFINITY].flat_map { [_1, -_1] }
    exact = %i[add subtract multiply divide div mod maximum minimum eq lt ge negative abs sign square sqrt rsqrt
               reciprocal floor ceil round trunc isinf isfinite relu logical_xor]
    close = %i[pow atan2 hypot exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh
               atanh erf sigmoid silu gelu]
    pairs = %i[add subtract multiply divide div mod maximum minimum eq lt ge logical_xor pow atan2 hypot]
    (exact + close).each do |name|
      it "gives #{name} of special floats as the CPU does" do
        %i[float32 float64].each do |dtype|
          check = exact.include?(name) ? method(:expect_same) : ->(a, &op) { expect_close(a, atol: 1e-32, &op) }
          values = array([*specials, Float::NAN], dtype)
          check.call(values) { _1.send(name, *([_1[true, :new]] if pairs.include?(name))) }
        end
      end
    end

    ApiHelper::INTEGER_RANGES.slice(:int8, :int32, :int64, :uint16, :uint64).each do |dtype, range|
      it "wraps, divides and shifts extreme #{dtype} as the CPU does" do
        values = array([range.begin, range.begin + 1, -7, -1, 1, 2, 7, 8, 31, 64, range.end].grep(range) - [0], dtype)
        %i[multiply div mod left_shift right_shift].each do |name|
          expect_same(values) { _1.send(name, _1[true, :new]) }
        end
        expect_same(values) { _1[true, :new].pow(_1.maximum(0)) }
      end
    end

    it "casts as the CPU does where rounding is closest" do
      near_ties = [*0..63].product([0, 8, 11], [-1, 0, 1]).map { |bit, low, off| (1 << bit) + (1 << (bit - low)) + off }
      [array(near_ties.map { _1 % (2**64) }, :uint64), array(near_ties.map { -(_1 % (2**63)) }, :int64),
       doubles(*near_ties.map { _1 / 65_536.0 }, *specials, 1e300, 2.0**63, -2.0**63, Float::NAN)].each do |values|
        %i[float16 bfloat16 float32 int8 uint32 int64 uint64].each { |dtype| expect_same(values) { _1.astype(dtype) } }
      end
    end
  end

  describe "reductions" do
    {
      [70_001] => [nil], [3, 20_000] => [1, 0], [20_000, 3] => [0, 1], [300, 64] => [0, 1], [20, 30, 12] => [1, [0, 2]]
    }.each do |shape, axes|
      axes.each do |axis|
        it "folds #{shape} over #{axis.inspect}" do
          expect_same(whole(shape)) { _1.sum(axis:) }
          expect_same(whole(shape, :int16)) { _1.flip.max(axis:) }
          expect_same(whole(shape, :float64)) { _1.argmin(axis:) } unless axis.is_a?(Array)
        end
      end
    end

    it("finds the first NaN") { expect_same(noise(70_001).tap { _1[[69_000, 40_000]] = Float::NAN }, &:argmax) }
    it("keeps a float64 sum's errors") { expect_same(doubles(1e16, 1, -1e16).tile(9000), &:sum) }
    it("fuses an expression of constants") { expect(Belay.full(300_000, 0.5, device: :cuda).sum).to eq(150_000) }

    it "has the same bits whatever is fused into it" do
      a = noise(200_001, :float64).to(:cuda)[1..]
      expect((a.astype(:float32) * 3).sum.to_binary).to eq((a.astype(:float32) * 3).wait.sum.to_binary)
    end
  end

  describe "quantiles" do
    { [40, 33] => 1, [2, 3000] => 1, [3000, 2] => 0, [70_001] => nil }.each do |shape, axis|
      it "selects from #{shape} over #{axis.inspect}" do
        expect_same(noise(shape)) { _1.quantile([0, 0.3, 1], axis:) }
        expect_same(whole(shape, :float64).then { Belay.where(_1.eq(3), Float::NAN, _1) }) { _1.nanmedian(axis:) }
      end
    end
  end

  describe "networks" do
    { [70, 64] => -1, [5, 2051] => -1, [3, 4096] => -1, [3, 16_500] => 0, [9, 30, 20] => 1 }.each do |shape, axis|
      it("takes the softmax of #{shape} over #{axis}") { expect_close(noise(shape)) { _1.softmax(axis:) } }
    end

    it "normalises 16-bit rows" do
      expect_close(*[[40, 256], 256, 256].map { noise(_1, :bfloat16) }, atol: 1) { |a, *affine| a.layer_norm(*affine) }
    end
  end

  describe "products" do
    layouts = {
      "transposed" => ->(a) { a[0, 0].T }, "as a block" => ->(a) { a.reshape(-1, 40)[1..20, 1..20] },
      "backwards" => ->(a) { a[0, 0].flip }, "stepped" => ->(a) { a.reshape(-1, 40)[...20, (0..).step(2)] },
      "in a batch" => ->(a) { a[0] }, "in a batch with gaps" => ->(a) { a[true, ...1].broadcast_to([2, 3, 20, 20]) },
      "as one broadcast row" => ->(a) { a[0, 0, 0].broadcast_to([20, 20]) }
    }
    layouts.to_a.product(%i[float32 int32]) do |(name, layout), dtype|
      it "multiplies #{dtype} #{name}" do
        a = whole([2, 3, 20, 20], dtype)
        expect_same(a) { layout.call(_1).matmul(_1[1, true, true, ...7]) }
        expect_same(a) { _1[1, true, ...7].matmul(layout.call(_1)) }
      end
    end

    %i[float16 bfloat16 float64 bool uint8].each do |dtype|
      it("multiplies #{dtype}") { expect_same(whole([33, 70], dtype)) { _1.matmul(_1.T) } }
    end
  end

  describe "indexing" do
    let(:table) { noise([300, 64]) }
    let(:rows) { random.integers(900, low: -300, high: 300, dtype: :int16) }

    it("gathers rows") { expect_same(table, rows) { |a, at| a[at] } }
    it("gathers from rows off alignment") { expect_same(table, rows) { |a, at| a[at, 1..60] } }
    it("gathers columns") { expect_same(table, rows) { |a, at| a.T[true, at] } }
    it("reads through a mask") { expect_same(table) { _1.T[_1.T.gt(0)] } }
    it("keeps the last write") { expect_same(table, rows, noise([900, 64])) { |a, at, v| a.tap { a[at] = v } } }
    it("fills through a mask") { expect_same(table) { |a| a.tap { a[a[true, 0].gt(0)] = a[0] } } }
    it("writes through a mask") { expect_same(table) { |a| a.tap { a[a.gt(0)] = a[a.gt(0)].flip } } }
    it("mixes a mask and positions") { expect_same(table) { |a| a.tap { a[a[true, 0].gt(0), [[1], [5]]] = 7 } } }

    it "names the first bad position of many" do
      rows[[700, 400]] = [999, -301]
      expect { table.to(:cuda)[rows.to(:cuda)].wait }.to raise_error(IndexError, /index -301 is out of range/)
    end
  end

  describe "random numbers" do
    draws = ApiHelper::FLOATS.flat_map { [[:uniform, { low: -3, dtype: _1 }], [:normal, { std: 7, dtype: _1 }]] } +
            [[:integers, { high: 2, dtype: :bool }], [:integers, { low: -9, high: 100, dtype: :int8 }],
             [:integers, { low: -(2**50), high: 3**30 }], [:integers, { high: 2**64, dtype: :uint64 }],
             [:permutation, {}], [:permutation, { dtype: :uint16 }]]
    draws.each do |name, options|
      it "draws the CPU's bits for #{name} #{options}" do
        wanted, found = %i[cpu cuda].map { Belay::Random.new(2**40).send(name, 50_001, device: _1, **options) }
        expect(found.to_binary == wanted.to_binary).to be(true)
      end
    end
  end
end
