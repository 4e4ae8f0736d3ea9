# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Belay::Random" do
  include ApiHelper

  let(:random) { Belay::Random.new(42) }

  def draws(source, size = 50)
    [source.uniform(size, dtype: :float32), source.normal(size, dtype: :float32),
     source.integers(size, low: 0, high: 1000), source.permutation(size)].map(&:to_binary)
  end

  answers([[2, 3], :float64]) { random.uniform([2, 3]).then { [_1.shape, _1.dtype] } }
  answers([[], :float64]) { random.normal([]).then { [_1.shape, _1.dtype] } }
  answers([[0], :int64]) { random.integers(0, low: 0, high: 2).then { [_1.shape, _1.dtype] } }
  gives([], :int64) { random.permutation(0) }
  gives([3.0, 3.0]) { random.normal(2, mean: 3, std: 0) }
  refuses(ArgumentError, /std/) { random.normal(2, std: -1) }
  refuses(ArgumentError, /low.*high|high.*low/) { random.integers(2, low: 5, high: 5) }
  refuses(ArgumentError) { random.permutation(-1) }
  refuses(ArgumentError, /sigma/) { random.normal(2, sigma: 1) }
  refuses(RangeError, /uint8/) { random.integers(2, low: 0, high: 257, dtype: :uint8) }
  refuses(RangeError, /int8/) { random.permutation(200, dtype: :int8) }
  refuses(Belay::DTypeError, /int32/) { random.normal(2, dtype: :int32) }
  refuses(TypeError) { Belay::Random.new("seed") }

  describe "streams" do
    it "repeats for a seed, and differs between seeds and between calls" do
      first = draws(random)
      expect(draws(Belay::Random.new(42))).to eq(first)
      expect([first, draws(random), draws(Belay::Random.new(43))].flatten.uniq.size).to eq(12)
    end

    it "reseeds the shared generator and an instance" do
      [Belay::Random, random].each do |source|
        source.seed(7)
        expect(draws(source)).to eq(draws(Belay::Random.new(7)))
      end
    end

    it "continues from the same place after Marshal or dup" do
      draws(random)
      copies = [Marshal.load(Marshal.dump(random)), random.dup]
      expect(copies.map { draws(_1) }).to all(eq(draws(random)))
    end

    it "is not advanced by a refused call", :unchecked do
      expect { random.normal([-1]) }.to raise_error(ArgumentError)
      expect { random.normal(5, dtype: :bool) }.to raise_error(Belay::DTypeError)
      expect(draws(random)).to eq(draws(Belay::Random.new(42)))
    end

    it "gives the same bits in either engine and at any thread count" do
      results = ApiHelper::ENGINES.product([1, 3]).map do |engine, threads|
        Belay.configure do |config|
          config.engine = engine
          config.threads = threads
        end
        draws(Belay::Random.new(1), 200_001)
      end
      expect(results.uniq.size).to eq(1)
    end
  end

  describe "distributions" do
    ApiHelper::FLOATS.each do |dtype|
      it "draws #{dtype} from low up to, but not including, high" do
        sample = random.uniform(100_000, low: -2, high: 6, dtype:)
        expect([sample.dtype, sample.min.item, sample.max.item]).to match([dtype, (-2..-1.9), (5.9...6)])
        expect(sample.mean(dtype: :float64).item).to be_within(0.05).of(2)
        expect(random.uniform(100_000, dtype:).max.item).to be < 1
      end

      it "draws normal #{dtype}" do
        scores = (random.normal(100_000, mean: 3, std: 2, dtype:).astype(:float64) - 3) / 2
        moments = [scores, scores**2, (scores**4) / 3, scores[1..] * scores[...-1]].map { _1.mean.item }
        expect(moments).to match([0, 1, 1, 0].map { be_within(0.04).of(_1) })
      end
    end

    it "draws each integer below high equally often" do
      tally = random.integers(60_000, low: -2, high: 4).to_a.tally
      expect(tally).to match((-2..3).to_h { [_1, be_within(400).of(10_000)] })
    end

    ApiHelper::INTEGER_RANGES.each do |dtype, range|
      it "spans all of #{dtype}" do
        sample = random.integers(10_000, low: range.min, high: range.max + 1, dtype:)
        expect([sample.dtype, sample.min.item, sample.max.item])
          .to match([dtype, *range.minmax.map { be_within(range.size / 100).of(_1) }])
      end
    end

    it "permutes, with each order equally likely" do
      expect(random.permutation(1000).to_a.sort).to eq([*0...1000])
      expect(Array.new(3000) { random.permutation(3).to_a }.tally.values).to match([be_within(90).of(500)] * 6)
    end
  end
end
