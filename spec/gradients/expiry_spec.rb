# frozen_string_literal: true

require_relative "../api/optimizer_helper"

RSpec.describe "The gradient of an array that a pass does not reach" do
  include ApiHelper
  include OptimizerHelper

  let!(:a) { Belay.ones(2).attach_grad }
  let!(:b) { Belay.ones(2).attach_grad }

  def pass(*arrays) = Belay.record { arrays.sum(&:sum) }.backward
  def sgd(*arrays) = optimizer_of("SGD", arrays)
  def after_steps(variant, count) = hold(ApiHelper::About.new(plain(variant, [1, 1], *[[1, 1]] * count)))
  def counts(optimizer) = optimizer.state.select { |key, _| key.include?(".step") }.values.map(&:item)

  # One pass that reaches both arrays and five that reach only the first, each followed by the block.
  def train
    [[a, b], *[[a]] * 5].each do |reached|
      pass(*reached)
      yield
    end
  end

  { "clipped" => -> { _1.clip!(-1, 1) }, "scaled" => -> { _1.multiply!(2).divide!(2) } }.each do |how, change|
    it "stays absent when it is #{how} by hand" do
      optimizer = optimizer_of("Adam", [a, b])
      train { [a, b].each { change.call(_1.grad) } && optimizer.step }
      expect(b).to after_steps("Adam", 1)
    end
  end

  it "is absent in :add mode once the optimizer has zeroed it" do
    optimizer = optimizer_of("Adam", [a, b].each { _1.attach_grad(:add) })
    train { optimizer.step.zero_grad! }
    expect([a, b]).to match([after_steps("Adam", 6), after_steps("Adam", 1)])
  end

  it "is kept for its step if its array is only constrained meanwhile" do
    optimizer = sgd(a, b)
    2.times { [a, b].each { pass(_1) || _1.clip!(-9, 9) } && optimizer.step }
    expect([a, b]).to all(after_steps("SGD", 2))
  end

  it "is discarded with a batch whose step is skipped" do
    optimizer = sgd(a, b)
    Belay.record { (b * Float::NAN).sum }.backward
    optimizer.zero_grad!
    pass(a)
    optimizer.step
    expect([a, b]).to match([after_steps("SGD", 1), hold([1.0, 1.0])])
  end

  OptimizerHelper::VARIANTS.each_key do |variant|
    it "is applied once by #{variant}" do
      optimizer = optimizer_of(variant, [a, b])
      train { optimizer.step(skip_nonfinite: true) }
      expect([a, b, b.grad]).to match([after_steps(variant, 6), after_steps(variant, 1), hold([0.0, 0.0])])
    end

    it "is applied once by a #{variant} of its own" do
      optimizers = [a, b].map { optimizer_of(variant, _1) }
      train { optimizers.each(&:step) }
      expect([a, b]).to match([after_steps(variant, 6), after_steps(variant, 1)])
    end

    it "goes on from its own moments and count under #{variant}, also after a dup and a resume" do
      optimizer = optimizer_of(variant, [a, b])
      train { optimizer.step }
      optimizer = optimizer_of(variant, [a, b]).load_state(Marshal.load(Marshal.dump(optimizer.dup.state)))
      pass(a, b)
      optimizer.step
      expect([a, b]).to match([after_steps(variant, 7), after_steps(variant, 2)])
      expect(counts(optimizer)).to eq([7, 7, 2])
    end
  end

  {
    "subtract!" => ->(it) { it.subtract!(it.grad * 0.1) }, "[]=" => ->(it) { it[:rest] = it - (it.grad * 0.1) },
    "element by element" => ->(it) { 2.times { |at| it[at] -= it.grad[at] * 0.1 } },
    "a twin" => ->(it) { it.detach.subtract!(it.grad * 0.1) },
    "a gradient scaled in place" => ->(it) { it.subtract!(it.grad.multiply!(0.1)) }
  }.each do |name, update|
    it "is applied once by hand, through #{name}" do
      train { [a, b].each(&update) }
      expect([a, b]).to match([after_steps("SGD", 6), after_steps("SGD", 1)])
    end
  end

  it "is left out of the norm, and stays absent when the others are clipped" do
    optimizer = optimizer_of("AdamW", [a, b])
    norms = []
    train { (norms << Belay::Optimizer.clip_grad_norm!([a, b], 9).item) && optimizer.step }
    expect(norms).to eq([2, *[Math.sqrt(2)] * 5])
    expect(b).to after_steps("AdamW", 1)
    expect(Belay::Optimizer.clip_grad_norm!(b, 1)).to hold(0.0, :float64)
  end

  it "is absent though zero_grad! follows each step" do
    optimizer = optimizer_of("AdamW", [a, b])
    train { optimizer.step && [a, b].each(&:zero_grad!) }
    expect(b).to after_steps("AdamW", 1)
  end

  it "is absent if no pass has ever reached it, on whichever thread" do
    optimizer = optimizer_of("AdamW", [a, b])
    Thread.new { pass(a) || optimizer.step }.join
    expect([a, b]).to match([after_steps("AdamW", 1), hold([1.0, 1.0])])
  end

  it "expires when each step of a model runs on another thread" do
    optimizer = sgd(a, b)
    threads = [[a, b], [a], [a]].map do |reached|
      done = Queue.new
      Thread.new { (done << (pass(*reached) || optimizer.step)) && sleep }.tap { done.pop }
    end
    threads.each(&:kill).each(&:join)
    expect([a, b]).to match([after_steps("SGD", 3), after_steps("SGD", 1)])
  end

  it "leaves the optimizer counting every step that was not skipped" do
    optimizer = optimizer_of("Adam", [a, b])
    [a, b, a, b].each { pass(_1) || optimizer.step }
    pass(a)
    a.grad[0] = Float::NAN
    expect(counts(optimizer.step(skip_nonfinite: true))).to match([4, 2, 2])
  end

  it "has a count in the state only once the counts can differ" do
    optimizer = optimizer_of("Adam", [a, b])
    even = optimizer.state
    train { optimizer.step }
    uneven = optimizer.state
    expect(uneven.keys - even.keys).to eq(%w[optimizer.v1.step.0 optimizer.v1.step.1])
    expect { optimizer.load_state(uneven.except("optimizer.v1.step.1")) }.to raise_error(ArgumentError, /lacks .*p.1/)
    expect(bits(optimizer.load_state(even).state)).to eq(bits(even))
  end

  it "counts again once it is written" do
    optimizer = sgd(a, b)
    train { optimizer.step }
    b.grad[1] = 1
    pass(a)
    optimizer.step
    expect(b).to hold(ApiHelper::About.new([0.9, 0.8]))
  end

  it "stays if it was written after the step" do
    pass(b)
    sgd(b).step
    b.grad.fill!(3)
    pass(a)
    expect(b.grad).to hold([3.0, 3.0])
  end

  it "waits for its step, as in a GAN" do
    optimizers = [a, b].map { optimizer_of("Adam", _1) }
    3.times do
      [a, b].each { pass(_1) }
      optimizers.each(&:step)
    end
    expect([a, b]).to all(after_steps("Adam", 3))
  end

  it "serves any number of steps, and can be read after them" do
    pass(b)
    sgd(b).step.step.step
    expect([b, b.grad]).to match([after_steps("SGD", 3), hold([1.0, 1.0])])
  end

  it "can be the seed of the pass that ends it" do
    pass(b)
    sgd(b).step
    Belay.record { a * 2 }.backward(b.grad)
    expect([a.grad, b.grad]).to match([hold([2.0, 2.0]), hold([0.0, 0.0])])
  end

  it "stays with :add" do
    optimizer = sgd(a, b.attach_grad(:add))
    train { optimizer.step }
    expect(b).to after_steps("SGD", 6)
  end

  it "stays while another model is trained on another thread" do
    pass(b)
    optimizer = sgd(b).step
    Thread.new { 2.times { pass(a) || sgd(a).step } }.join
    optimizer.step
    expect([a, b]).to all(after_steps("SGD", 2))
  end

  it "is not kept alive by waiting to expire", :unchecked do
    live = -> { Belay.wait_all.then { GC.start }.then { Belay.stats[:live_bytes] } }
    before = live.call
    40.times { Belay.ones(100_000).attach_grad.tap { _1.grad.fill!(1) }.add!(1) }
    expect(live.call - before).to be < 8_000_000
  end
end
