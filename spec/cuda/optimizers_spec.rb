# frozen_string_literal: true

require_relative "cuda_helper"
require_relative "../api/optimizer_helper"

RSpec.describe "Optimizers on a GPU", :unchecked, device: :cpu do
  include CudaHelper
  include OptimizerHelper

  def weights_on(devices, dtype = :float32)
    random = Belay::Random.new(9)
    devices.zip([5001, 3, 600]).map do |device, size|
      with_gradient(random.normal(size + 1, dtype:).to(device)[1..], random.normal(size))
    end
  end

  OptimizerHelper::VARIANTS.keys.zip(%i[float32 bfloat16 float64 float32 float16]) do |variant, dtype|
    it "gives the CPU's bits for #{variant} in #{dtype}" do
      results = %i[cpu cuda].map do |device|
        weights = weights_on([device] * 3, dtype)
        bits(optimizer_of(variant, weights).step.step.step.state) + bits(weights)
      end
      expect(results.last == results.first).to be(true)
    end
  end

  it "clips, skips and resumes a list that is spread over devices as one", :two_gpus do
    results = [%w[cpu cpu cpu], %w[cuda:0 cpu cuda:1]].map do |devices|
      optimizer = optimizer_of("Adam", weights = weights_on(devices))
      norm = Belay::Optimizer.clip_grad_norm!(weights, 1)
      state = optimizer.step(skip_nonfinite: true).state
      weights.last.grad[7] = Float::NAN
      optimizer.step(skip_nonfinite: true)
      weights.last.grad[7] = 1
      optimizer_of("Adam", weights).load_state(optimizer.state).step
      [norm.item, state["optimizer.v1.step"].item, *weights.flat_map(&:to_a)]
    end
    expect(worst_error(*results)).to be < 1e-5
  end

  context "when simulated", :simulated do
    it "splits a long list over launches, and decides on skipping with no copy and no wait" do
      reports = simulate(<<~RUBY)
        weights = Array.new(200) { Belay.ones(_1 % 50 == 0 ? 0 : 2, device: :cuda).attach_grad }
        weights.each { _1.grad.add!(1) }
        optimizer = Belay::Optimizer::SGD.new(weights, learning_rate: 0.25)
        Belay.wait_all
        mark
        holding { report optimizer.step(skip_nonfinite: true) && weights.last.ready? }
        Belay.wait_all
        report File.read(ENV.fetch("CUDA_SIM_TRACE")).split("mark").last.scan(/cuLaunchKernel|cuMemcpy/).tally
        report Belay.concatenate(weights).to_a.tally
      RUBY
      # Three tables to measure, their sum, the decision, and three tables to update.
      expect(reports).to eq([false, { "cuLaunchKernel" => 8 }, { "0.75" => 392 }])
    end

    # Only the blocks at the ends of each launch run, and a launch ends at each multiple of 2**30.
    it "changes the first, the 2**31-th and the last of 2**32 + 1 elements with Adam" do
      reports = simulate(<<~RUBY, CUDA_SIM_EDGE_BLOCKS: 1, CUDA_SIM_MEMORY: 1 << 38)
        weights = [2**32 + 1, 3].map { Belay.zeros(_1, dtype: :float32, device: :cuda).attach_grad }
        places = [0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32]
        places.zip([1, 0, -1, 3, 0, -3]) { |place, gradient| weights[0].grad[place] = gradient }
        weights.last.grad[-1] = 7
        optimizer = Belay::Optimizer::Adam.new(weights, learning_rate: 1, betas: [0.5, 0.75], eps: 1).step
        report places.map { weights[0][_1] }
        report weights.last.to_a
        report optimizer.state["optimizer.v1.exp_avg_sq.0"][-1]
      RUBY
      expect(reports).to eq([[-0.5, 0, 0.5, -0.75, 0, 0.75], [0, 0, -0.875], 2.25])
    end
  end
end
