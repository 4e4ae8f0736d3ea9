# frozen_string_literal: true

require_relative "optimizer_helper"

RSpec.describe Belay::Optimizer do
  include ApiHelper
  include OptimizerHelper

  nan = Float::NAN
  inf = Float::INFINITY

  def sgd(params, learning_rate: 0.5, **more) = Belay::Optimizer::SGD.new(params, learning_rate:, **more)
  def adam(params, **more) = Belay::Optimizer::Adam.new(params, **more)
  def clip(params, max) = Belay::Optimizer.clip_grad_norm!(params, max)
  def pair(dtype = :float32) = parameter([1, 2], [2, -4], dtype)

  describe "a step" do
    values = Array.new(21) { (_1 - 9) / 8.0 }
    gradients = Array.new(3) { |step| Array.new(21) { (((_1 * 7) + (step * 5)) % 13 / 4.0) - 1.5 } }

    OptimizerHelper::VARIANTS.keys.product([[:float32, 1e-6], [:float64, 1e-14]]) do |variant, (dtype, tolerance)|
      it "of #{variant} follows the rule in #{dtype}" do
        optimizer = optimizer_of(variant, [weight = parameter(values, 0, dtype)])
        gradients.each do |gradient|
          weight.grad[:rest] = gradient
          optimizer.step
        end
        expect(worst_error(weight.to_a, plain(variant, values, *gradients))).to be < tolerance
        expect(weight.grad.to_a).to eq(gradients.last)
      end
    end

    ["SGD with momentum", "AdamW"].product(%i[float16 bfloat16]) do |variant, dtype|
      it "of #{variant} computes #{dtype} in float32, and rounds once" do
        half, single = [dtype, :float32].map { parameter(values, gradients.first, _1) }
        states = [half, single].map { optimizer_of(variant, [_1]).step.state }
        expect(half).to hold(single.astype(dtype).to_a, dtype)
        expect(bits(states.first)).to eq(bits(states.last))
      end
    end

    it "has PyTorch's defaults" do
      { Adam: 0, AdamW: 0.01 }.each do |kind, weight_decay|
        results = [{}, { learning_rate: 1e-3, betas: [0.9, 0.999], eps: 1e-8, weight_decay: }].map do |options|
          optimizer = described_class.const_get(kind).new(weight = pair(:float64), **options).step
          bits([weight, *optimizer.state.values])
        end
        expect(results.first).to eq(results.last)
      end
    end

    in_each_engine do
      gives([0.0, 4.0]) { pair.tap { sgd([_1]).step } }
      gives([0.0, 4.0]) { pair.tap { sgd({ weight: _1, tied: _1 }).step } }
      gives(2.0, shape: []) { parameter(3, 2).tap { sgd(_1).step } }
      gives([inf, 1.0]) { parameter([inf, 2], 2).tap { sgd([_1]).step } }
      gives([0.0, 4.0]) { pair.tap { |weight| Belay.record { sgd([weight]).step } } }
    end

    it "updates strided views and unaligned ones, and nothing between them" do
      base = Belay.zeros(4, 6)
      views = [base[0, 1..], base[1.., (0..).step(2)].T, base[1.., 1].flip]
      sgd(views.map { with_gradient(_1, Belay.arange(1, _1.size + 1).reshape(_1.shape)) }, learning_rate: 1).step
      expect((-base).astype(:int64).to_a)
        .to eq([[0, 1, 2, 3, 4, 5], [1, 3, 4, 0, 7, 0], [2, 2, 5, 0, 8, 0], [3, 1, 6, 0, 9, 0]])
    end

    it "takes a list of mixed dtypes" do
      weights = %i[float32 bfloat16 float64 float32].map { pair(_1) }
      sgd(weights, momentum: 0.5).step.step
      expect(weights).to all(hold([-1.5, 7.0]))
    end

    it "uses the learning rate and the gradients as they were at the call" do
      weight = pair
      weight.grad.multiply!(slow_true)
      optimizer = sgd([weight]).step
      optimizer.learning_rate = 100
      weight.grad.fill!(1)
      between = weight.dup
      optimizer.step
      expect([between, weight]).to match([hold([0.0, 4.0]), hold([-100.0, -96.0])])
    end

    it "leaves the old values to lazy arrays, and to a save" do
      weight = with_gradient(Belay.ones(100_000), 2)
      (tripled = weight * 3).sum
      Dir.mktmpdir do |dir|
        saving = Belay.save_async("#{dir}/weight.npy", weight)
        sgd([weight]).step
        expect([tripled, Belay.load(saving.value), weight].map { _1.max.item }).to eq([3, 1, 0])
      end
    end
  end

  describe "a list" do
    # Lengths about a vector, a GPU's tile and a CPU's chunk.
    { 1 => [70_001], 37 => [0, 1, 4097, 15, 0, 0, 16, 4096, 17, 33, 4095], 1000 => [3, 0, 1, 18, 0, 7, 2] }
      .each do |count, lengths|
      it "of #{count} is measured, clipped and updated" do
        random = Belay::Random.new(count)
        sizes = lengths.cycle.first(count)
        values, gradients = Array.new(2) { random.normal(sizes.sum, dtype: :float32) }
        ends = sizes.each_with_object([]) { |size, so_far| so_far << (so_far.last.to_i + size) }[...-1]
        weights = values.split(ends).zip(gradients.split(ends)).map { |part, slope| with_gradient(part.dup, slope) }
        norm = Math.sqrt(gradients.to_a.sum { _1**2 })
        expect(clip(weights, norm / 2).item).to be_within(1e-6 * norm).of(norm)
        optimizer_of("Adam", weights).step.step(skip_nonfinite: true)
        halves = gradients.to_a.map { _1 / 2 }
        expect(worst_error(joined(weights), plain("Adam", values.to_a, halves, halves))).to be < 1e-5
      end
    end

    it "of empty tensors alone still counts its steps" do
      weights = [[0], [3, 0]].map { Belay.zeros(_1).attach_grad }
      expect(clip(weights, 1)).to hold(0.0)
      expect(adam(weights).step(skip_nonfinite: true).state["optimizer.v1.step"]).to hold(1)
    end

    it "is one operation" do
      optimizer = adam(Array.new(200) { Belay.ones(100).attach_grad })
      Belay.wait_all
      expect { optimizer.step && Belay.wait_all }.to change { Belay.stats[:completed_ops] }.by(1)
    end

    it "changes the first, the 2**31-th and the last of more than 2**31 elements", :large, device: :cpu do
      weight = Belay.ones((2**31) + 5, dtype: :bfloat16).attach_grad
      places = [0, (2**31) - 1, 2**31, -1]
      places.zip([2, 4, 6, 8]) { |place, gradient| weight.grad[place] = gradient }
      expect(clip([weight], inf).item).to be_within(1e-5).of(Math.sqrt(120))
      sgd([weight]).step(skip_nonfinite: true)
      expect([weight[places].to_a, weight.ne(1).count_nonzero.item]).to eq([[0, -1, -2, -3], 4])
    end
  end

  describe "skip_nonfinite" do
    [nan, inf, -inf].each do |value|
      it "leaves every parameter, moment and count alone if one gradient has #{value}" do
        weights = [pair, parameter([1] * 5000, 1, :float64)]
        optimizer = adam(weights).step
        before = bits(weights) + bits(optimizer.state)
        weights.last.grad[4500] = value
        optimizer.step(skip_nonfinite: true)
        expect(bits(weights) + bits(optimizer.state)).to eq(before)
      end
    end

    it "goes on as if the skipped step had never been asked for" do
      skipping, plain = Array.new(2) { pair }
      optimizer = adam([skipping])
      [nan, 2].each do |gradient|
        skipping.grad[0] = gradient
        optimizer.step(skip_nonfinite: true)
      end
      adam([plain]).step
      expect(skipping.to_binary).to eq(plain.to_binary)
    end

    gives([-5e299]) { parameter([0], 1e300, :float64).tap { sgd([_1]).step(skip_nonfinite: true) } }
    gives([nan, 1.0]) { parameter([1, 2], [nan, 2]).tap { sgd([_1]).step } }
  end

  describe "clip_grad_norm!" do
    def clipped(gradient, max, dtype = :float32) = parameter([0, 0], gradient, dtype).tap { clip([_1], max) }.grad

    in_each_engine do
      gives(5.0, :float32, shape: []) { clip({ a: parameter([1], 3), b: parameter(1, -4, :float16) }, 1) }
      gives(about([6 / 5.000001, -8 / 5.000001])) { clipped([3, -4], 2, :float64) }
    end
    gives(5.0, :float64) { clip([parameter([1], 3), parameter(1, -4, :float64)], 1) }
    gives(2.0) { clip([parameter([1], 2)] * 2, 9) }
    gives(0.0, :float32) { clip([], 1) }
    gives([3.0, -4.0]) { clipped([3, -4], 5.1) }
    gives([0.0, -0.0]) { clipped([3, -4], 0) }
    gives(about([0.6, 0.8])) { clipped([3e30, 4e30], 1) }
    gives(about([0.6, 0.8])) { clipped([45_000, 60_000], 1, :float16) }
    gives([nan, nan]) { clipped([nan, 1], 1) }
    gives([nan, 0.0]) { clipped([inf, 1], 1) }
    gives([0.0, -0.0]) { pair.tap { |weight| Belay.record { clip([weight], 0) } }.grad }
    refuses(ArgumentError, /at least 0/) { clip([pair], -1) }
    refuses(ArgumentError, /at least 0/) { clip([pair], nan) }
    refuses(TypeError, /must be a number/) { clip([pair], nil) }
    refuses(Belay::GradientError, /parameter 1 has no gradient/) { clip([pair, Belay.ones(2)], 1) }
  end

  describe "a failed gradient" do
    let(:weights) { [pair, pair] }

    before { weights.last.grad[:rest] = Belay.ones(2)[array([0, 7])] }

    in_each_engine do
      { "alone" => -> { [] }, "beside another dtype" => -> { [array([1, 2], :float16).attach_grad] } }
        .to_a.product([true, false]) do |(company, others), skip_nonfinite|
        it "changes no parameter and no state, #{company}, with skip_nonfinite: #{skip_nonfinite}", :unchecked do
          params = weights + instance_exec(&others).each { _1.grad.fill!(1) }
          optimizer = adam(params)
          state = optimizer.state
          optimizer.step(skip_nonfinite:)
          expect { weights.first.wait }.to raise_error(IndexError, /index 7 .* queued at #{__FILE__}/)
          expect([optimizer.state, params]).to match([state, all(hold([1.0, 2.0]))])
          weights.each { _1.grad.fill!(1) }
          optimizer.step
          expect(weights).to all(hold(ApiHelper::About.new([0.999, 1.999])))
        end
      end
    end

    it "fails the norm and the other gradients when they are clipped" do
      [clip(weights, 1), weights.first.grad].each { |failed| expect { failed.wait }.to raise_error(IndexError) }
      expect(weights).to all(hold([1.0, 2.0]))
    end
  end

  describe "refusing" do
    refuses(ArgumentError, /at least one parameter/) { adam([]) }
    refuses(TypeError, /must be an Array or a Hash/) { adam(nil) }
    refuses(TypeError, /parameter bias must be a Belay::NDArray, not Array/) { adam({ bias: [1.0] }) }
    refuses(Belay::DTypeError, /parameter 1 must be of a float dtype, not int64/) { adam([pair, grid]) }
    refuses(FrozenError, /parameter w is frozen/) { adam({ w: pair.freeze }) }
    refuses(FrozenError) { pair.then { |weight| adam([weight]).tap { weight.freeze }.step } }
    refuses(ArgumentError, /two parameters are named a/) { adam({ a: pair, "a" => pair }) }
    refuses(ArgumentError, /parameters 1 and 2 share elements/) { Belay.eye(3).then { adam([pair, _1[0], _1.T[2]]) } }
    refuses(ArgumentError, /learning_rate must be at least 0 and finite, not -1/) { sgd(pair, learning_rate: -1) }
    refuses(ArgumentError, /learning_rate must be/) { adam(pair).learning_rate = nan }
    refuses(TypeError, /learning_rate must be a number, not String/) { sgd(pair, learning_rate: "0.1") }
    refuses(ArgumentError, /momentum must be/) { sgd(pair, momentum: inf) }
    refuses(ArgumentError, /weight_decay must be/) { sgd(pair, weight_decay: -0.1) }
    refuses(ArgumentError, /nesterov needs a momentum/) { sgd(pair, nesterov: true) }
    refuses(TypeError, /parameter 0 .*not BasicObject/) { sgd([BasicObject.new]) }
    refuses(TypeError, /nesterov must be true or false/) { sgd(pair, momentum: 0.9, nesterov: 1) }
    refuses(ArgumentError, /betas\[1\] must be at least 0 and below 1, not 1/) { adam(pair, betas: [0.9, 1]) }
    refuses(ArgumentError, /betas must be two numbers/) { adam(pair, betas: [0.9]) }
    refuses(TypeError, /betas must be an Array/) { adam(pair, betas: 0.9) }
    refuses(ArgumentError, /eps must be/) { adam(pair, eps: -1e-8) }
    refuses(TypeError, /skip_nonfinite must be true or false/) { adam(pair).step(skip_nonfinite: 1) }

    it "changes nothing while a parameter has no gradient" do
      optimizer = sgd({ weight: weight = pair, bias: bias = Belay.ones(1, dtype: :float64) })
      expect { optimizer.step }.to raise_error(Belay::GradientError, /parameter bias has no gradient; call attach_grad/)
      with_gradient(bias, 1)
      optimizer.step
      expect([weight, bias]).to match([hold([0.0, 4.0]), hold([0.5])])
    end
  end
end
