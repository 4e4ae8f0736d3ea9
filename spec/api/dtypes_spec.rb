# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Dtypes" do
  include ApiHelper
  nan = Float::NAN
  inf = Float::INFINITY

  # Each row has a column for each of ApiHelper::DTYPES. A dash means that the operation is undefined.
  def self.table(text)
    names = %w[b i8 i16 i32 i64 u8 u16 u32 u64 f16 bf f32 f64].zip(ApiHelper::DTYPES).to_h
    text.lines.to_h do |line|
      *labels, cells = line.split("|").map(&:split)
      [labels.flatten.map(&:to_sym), cells.map { |cell| names[cell] }]
    end
  end

  def result_dtypes
    ApiHelper::DTYPES.map do |dtype|
      result = yield Belay.ones(2, dtype:)
      result.wait.dtype
    rescue Belay::DTypeError
      nil
    end
  end

  table(<<~PROMOTION).each do |(dtype), row|
    bool     | b   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    int8     | i8  i8  i16 i32 i64 i16 i32 i64 f64 f16 bf  f32 f64
    int16    | i16 i16 i16 i32 i64 i16 i32 i64 f64 f32 f32 f32 f64
    int32    | i32 i32 i32 i32 i64 i32 i32 i64 f64 f64 f64 f64 f64
    int64    | i64 i64 i64 i64 i64 i64 i64 i64 f64 f64 f64 f64 f64
    uint8    | u8  i16 i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    uint16   | u16 i32 i32 i32 i64 u16 u16 u32 u64 f32 f32 f32 f64
    uint32   | u32 i64 i64 i64 i64 u32 u32 u32 u64 f64 f64 f64 f64
    uint64   | u64 f64 f64 f64 f64 u64 u64 u64 u64 f64 f64 f64 f64
    float16  | f16 f16 f32 f64 f64 f16 f32 f64 f64 f16 f32 f32 f64
    bfloat16 | bf  bf  f32 f64 f64 bf  f32 f64 f64 f32 bf  f32 f64
    float32  | f32 f32 f32 f64 f64 f32 f32 f64 f64 f32 f32 f32 f64
    float64  | f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64
  PROMOTION
    it "promotes #{dtype} with each dtype" do
      a = Belay.ones(2, dtype:)
      expect(result_dtypes { |b| a + b }).to eq(row)
      expect(result_dtypes { |b| a * b[0, :rest] }).to eq(row)
      expect(result_dtypes { |b| Belay.where(array(true), a, b) }).to eq(row)
      expect(result_dtypes { |b| Belay.concatenate([a, b]) }).to eq(row)
      expect(result_dtypes { |b| a.matmul(b) }).to eq(row)
    end
  end

  table(<<~BINARY).each do |names, row|
    multiply maximum minimum dot outer | b   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    subtract                           | -   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    divide                             | f64 f64 f64 f64 f64 f64 f64 f64 f64 f16 bf  f32 f64
    div mod pow                        | i8  i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    atan2 hypot                        | f16 f16 f32 f64 f64 f16 f32 f64 f64 f16 bf  f32 f64
    & ^                                | b   i8  i16 i32 i64 u8  u16 u32 u64 -   -   -   -
    << >>                              | i8  i8  i16 i32 i64 u8  u16 u32 u64 -   -   -   -
    eq ne lt le gt ge logical_and      | b   b   b   b   b   b   b   b   b   b   b   b   b
  BINARY
    names.each { |name| it("types #{name}") { expect(result_dtypes { _1.public_send(name, _1) }).to eq(row) } }
  end

  table(<<~UNARY).each do |names, row|
    abs floor ceil trunc nan_to_num min max nanmin | b   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    round                                          | b   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    negative sign                                  | -   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    square reciprocal                              | i8  i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    sqrt rsqrt exp log sin tanh erf logsumexp      | f16 f16 f32 f64 f64 f16 f32 f64 f64 f16 bf  f32 f64
    ~                                              | b   i8  i16 i32 i64 u8  u16 u32 u64 -   -   -   -
    isnan isinf isfinite logical_not               | b   b   b   b   b   b   b   b   b   b   b   b   b
    sum prod nansum                                | i64 i64 i64 i64 i64 u64 u64 u64 u64 f16 bf  f32 f64
    mean var std median nanmean nanstd nanmedian   | f64 f64 f64 f64 f64 f64 f64 f64 f64 f16 bf  f32 f64
    argmin argmax count_nonzero                    | i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64
  UNARY
    names.each { |name| it("types #{name}") { expect(result_dtypes(&name)).to eq(row) } }
  end
  %i[all any].each do |name|
    it("types #{name}") { expect(result_dtypes { _1.public_send(name, axis: nil) }).to all(be(:bool)) }
  end

  it "promotes three dtypes alike in any order" do
    { %i[int16 uint16 float32] => :float32, %i[int8 uint8 float16] => :float16 }.each do |dtypes, common|
      dtypes.map { Belay.ones(1, dtype: _1) }.permutation do |arrays|
        expect([Belay.concatenate(arrays), Belay.stack(arrays), Belay.clip(*arrays)].map(&:dtype)).to all(be(common))
      end
    end
  end

  gives([5.0], :float16) { array([-3], :int8).hypot(array([4], :uint8)) }
  gives([0.0], :float32) { array([0], :uint16).atan2(array([4], :int16)) }

  weak = table(<<~WEAK)
    bool    | b   i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    integer | i64 i8  i16 i32 i64 u8  u16 u32 u64 f16 bf  f32 f64
    float   | f64 f64 f64 f64 f64 f64 f64 f64 f64 f16 bf  f32 f64
  WEAK
  { bool: [true, [true]], integer: [2, [2, true]], float: [0.5, 1/2r, [1, 0.5]] }.each do |kind, operands|
    operands.each do |operand|
      it "treats #{operand.inspect} as weak on either side" do
        expect(result_dtypes { |a| a.multiply(operand) }).to eq(weak[[kind]])
        expect(result_dtypes { |a| Belay.multiply(operand, a) }).to eq(weak[[kind]])
      end
    end
  end

  describe "Ruby numbers" do
    gives([0.1], :float64) { doubles(1) * 0.1 }
    gives([0.1], :float64) { 0.1 * array([1]) }
    gives([0.1, 0.2], :float64) { doubles(0) + [0.1, 0.2] }
    gives([0.1, 0.2], :float64) { doubles(0, 0).tap { _1[:rest] = [0.1, 0.2] } }
    gives([0.1, 0.0], :float64) { Belay.where(array([true, false]), 0.1, doubles(0)) }
    gives([true]) { array([0.1], :float32).eq(0.1) }
    gives([(2**53) + 1]) { array([0]) + ((2**53) + 1) }
    gives([(2**62) + 1, 0]) { array([0, 0]).tap { _1[:rest] = [(2**62) + 1, 0.5] } }
    gives([2.0**100], :float32) { array([0.0], :float32) + (2**100) }
    gives([inf], :float64) { array([10**400], :float64) }
    gives([(2.0**60) + (2**37)]) { array([(2**60) + (2**36) + 1], :float32) }
    gives([1.0009765625], :float16) { array([1 + (2.0**-11) + (2.0**-40)], :float16) }
    gives([0.25], :float64) { array([100], :int8) / 400 }
    gives([-128], :int8) { array([127], :int8) + 1 }
    gives([255], :uint8) { array([0], :uint8) - 1 }
    refuses(RangeError, /300.*uint8/) { array([1], :uint8) + 300 }
    refuses(RangeError, /-1.*uint8/) { -1 * array([1], :uint8) }
    refuses(RangeError, /128.*int8/) { array([1, 2], :int8) + [1, 128] }
    refuses(RangeError, /256.*uint8/) { array([1], :uint8).pad(0, value: 256) }
    refuses(RangeError, /int64/) { Belay.array([2**63]) }
    refuses(RangeError, /NaN/) { array([nan], :int32) }
    refuses(RangeError, /Infinity/) { Belay.full(1, inf, dtype: :int32) }

    ApiHelper::INTEGER_RANGES.each do |dtype, range|
      it "holds exactly #{range} in #{dtype}" do
        a = array(range.minmax, dtype)
        [range.min - 1, range.max + 1].each do |beyond|
          expect { array([beyond], dtype) }.to raise_error(RangeError, /#{beyond}/)
          expect { a[0] = beyond }.to raise_error(RangeError)
          expect { a.fill!(beyond) }.to raise_error(RangeError)
        end
        expect([a.to_a, [a[0], a[1]]]).to all(eql(range.minmax))
      end
    end
  end

  describe "casts" do
    gives([0, 255, 44], :uint8) { array([256, -1, 300]).astype(:uint8) }
    gives([-1], :int64) { array([(2**64) - 1], :uint64).astype(:int64) }
    gives([(2**64) - 1], :uint64) { array([-1], :int8).astype(:uint64) }
    gives([false, false, true, true], :bool) { array([0.0, -0.0, 1e-30, nan], :float32).astype(:bool) }
    gives([true], :bool) { array([256]).astype(:bool) }
    gives([2048.0, 2052.0, 65_504.0, inf]) { array([2049, 2051, 65_519, 65_520]).astype(:float16) }
    gives([256.0, 260.0, nan, -inf]) { array([257, 259, nan, -inf], :float32).astype(:bfloat16) }
    gives([2.0**-24, 0.0, -0.0]) { doubles(2.0**-24, 2.0**-25, -1e-30).astype(:float16) }
    gives([1.0009765625]) { doubles(1 + (2.0**-11) + (2.0**-40)).astype(:float16) }
    gives([44, 127], :int8) { array([0, 0], :int8).tap { _1[:rest] = array([300, 127]) } }
    gives([127, 0], :int8) { array([0, 0], :int8).tap { _1[:rest] = array([300, nan], :float32) } }

    ApiHelper::INTEGER_RANGES.each do |dtype, range|
      it "truncates and saturates floats to #{dtype}" do
        expected = [1, [-1, range.min].max, 0, range.max, range.min, range.max, range.min] * 9
        floats = ApiHelper::FLOATS.map { |float| array([1.9, -1.9, nan, inf, -inf, 1e30, -1e30] * 9, float) }
        expect(floats.map { _1.astype(dtype) }).to all(hold(expected, dtype))
      end
    end

    it "casts between every two dtypes" do
      ApiHelper::DTYPES.product(ApiHelper::DTYPES) do |from, to|
        values = from == :bool ? [0, 1, 1] : [0, 1, 100]
        expect(array(values, from).astype(to)).to hold(array(values, to).to_a, to)
      end
    end

    it "casts out: and in-place results only within a kind or up to a wider kind", :unchecked do
      kinds = [/bool/, /\Auint/, /\Aint/, /float/]
      ApiHelper::DTYPES.product(ApiHelper::DTYPES) do |from, to|
        ones = Belay.ones(2, dtype: from)
        out = Belay.zeros(2, dtype: to)
        allowed = kinds.index { _1.match?(from) } <= kinds.index { _1.match?(to) }
        expect { ones.multiply(ones, out:) }.to raise_error(Belay::DTypeError, /#{from}.*#{to}/) unless allowed
        ones.multiply(ones, out:) if allowed
        expect(out.astype(:int8)).to hold(allowed ? [1, 1] : [0, 0])
      end
    end
  end
end
