# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Creating arrays" do
  include ApiHelper
  nan = Float::NAN
  inf = Float::INFINITY

  describe "Belay.array" do
    gives([true, false], :bool) { Belay.array([true, false]) }
    gives([[1, 2], [3, 4]], :int64) { Belay.array([[1, 2], [3, 4]]) }
    gives([1, 2], :int64) { Belay.array([true, 2]) }
    gives([1.0, 2.5, 0.0], :float64) { Belay.array([1, 2.5, false]) }
    gives([0.25], :float64) { Belay.array([1/4r]) }
    gives([0.1], :float64) { Belay.array([0.1]) }
    gives([0.10000000149011612], :float32) { Belay.array([0.1], dtype: :float32) }
    gives([0.1, 1 / 3.0], :float64) { Belay.array([0.1, 1/3r], dtype: :float64) }
    gives([nan, inf, -inf, -0.0], :float64) { Belay.array([nan, inf, -inf, -0.0]) }
    gives(7, :int64, shape: []) { Belay.array(7) }
    gives(true, :bool, shape: []) { Belay.array(true) }
    gives([], :float64, shape: [0]) { Belay.array([]) }
    gives([[], []], :int8, shape: [2, 0]) { Belay.array([[], []], dtype: :int8) }
    gives([1, -1], :int8) { Belay.array([1.9, -1.9], dtype: :int8) }
    gives([false, true, true, true], :bool) { Belay.array([0, 256, 0.5, nan], dtype: :bool) }
    gives([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]], :float64) { Belay.array(grid, dtype: :float64) }
    gives([[3, 4, 5], [0, 1, 2]], :int64) { Belay.array([grid[1], grid[0]]) }
    answers([1] * 32) { Belay.array(32.times.inject(0) { |inner, _| [inner] }).shape }

    it "copies an NDArray" do
      original = grid
      Belay.array(original).fill!(9)
      expect(original).to hold([[0, 1, 2], [3, 4, 5]])
    end

    it "takes a row that occurs twice" do
      row = [1, 2]
      expect(Belay.array([row, row])).to hold([[1, 2], [1, 2]])
    end

    it "counts a BigDecimal as a float" do
      require "bigdecimal"
      expect(Belay.array([BigDecimal("0.5")])).to hold([0.5], :float64)
      expect(doubles(1) * BigDecimal("0.1")).to hold([0.1], :float64)
    rescue LoadError
      skip "the bigdecimal gem is not installed"
    end
  end

  describe "constant arrays" do
    gives([[0.0, 0.0]], :float64) { Belay.zeros([1, 2]) }
    gives([[0], [0]], :uint8) { Belay.zeros(2, 1, dtype: :uint8) }
    gives(0.0, shape: []) { Belay.zeros([]) }
    gives([], shape: [0, 3]) { Belay.zeros(0, 3) }
    gives([1.0, 1.0], :float64) { Belay.ones(2) }
    gives([[true, true]], :bool) { Belay.ones(1, 2, dtype: :bool) }
    gives([nan, inf, -inf, -0.0], :float32) { Belay.full(4, [nan, inf, -inf, -0.0], dtype: :float32) }
    gives([7, 7], :int64) { Belay.full(2, 7) }
    gives([[-0.0]], :float64) { Belay.full([1, 1], -0.0) }
    gives([true], :bool) { Belay.full([1], true) }
    gives([0.1], :float64) { Belay.full([1], 0.1, dtype: :float64) }
    gives([[1, 2], [1, 2]], :int64) { Belay.full([2, 2], [1, 2]) }
    gives([[0, 0], [0, 0], [0, 0]], :int64) { Belay.zeros_like(grid.T) }
    gives([1.0, 1.0, 1.0], :float16) { Belay.ones_like(counting(3), dtype: :float16) }
    gives([2, 2], :int64) { Belay.full_like(counting(2), 2.9) }
    gives([0.1], :float64) { Belay.full_like(doubles(0), 0.1) }
    gives([[1.0, 0.0], [0.0, 1.0]], :float64) { Belay.eye(2) }
    gives([[-0.0]], :float32) { Belay.full([1, 1], -0.0, dtype: :float32) }
    gives([[0, 1, 0], [0, 0, 1]], :int8) { Belay.eye(2, 3, k: 1, dtype: :int8) }
    gives([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]) { Belay.eye(3, 2, k: -1) }
    gives([[0.0, 0.0], [0.0, 0.0]]) { Belay.eye(2, k: 5) }
    gives([], shape: [0, 0]) { Belay.eye(0) }

    it "zeroes memory that another array used" do
      20.times { Belay.ones(50_000, dtype: :float32).wait }
      GC.start
      expect(Array.new(20) { Belay.zeros(50_000, dtype: :float32).count_nonzero.item }).to all(eq(0))
    end
  end

  describe "ranges" do
    gives([0, 1, 2], :int64) { Belay.arange(3) }
    gives([2, 3], :int64) { Belay.arange(2, 4) }
    gives([5, 3, 1], :int64) { Belay.arange(5, 0, -2) }
    gives([], :int64) { Belay.arange(4, 2) }
    gives([0.0, 0.25, 0.5, 0.75], :float64) { Belay.arange(0, 1, 0.25) }
    gives([0.0, 1.0, 2.0], :float64) { Belay.arange(2.5) }
    gives([0.0, 0.1, 0.2, 0.30000000000000004], :float64) { Belay.arange(0, 0.35, 0.1, dtype: :float64) }
    gives([0.0, 0.25, 0.5, 0.75], :float32) { Belay.arange(0, 1, 0.25, dtype: :float32) }
    gives([254, 255], :uint8) { Belay.arange(254, 256, dtype: :uint8) }
    gives([(2**62) + 1, (2**62) + 2]) { Belay.arange((2**62) + 1, (2**62) + 3) }
    gives([(2**64) - 2, (2**64) - 1]) { Belay.arange((2**64) - 2, 2**64, dtype: :uint64) }
    answers(299_999) { Belay.arange(300_000)[-1] }
    gives([0.0, 0.25, 0.5, 0.75, 1.0], :float64) { Belay.linspace(0, 1, 5) }
    gives([4.0, 3.0, 2.0, 1.0], :float64) { Belay.linspace(4, 0, 4, endpoint: false, dtype: :float64) }
    gives([0.0, 0.25, 0.5, 0.75, 1.0], :float32) { Belay.linspace(0, 1, 5, dtype: :float32) }
    gives([-2, -1, 0, 2], :int32) { Belay.linspace(-2, 2, 4, dtype: :int32) }
    gives([3.0]) { Belay.linspace(3, 9, 1) }
    gives([]) { Belay.linspace(3, 9, 0) }
    answers([[50], 1.0]) { Belay.linspace(0, 1, dtype: :float64).then { [_1.shape, _1[-1]] } }
  end

  describe "Belay.from_binary" do
    gives([[1, -2], [3, 4]], :int16) { Belay.from_binary([1, -2, 3, 4].pack("s*"), [2, 2], dtype: :int16) }
    gives([1.5], :float32) { Belay.from_binary([1.5].pack("f"), 1, dtype: :float32) }
    gives([1.0], :float16) { Belay.from_binary([0x3C00].pack("S"), 1, dtype: :float16) }
    gives([1.0], :bfloat16) { Belay.from_binary([0x3F80].pack("S"), 1, dtype: :bfloat16) }
    gives([0xC3, 0xA9], :uint8) { Belay.from_binary("é", 2, dtype: :uint8) }
    gives([], shape: [0, 2]) { Belay.from_binary("", [0, 2], dtype: :int64) }
    gives(2, :int64) { Belay.from_binary("\x00\x02\xFF".b, 3, dtype: :bool).sum }
    gives([true, false, false]) { ~Belay.from_binary("\x00\x02\xFF".b, 3, dtype: :bool) }
  end

  it "builds every dtype in every way" do
    ApiHelper::DTYPES.each do |dtype|
      built = [Belay.array([0, 1], dtype:), Belay.eye(1, 2, k: 1, dtype:)[0], Belay.arange(2, dtype:),
               Belay.concatenate([Belay.zeros(1, dtype:), Belay.ones(1, dtype:)]), Belay.full(2, [0, 1], dtype:)]
      built << Belay.from_binary(built.first.to_binary, 2, dtype:)
      values = ApiHelper::FLOATS.include?(dtype) ? [0.0, 1.0] : [0, 1]
      expect(built).to all(hold(dtype == :bool ? [false, true] : values, dtype))
    end
  end
end
