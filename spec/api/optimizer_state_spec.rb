# frozen_string_literal: true

require_relative "optimizer_helper"

RSpec.describe "An optimizer's state" do
  include ApiHelper
  include OptimizerHelper

  def model = { weight: parameter([[1, 2], [3, 4]], [[1, -2], [0, 0.5]]), bias: parameter([1], 3, :bfloat16) }

  let(:weights) { model }
  let(:optimizer) { optimizer_of("AdamW", weights).step }

  it "names each moment by its parameter, in float32 for 16 bits" do
    expect(optimizer.state.transform_values { [_1.dtype, _1.shape] }).to eq(
      "optimizer.v1.step" => [:int64, []], "optimizer.v1.learning_rate" => [:float64, []],
      "optimizer.v1.exp_avg.weight" => [:float32, [2, 2]], "optimizer.v1.exp_avg_sq.weight" => [:float32, [2, 2]],
      "optimizer.v1.exp_avg.bias" => [:float32, [1]], "optimizer.v1.exp_avg_sq.bias" => [:float32, [1]]
    )
  end

  it "is a snapshot both ways" do
    state = optimizer.state
    before = bits(state)
    optimizer.step.load_state(state).step
    expect(bits(state)).to eq(before)
    optimizer.load_state(state)
    state.each_value { _1.fill!(7) }
    expect(bits(optimizer.state)).to eq(before)
  end

  OptimizerHelper::VARIANTS.keys.zip(%w[safetensors npz params].cycle) do |variant, extension|
    it "resumes #{variant} from a .#{extension} file, learning rate and all" do
      unbroken, resumed = Array.new(2) { model.slice(:weight) }
      first = optimizer_of(variant, unbroken).step.step.tap { _1.learning_rate = 0.03 }
      Dir.mktmpdir do |dir|
        saved = Belay.load(Belay.save("#{dir}/state.#{extension}", { **unbroken, **first.state }))
        resumed[:weight][:rest] = saved["weight"]
        optimizer_of(variant, resumed).load_state(saved).step
      end
      first.step
      expect(bits(resumed)).to eq(bits(unbroken))
    end
  end

  it "is not shared with a dup or a clone" do
    before = bits(optimizer.state)
    copies = [optimizer.dup, optimizer.clone]
    optimizer.step
    expect(copies.map { bits(_1.state) }).to all(eq(before))
  end

  it "does not change once the optimizer is frozen" do
    expect { optimizer.freeze.step }.to raise_error(FrozenError, /frozen Belay::Optimizer::AdamW/)
    expect(optimizer.state["optimizer.v1.step"]).to hold(1)
  end

  it "goes through Marshal" do
    resumed = optimizer_of("AdamW", model).load_state(Marshal.load(Marshal.dump(optimizer.state)))
    expect(bits(resumed.state)).to eq(bits(optimizer.state))
  end

  it "is read from a stored file of version 1" do
    stored = Belay.load(File.expand_path("../fixtures/training/adamw_v1.safetensors", __dir__))
    expect(bits(optimizer_of("AdamW", model).load_state(stored).state)).to eq(bits(optimizer.state))
  end

  { momentum: [:SGD, { momentum: 0.9 }], adam: [:Adam, {}], adamw: [:AdamW, {}] }.each do |name, (kind, options)|
    it "resumes #{kind} in float64 from a stored run in float32" do
      stored = Belay.load(File.expand_path("../fixtures/training/#{name}_float32_v1.safetensors", __dir__))
      weights = Belay.zeros(2, 2).attach_grad.tap { _1[:rest] = stored["weights"] }
      resumed = Belay::Optimizer.const_get(kind).new({ weights: }, learning_rate: 1, **options).load_state(stored)
      moments = resumed.state.select { |key, _| key.end_with?(".weights") }
      expect(moments.map { |key, moment| [stored[key].dtype, moment.dtype, stored[key].to_a == moment.to_a] }.uniq)
        .to eq([[:float32, :float64, true]])
      2.times { Belay.record { weights.sin.sum }.backward || resumed.step }
      expect(worst_error(weights.to_a, stored["later"].to_a)).to be < 1e-6
    end
  end

  it "can have Symbols for keys" do
    expect(optimizer_of("Adam", model).load_state(optimizer.state.transform_keys(&:to_sym)).state["optimizer.v1.step"])
      .to hold(1)
  end

  last = "optimizer.v1.exp_avg_sq.bias"
  {
    ->(state) { state.values } => [TypeError, /must be a Hash/],
    ->(state) { state.except(last) } => [ArgumentError, /lacks #{last};/],
    ->(state) { { **state, "optimizer.v1.exp_avg.more" => state[last] } } => [ArgumentError, /unexpected .*more;/],
    ->(state) { state.transform_keys { _1.sub("v1", "v2") } } => [Belay::FormatError, /optimizer.v2.step is not in/],
    ->(state) { { **state, last => [0.0] } } => [TypeError, /#{last} must be a Belay::NDArray/],
    ->(state) { { **state, last => Belay.zeros([]) } } => [Belay::ShapeError, /must have shape \[1\], not \[\]/],
    ->(state) { { **state, last => state[last].astype(:float16) } } => [Belay::DTypeError, /float32, not float16/],
    ->(state) { { **state, last => state[last].astype(:float64) } } => [Belay::DTypeError, /float32, not float64/],
    ->(state) { { **state, "optimizer.v1.step" => Belay.array(-1, device: :cpu) } } => [ArgumentError, /step must be/],
    ->(state) { state.tap { state["optimizer.v1.learning_rate"].fill!(-1) } } => [ArgumentError, /learning_rate must/]
  }.each do |spoil, error|
    it "is refused whole with #{error.join(" ")}", :unchecked do
      other = optimizer_of("Adam", model, learning_rate: 7).step.step.state
      before = bits(optimizer.state)
      expect { optimizer.load_state(spoil.call(other)) }.to raise_error(*error)
      expect(bits(optimizer.state)).to eq(before)
    end
  end

  it "is refused if it is known to have failed" do
    failed = Belay.ones(1, dtype: :float32)[array([7])]
    expect { failed.wait }.to raise_error(IndexError)
    expect { optimizer.load_state({ **optimizer.state, last => failed }) }.to raise_error(IndexError)
    expect(optimizer.state[last]).to hold(ApiHelper::About.new([0.9]))
  end
end
