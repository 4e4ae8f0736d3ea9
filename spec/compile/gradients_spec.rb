# frozen_string_literal: true

require_relative "compile_helper"
require_relative "../gradients/gradient_table"

RSpec.describe "Belay.compile with gradients", :unchecked do
  include CompileHelper

  def leaf(*shape, seed: 1) = noise(*shape, seed:).attach_grad
  def batch(step) = [noise(8, 5, seed: step), Belay::Random.new(step).integers(8, high: 3)]

  # Yields what to make a step with, and gives the bits of what the block returns. A step is compiled or plain.
  def expect_same_training(runs: 1)
    steps = []
    results = [->(&body) { counted(&body).tap { steps << _1 } }, ->(&body) { body }].map do |maker|
      Belay::Random.seed(1)
      bits(yield(maker))
    end
    expect(results.first).to eq(results.last)
    expect(steps.map(&:runs)).to all(be <= runs)
  end

  { SGD: { learning_rate: 0.1, momentum: 0.9 }, Adam: {}, AdamW: {} }.each do |kind, options|
    it "replays a step of #{kind}, with clipping, dropout and the rate of the moment" do
      expect_same_training do |maker|
        weights = [leaf(7, 5), leaf(7), leaf(3, 7)]
        optimizer = Belay::Optimizer.const_get(kind).new(weights, **options)
        step = maker.call do |x, labels|
          loss = Belay.record { x.linear(*weights[..1]).gelu.dropout(0.2).linear(weights[2]).cross_entropy(labels) }
          loss.backward
          [loss, Belay::Optimizer.clip_grad_norm!(weights, 1)].tap { optimizer.step }
        end
        losses = Array.new(5) { |n| step.call(*batch(n)).tap { optimizer.learning_rate *= 0.5 } }
        [losses, weights, weights.map(&:grad), optimizer.state]
      end
    end
  end

  it "goes on from a state that the optimizer has loaded" do
    expect_same_training(runs: 2) do |maker|
      optimizer = Belay::Optimizer::Adam.new(weight = leaf(5))
      step = maker.call { |x| Belay.record { (x * weight).square.sum }.backward.then { optimizer.step } }
      saved = optimizer.state
      6.times { |n| n == 3 ? optimizer.load_state(saved) : step.call(noise(5, seed: n)) }
      [weight, optimizer.state]
    end
  end

  it "passes over the parameters that a step does not reach, in steps that take turns" do
    expect_same_training(runs: 2) do |maker|
      weights = [leaf(5), leaf(5, seed: 2), leaf(5, seed: 3)]
      optimizer = Belay::Optimizer::Adam.new(weights)
      steps = weights.first(2).map do |weight|
        maker.call { |x| Belay.record { (x * weight).square.sum }.backward.then { optimizer.step } }
      end
      Array.new(12) { |n| steps[n % 2].call(noise(5, seed: n)).then { (weights + weights.map(&:grad)).map(&:dup) } }
    end
  end

  it "ends one model's gradient in another's pass within the block" do
    expect_same_training do |maker|
      weights = [leaf(5), leaf(5, seed: 2)]
      pairs = weights.map { [_1, Belay::Optimizer::SGD.new(_1, learning_rate: 0.1)] }
      step = maker.call do |x|
        pairs.map do |weight, optimizer|
          Belay.record { (x * weight).square.sum }.backward
          optimizer.step
          weights.map { _1.grad + 0 }
        end
      end
      Array.new(4) { step.call(noise(5, seed: _1)) }
    end
  end

  it "replays a step whose gradients come from outside, and may be absent" do
    expect_same_training(runs: 4) do |maker|
      weights = [leaf(5), leaf(5, seed: 2)]
      optimizer = Belay::Optimizer::Adam.new(weights)
      step = maker.call { optimizer.step }
      [2, 2, 2, 1, 1, 2, 1, 2, 2].each do |count|
        Belay.record { weights.first(count).sum.square.sum }.backward
        step.call
      end
      [weights, optimizer.state]
    end
  end

  it "adds up gradients, and clears them" do
    expect_same_training do |maker|
      weight = noise(5).attach_grad(:add)
      add = maker.call { |x| Belay.record { (x * weight).tanh.sum }.backward }
      clear = maker.call { weight.subtract!(weight.grad).zero_grad! }
      9.times { |n| n % 3 == 2 ? clear.call : add.call(noise(5, seed: n)) }
      [weight, weight.grad]
    end
  end

  it "differentiates the values that were recorded, though the block then changes them" do
    expect_same_training do |maker|
      weight = leaf(5)
      step = maker.call do |x|
        loss = Belay.record { (x * weight).tap { _1[1..].multiply!(_1[..-2]) }.square.sum }
        x.fill!(0)
        weight.multiply!(0.5)
        loss.backward.then { weight.grad.dup }
      end
      Array.new(3) { step.call(noise(5, seed: _1)) }
    end
  end

  it "gives a gradient to a leaf that is an argument, or has been attached since" do
    expect_same_training(runs: 3) do |maker|
      first, second, late = Array.new(3) { noise(5, seed: _1) }
      step = maker.call { |weight| Belay.record { (weight * late).square.sum }.backward }
      [first, second].each(&:attach_grad).cycle(2) { step.call(_1) }
      late.attach_grad
      2.times { step.call(first) }
      [first, second, late].map(&:grad)
    end
  end

  it "runs the block each time if its recording begins before it, or goes on after it" do
    expect_same_training(runs: 3) do |maker|
      weight = leaf(5)
      forward = maker.call { |x| Belay.record { (x * weight).square.sum } }
      backward = maker.call(&:backward)
      Array.new(3) { |n| backward.call(forward.call(noise(5, seed: n))).then { weight.grad.dup } }
    end
  end

  it "keeps the gradients of recorded writes to the program's arrays" do
    expect_same_training(runs: 3) do |maker|
      weight = leaf(5)
      fill = maker.call { |buffer, x| Belay.record { buffer[:rest] = weight * x }.then { nil } }
      Array.new(3) do |n|
        fill.call(buffer = noise(5), noise(5, seed: n))
        Belay.record { (buffer + weight).sum }.backward.then { weight.grad.dup }
      end
    end
  end

  it "notices an array of its closure that gains a gradient" do
    expect_same_training(runs: 3) do |maker|
      weight = leaf(5)
      buffer, late = Array.new(2) { noise(5, seed: _1) }
      step = maker.call { Belay.record { ((buffer * 2) + weight).sum }.backward }
      forward = maker.call { Belay.record { (late * 3).sum } }
      2.times { [step, forward].each(&:call) }
      Belay.record { buffer[:rest] = weight * 5 }
      late.attach_grad
      step.call
      [weight.grad.dup, forward.call.backward.then { late.grad }]
    end
  end

  it "tells two leaves of the same elements apart" do
    expect_same_training(runs: 2) do |maker|
      values = noise(5)
      step = maker.call { |x| Belay.record { x.square.sum }.backward }
      Array.new(2) { values.detach.attach_grad }.each { step.call(_1) }.map(&:grad)
    end
  end

  it "has a gradient inside record, which stops at detach and pause" do
    expect_same_training(runs: 2) do |maker|
      weight = leaf(5, 5)
      cell = maker.call do |h|
        (h.matmul(weight) * h.detach).tanh.add!(Belay.pause do
                                                  weight[0] * h
                                                end) + weight.detach[1]
      end
      Array.new(3) do |n|
        start = leaf(5, seed: n)
        Belay.record { 4.times.inject(start) { |h, _| cell.call(h) }.sum }.backward
        [start.grad, weight.grad.dup, cell.call(start.detach)]
      end
    end
  end

  describe "for each operation" do
    def inputs(row, seed)
      generator = Belay::Random.new(seed)
      row.shapes.map { _1.is_a?(Array) ? generator.uniform(_1, low: row.range.begin, high: row.range.end) : _1 }
    end

    def differentiate(row, given, function = row.call)
      leaves = given.grep(Belay::NDArray).each(&:attach_grad)
      result = Belay.record { [*[function.call(*given)].flatten].sum { _1.astype(:float64).square.sum } }
      result.backward
      [result, *leaves.map(&:grad)]
    end

    GradientTable.rows.each do |row|
      it "replays #{row.name}(#{row.label}) and its gradient" do
        expect_same_training do |maker|
          whole = maker.call { |*given| differentiate(row, given) }
          forward = maker.call { |*given| row.call.call(*given) }
          Array.new(2) { [whole.call(*inputs(row, _1)), differentiate(row, inputs(row, _1), forward)] }
        end
      rescue Belay::CompileError => e
        expect(e.message).to include("read an array's values")
        expect(%i[[] bincount unique]).to include(row.name)
      end
    end
  end
end
