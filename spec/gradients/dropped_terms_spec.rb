# frozen_string_literal: true

require_relative "gradients_helper"

RSpec.describe "A term of a loss" do
  include ApiHelper
  include FiniteDifferences

  def w = @w ||= leaf([2, 4])
  def x = @x ||= leaf([1, 1])
  def after(&) = Belay.record(&).backward.then { w.grad }

  describe "that is made of a gradient" do
    def product = Belay.record { (w * x).sum }
    def retained = product.tap { _1.backward(retain: true) }

    error = [Belay::GradientError, /no second derivatives.*detach/]
    refuses(*error) { after { retained + x.grad.square.sum } }
    refuses(*error) { retained.then { |y| after { y + x.grad.square.sum } } }
    refuses(*error) { after { product.backward || (w.sum + x.grad.sum) } }
    refuses(*error) { x.grad.then { |early| after { retained + early.sum } } }
    refuses(*error) { x.grad[1..].then { |view| after { retained + view.sum } } }
    refuses(*error) { after { retained + x.grad[0] } }
    refuses(*error) { after { retained + Belay.zeros(3).tap { _1[1..] = x.grad }.sum } }
    refuses(*error) { retained && x.grad.multiply!(2) && after { w * x.grad } }
    refuses(*error) { x.attach_grad(:add) && retained.backward.then { after { w * x.grad } } }
    gives([1.0, 1.0]) { after { retained + x.grad.detach.square.sum } }
    gives([1.0, 1.0]) { after { retained + Belay.pause { x.grad }.square.sum } }
    gives([2.0, 4.0]) { product.backward || after { w * x.grad } }
    gives([2.0, 4.0]) { retained.backward || after { w * x.grad } }
    gives([0.0, 0.0]) { retained && x.zero_grad! && after { w * x.grad } }
    gives([2.0, 6.0]) { retained && w.subtract!(w.grad) && after { w.square } }
    gives([0.0, 0.0]) { retained && Belay::Optimizer::SGD.new(x, learning_rate: 0.25).step && after { w * x.floor } }

    it "changes no gradient when it is refused" do
      loss = Belay.record { (retained * 5) + x.grad.square.sum }
      expect { loss.backward }.to raise_error(*error)
      expect([w.grad, x.grad]).to match([hold([1.0, 1.0]), hold([2.0, 4.0])])
    end

    it "keeps nothing alive in a loop that records its own updates", :unchecked do
      weights = Belay.ones(100_000).attach_grad
      velocity = Belay.zeros(100_000)
      live = -> { Belay.wait_all.then { GC.start }.then { Belay.stats[:live_bytes] } }
      before = live.call
      Belay.record { 40.times { weights.sum.backward || velocity.add!(weights.grad).multiply!(weights.grad) } }
      expect([live.call - before, velocity[0]]).to match([be < 8_000_000, 40])
    end
  end

  describe "that is made of a view from before attach_grad" do
    def w = @w ||= array([2.0, 4])

    gives([1.0, 9.0]) { w[1..].then { |early| w.attach_grad && after { w.sum + early.square } } }
    gives([1.0, 2.0]) { w.flip.then { |early| w.attach_grad.fill!(0) && after { early * [2, 1] } } }
    gives([2.0, 4.0]) { w.detach.then { |early| w.attach_grad && after { w * early } } }
    gives([[2.0, 4.0]]) { gradients_of(w.reshape(1, 2)) { _1 * w } }
  end

  describe "that is made of an element" do
    it "has its gradient" do
      logits = leaf([[1, 2]])
      Belay.record { logits.log_softmax.then { |lp| -lp[0, 1] + (0.01 * (lp.exp * lp).sum) } }.backward
      share = 1 / (1 + Math::E)
      slope = share - (0.01 * share * (1 - share))
      expect(logits.grad).to hold(ApiHelper::About.new([[slope, -slope]]))
    end

    gives(4.0, :float16, shape: []) { Belay.record { w.astype(:float16)[-1] } }
    gives([4.0, 2.0]) { after { w[0] * w[1] } }
    gives([4.0, 8.0]) { after { w.each.sum { _1**2 } } }
    gives([4.0, 8.0]) { after { w.each.zip(w.each).sum { |p, q| p * q } } }
    gives([4.0, 2.0]) { after { [*w.each].reduce(:*) } }
    gives([0.0, 3.0]) { after { Belay.array([w[1], 7, 2 * w[1]]) } }
    gives([3.0, 0.0]) { after { Belay.zeros(2).tap { _1[1] = w[0] } * 3 } }
    gives([3.0, 1.0]) { after { Belay.zeros(2, 2).tap { _1[1] = [w[0], w[1]] } * [3, 1] } }
    gives([2.0, 0.0]) { after { Belay.full(2, w[0]) } }
    gives([5.0, 2.0]) { after { w.dup.tap { _1[0] += w[0] * w[1] }[0] } }
    gives([1.0, 3.0]) { after { w.dup.tap { _1[0], _1[1] = _1[1], _1[0] } * [3, 1] } }
    answers([2.0, 2.0, [2.0, 4.0], true]) { Belay.record { [w[0].item, w[0].to_f, w.to_a, w[0] < w[1]] } }
    answers([2.0, 2.0, 2.0, 1]) { [w[0], *Belay.record { [w.detach[0], Belay.pause { w[0] }, w.argsort[1]] }] }
    answers(true) { Belay.record { [w.inspect, w[0].to_s] } == [w.inspect, "2.0"] }

    {
      "linspace" => ->(it) { Belay.linspace(0, it, 3) }, "arange" => ->(it) { Belay.arange(it) },
      "ewm_mean" => ->(it) { Belay.ones(3).ewm_mean(alpha: it / 4) }, "Math" => ->(it) { Math.exp(it) },
      "normal" => ->(it) { Belay::Random.normal(2, std: it) }, "quantile" => ->(it) { Belay.ones(3).quantile(it / 4) }
    }.each do |name, read|
      it "is not read as a plain number by #{name}", :unchecked do
        expect { Belay.record { read.call(w[0]) } }.to raise_error(be_a(TypeError).or(be_a(Belay::GradientError)))
      end
    end
  end
end
