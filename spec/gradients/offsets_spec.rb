# frozen_string_literal: true

require_relative "gradients_helper"

RSpec.describe "The gradient of a spread", :unchecked do
  include FiniteDifferences

  # Multiples of 2**-20, to which a timestamp can be added exactly.
  def noise(*shape) = (Belay::Random.new(5).uniform(shape, dtype: :float64) * (2**20)).floor / (2**20)
  def slopes(values) = gradients_of(values.dup) { |leaf| yield(leaf).then { _1 * weights(_1) } }

  # By the definition, on values that are measured from each window's first.
  def by_windows(values, name, width)
    slopes(values) do |leaf|
      windows = leaf.sliding_window(width)
      (windows - windows[:rest, 0..0]).public_send(name, axis: -1)
    end
  end

  {
    "rolling_var" => -> { _1.rolling_var(5)[4..] }, "rolling_std" => -> { _1.T.rolling_std(4, axis: 1)[true, 3..] },
    "layer_norm" => -> { _1.T.layer_norm }, "std" => -> { _1.std(axis: 0) }, "cov" => -> { _1.T.cov }
  }.each do |name, function|
    it "loses no digits to an offset in #{name}" do
      far, near = [1_798_713_731, 0].map { slopes(noise(23, 2) + _1, &function) }
      expect((far - near).abs.max.item).to be < 1e-13
    end
  end

  %i[var std].product([1, 2, 3, 7, 8, 23, 24]) do |name, width|
    it "is exact across a jump in rolling_#{name}(#{width})" do
      values = noise(24).tap { _1[10..].add!(2**30) }
      found = slopes(values) { _1.rolling(width).public_send(name)[width - 1..] }
      expect(found.allclose?(by_windows(values, name, width), rtol: 1e-11, atol: 1e-12)).to be(true)
    end
  end

  it "is NaN only in the windows that hold one" do
    spoilt = Array.new(13) { |at| gradients_of(noise(13).tap { _1[at] = Float::NAN }) { _1.rolling_var(3) }.isnan.to_a }
    expect(spoilt).to eq(Array.new(13) { |at| Array.new(13) { (_1 - at).abs < 3 } })
  end
end
