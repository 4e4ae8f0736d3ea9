# frozen_string_literal: true

require "belay/rspec"
require_relative "matchers_helper"

RSpec.describe "be_close_to" do
  include MatchersHelper

  let(:a) { Belay.array([[1.0, 2], [3, 4000]]) }

  it "has the tolerances of allclose?" do
    accepts(a, be_close_to(a * (1 + 9e-6)))
    rejects(a, be_close_to(a * (1 + 2e-5)))
    accepts(Belay.zeros(2), be_close_to(9e-9))
    rejects(Belay.zeros(2), be_close_to(2e-8))
    accepts(a, be_close_to(a + 0.5, atol: 0.6))
    rejects(a, be_close_to(a + 1e-7, rtol: 0))
  end

  it "measures complex numbers by their distance" do
    accepts(a[0] * 1i, be_close_to([1i, 1e-6 + 2i]))
    rejects(a[0] * 1i, be_close_to([1i, -2i]))
    rejects(a[0], be_close_to([1, 2 + 1i]))
  end

  it "takes an atol alone for the whole tolerance, and no empty array for a number" do
    rejects(Belay.array([1_798_713_731.0]), be_close_to([1_798_710_000.0], atol: 0.001))
    rejects(a[a > 5000], be_close_to(7))
  end

  it "takes Arrays, numbers and MXNet's arrays on either side, and nothing else" do
    [a.to_a, MXNet::NDArray(a)].each do |other|
      accepts(a, be_close_to(other))
      accepts(other, be_close_to(a))
      rejects(other, be_close_to(a + 1))
    end
    accepts(0.1 + 0.2, be_close_to(0.3))
    accepts(Belay.array([0.1], dtype: :float16), be_close_to([0.1]))
    rejects(Belay.array([3], dtype: :uint8), be_close_to([259]))
    rejects(nil, be_close_to(0))
  end

  it "broadcasts only one number" do
    accepts(Belay.ones(2, 2), be_close_to(1))
    expect { expect(Belay.ones(2, 2)).to be_close_to([1, 1]) }.to failure(/its shape is \[2, 2\], not \[2\]/)
    rejects(Belay.ones(2), be_close_to([1]))
    rejects(1, be_close_to([1, 1]))
  end

  it "shows the element that is furthest past its tolerance" do
    expect { expect(a).to be_close_to([[1, 2.25], [3.5, 4002]], rtol: 1e-3, atol: 0) }
      .to failure(/at \[1, 0\], is 3.0 where 3.5 was expected: off by 0.5, with 0.0035 allowed/)
  end

  it "takes NaN as the worst, unless told that it is equal" do
    gaps = Belay.array([9, Float::NAN, Float::INFINITY])
    expect { expect(gaps).to be_close_to([1, Float::NAN, Float::INFINITY]) }.to failure(/at \[1\], is NaN/)
    accepts(gaps, be_close_to(gaps, equal_nan: true))
  end

  it "composes" do
    accepts({ w: a }, match(w: be_close_to(a.to_a)))
    rejects([a], include(be_close_to(1)))
  end
end
