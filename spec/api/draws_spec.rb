# frozen_string_literal: true

require_relative "api_helper"

# spec/numpy compares the distributions with SciPy's.
RSpec.describe "Random distributions" do
  include ApiHelper

  let(:random) { Belay::Random.new(5) }

  def draws(from, weights = array([0.25, 0, 0.75]), size: 4)
    [from.exponential(size), from.poisson(size, lam: 30), from.poisson(lam: weights),
     from.categorical(weights.log, size), from.choice(3, size, p: weights),
     from.choice(weights, 2, replace: false, p: weights), from.choice(size * 99, size, replace: false)]
  end

  # How many standard deviations Pearson's statistic is above its mean.
  def surprise(counts, expected)
    freedom = expected.size - 1
    (expected.sum { |value, mean| ((counts.fetch(value, 0) - mean)**2) / mean } - freedom) / Math.sqrt(2 * freedom)
  end

  it "depend only on the seed and the draws before", :unchecked do
    results = [[1, :serial], [3, :async]].map do |threads, engine|
      Belay.configure do |config|
        config.threads = threads
        config.engine = engine
      end
      Belay::Random.seed(5)
      draws(threads == 1 ? random : Belay::Random, size: 70_000)
    end
    expect(results.first).to eq(results.last)
  end

  it "count as one draw each" do
    other = Belay::Random.new(5)
    draws(random).each { other.uniform(1) }
    expect(random.state).to eq(other.state)
  end

  it "are drawn anew by each call of a compiled block" do
    other = Belay::Random.new(5)
    compiled = Belay.compile { draws(other, _1) }
    [[0.25, 0, 0.75], [0.5, 0.5, 0], [0, 0.5, 0.5]].each do |weights|
      expect(compiled.call(array(weights))).to eq(draws(random, array(weights)))
    end
  end

  it "do not wait for their parameters" do
    results = Latch.hold { |latched| draws(random, latched[0].to(array(0).device) * [0.5, 0, 0.5]) }
    expect(results[2..4].map { _1.wait.dtype }).to all(be(:int64))
  end

  it "refuse bad numbers at the call, and do not move the generator", :unchecked do
    before = random.state
    { -> { random.exponential(2, scale: -1) } => /scale/, -> { random.poisson(2, lam: [1, Float::NAN]) } => /lam/,
      -> { random.poisson(lam: 1e19) } => /lam/, -> { random.choice(2, p: [0.5, 0.6]) } => /add up to 1/,
      -> { random.choice(2, p: [1.5, -0.5]) } => /negative/, -> { random.choice(0) } => /1 from 0/,
      -> { random.choice(2, 3, replace: false) } => /3 from 2/ }.each do |call, message|
      expect(&call).to raise_error(ArgumentError, message)
    end
    expect { random.categorical(Belay.zeros(2, 3), [3]) }.to raise_error(Belay::ShapeError)
    expect { random.choice(grid.mean) }.to raise_error(TypeError, /0-d/)
    expect { random.exponential(2, dtype: :int8) }.to raise_error(Belay::DTypeError)
    expect(random.state).to eq(before)
  end

  describe "fail their result at bad values in an NDArray" do
    refuses(ArgumentError, /scale/) { random.exponential(scale: array([1, -1])).to_a }
    refuses(ArgumentError, /lam/) { random.poisson(lam: array([Float::INFINITY])).to_a }
    refuses(ArgumentError, /add up to 1/) { random.choice(2, p: array([1, 1])).to_a }
    refuses(ArgumentError, /fewer than 2/) { random.choice(2, 2, replace: false, p: array([1, 0])).to_a }
    refuses(ArgumentError, /logits/) { random.categorical(array([[0, 1], [0, Float::NAN]])).to_a }
    refuses(ArgumentError, /logits/) { random.categorical(array([-Float::INFINITY])).to_a }
  end

  describe "have the shapes" do
    answers([[], [2]]) { [random.poisson, random.poisson(lam: [1, 2])].map(&:shape) }
    answers([3, 2]) { random.poisson([3, 2], lam: [1, 2]).shape }
    answers([[], [3]]) { [random.choice(9), random.choice(grid)].map(&:shape) }
    answers([2, 4, 5]) { random.choice(grid, [4, 5], axis: 1).shape }
    answers([[], [], []]) { [random.choice(0, 0), random.choice(9, 0, replace: false), random.poisson(0)].map(&:to_a) }
    gives([0, 0], :int64) { random.poisson(2, lam: 0) }
    gives([0.0], :float32) { random.exponential(scale: array([0], :float32)) }
    answers(true) { random.exponential(99, scale: 60_000, dtype: :float16).isfinite.all }
  end

  it "take memory for their result and their input, not for the product", :unchecked do
    Belay.configure { _1.memory_limit = Belay.stats.fetch(:live_bytes) + (16 << 20) }
    picks = [random.categorical(Belay.zeros(2, 20_000), [20_000, 2]), random.choice(2**62, 20_000, replace: false)]
    expect(picks.map { _1.to_a.uniq.size }).to all(be > 19_990)
  end

  [0.3, 9.99, 10, 47.5].each do |lam|
    it "give each count its probability at a mean of #{lam}", :unchecked do
      counts = random.poisson(300_000, lam:).to_a.tally
      expected = (0..99).to_h { [_1, 300_000 * Math.exp((_1 * Math.log(lam)) - lam - Math.lgamma(_1 + 1).first)] }
      expect(surprise(counts, expected.select { |_, mean| mean > 5 })).to be < 4
    end
  end

  it "give every count at a mean where floats are 1,024 apart", :unchecked do
    counts = (random.poisson(20_000, lam: 9e18) % 16).to_a.tally
    expect(surprise(counts, (0...16).to_h { [_1, 1250.0] })).to be < 4
  end

  it "choose without replacement as if one by one", :unchecked, device: :cpu do
    p = [0.6, 0.3, 0.1]
    counts = Array.new(1500) { random.choice(3, 2, replace: false, p:).to_a }.tally
    expected = [0, 1, 2].permutation(2).to_h { |a, b| [[a, b], 1500 * p[a] * p[b] / (1 - p[a])] }
    expect(surprise(counts, expected)).to be < 4
  end

  it "choose a few of many evenly, and none twice", :unchecked, device: :cpu do
    picks = Array.new(400) { random.choice(80, 10, replace: false).to_a }
    expect(picks.map { _1.uniq.size }).to all(be(10))
    expect(surprise(picks.flatten.tally, (0...80).to_h { [_1, 50.0] })).to be < 4
  end

  it "give exponential the gradient of its scale" do
    scale = doubles(2, 4).tap(&:attach_grad)
    result = Belay.record { random.exponential(scale:) }
    result.backward
    expect(scale.grad).to eq(result / scale)
  end
end
