# frozen_string_literal: true

# The values of random draws are not NumPy's, so each call gives the share of many draws that are at most each of some
# bounds, and SciPy says what that share should be.
module Differential
  # The generators' shared steps.
  class Dice
    DRAWS = 30_000

    # The block gives DRAWS rows.
    def shares(bounds, *arguments, **options)
      random = Belay::Random.new(int(0..(2**32)))
      call(DRAWS, bounds, *arguments, **options) do |_, _, *given, **keywords|
        draws = yield(random, *given, **keywords)
        Belay.stack(bounds.map { draws.le(_1).mean(axis: 0) })
      end
    end

    def probabilities(count)
      weights = Array.new(count) { _1 > 1 && chance(0.2) ? 0.0 : real(0.01..1.0)**3 }
      shuffle(weights.map { _1 / (mistake? ? 1 : weights.sum) })
    end
  end

  generator("exponential") do
    scale = mistake? ? -1 : 10**real(-3.0..3.0)
    shares([0.001, 0.1, 0.5, 1, 2, 5, 8].map { _1 * scale }, scale:, **some(dtype: :float32)) do |random, **options|
      random.exponential(Dice::DRAWS, **options)
    end
  end

  generator("poisson") do
    lam = mistake? ? -1 : pick(real(0.0..10.0), real(9.0..30.0), 10**real(-4.0..4.0), 10**real(4.0..18.0))
    bounds = [-3, -2, -1, 0, 1, 2, 3].map { (lam + (_1 * Math.sqrt(lam.abs))).floor }
    shares(bounds, lam:) { |random, **options| random.poisson(Dice::DRAWS, **options) }
  end

  generator("categorical") do
    shape = [int(1..6), *([2] if chance(0.5))]
    logits = array(shape, float_dtype) { |at, *| at > 0 && chance(0.2) ? -Float::INFINITY : real(97.0..103.0) }
    shares([*0...shape.first], logits) do |random, given|
      random.categorical(given, [Dice::DRAWS, *shape.drop(1)], axis: 0)
    end
  end

  generator("choice") do
    count = int(1..6)
    shares([*0...count], count, **some(p: probabilities(count))) do |random, *given, **options|
      random.choice(*given, Dice::DRAWS, **options)
    end
  end
end
