# frozen_string_literal: true

require_relative "mxnet_helper"

RSpec.describe "The MXNet layer under Belay's default_float", :mxnet do
  def made = { **created, **drawn, **computed }

  def created
    {
      array: nd.array([0.1]), integers: nd.array([1]), range: nd.array(1..2), converted: MXNet::NDArray([0.1]),
      zeros: nd.zeros([2]), ones: nd.ones([2]), empty: nd.empty([2]), full: nd.full([2], 0.1),
      filled: nd.full([2], [0.1, 0.2]), arange: nd.arange(0, 0.3, step: 0.1),
      one_hot: nd.one_hot(nd.array([1], dtype: :int32), depth: 2, on_value: 0.1)
    }
  end

  def computed(ones = nd.ones([2]))
    { argsort: ones.argsort, scaled: 0.1 * ones, modulo: 1.3 % ones, gradient: ones.tap(&:attach_grad).grad }
  end

  def drawn
    {
      uniform: nd::Random.uniform(shape: [2]), normal: nd::Random.normal(shape: [2]),
      exponential: nd::Random.exponential(shape: [2]), sampled: nd::Random.normal(nd.zeros([2]), nd.ones([2]))
    }
  end

  def seeded_values
    MXNet::Random.seed(1)
    made.transform_values(&:to_a)
  end

  %i[float64 float32 bfloat16 float16].each do |dtype|
    context "when it is #{dtype}", default_float: dtype do
      it "makes float32" do
        expect(made.transform_values(&:dtype)).to eq(made.transform_values { :float32 })
      end

      it "gives the values of float32" do
        expect(seeded_values).to eq(EngineIsolation.with_default_float(:float32) { seeded_values })
        expect(nd.array([0.1]).to_a).to eq([0.10000000149011612])
      end

      it "writes Ruby's numbers whole into float64" do
        target = nd.zeros([2], dtype: :float64)
        target[0..] = [0.1, 1_700_000_000.5]
        expect(target.to_a).to eq([0.1, 1_700_000_000.5])
      end

      it "writes Numo's objects whole into float64", :unchecked do
        expect(output_of(<<~RUBY)).to eq(["[0.1, 1700000000.5]"])
          require "belay/mxnet"
          require #{File.expand_path("../files/numo_stand_in", __dir__).inspect}
          target = MXNet::NDArray.zeros([2], dtype: :float64)
          target[0..] = Numo::RObject[0.1, 1_700_000_000.5]
          p target.to_a
        RUBY
      end
    end
  end
end
