# frozen_string_literal: true

require_relative "gradients_helper"

RSpec.describe "Gradients" do
  include ApiHelper
  include FiniteDifferences

  def w = @w ||= leaf([1, 2, 3])
  def after(seed = nil, &) = Belay.record(&).backward(seed).then { w.grad }

  describe "attach_grad" do
    answers(nil) { Belay.ones(2).grad }
    answers(nil) { w[0..].grad }
    answers(true) { w.attach_grad.equal?(w) }
    gives([[0.0, 0.0]], :float16) { Belay.ones(2, 1, dtype: :float16).T.attach_grad.grad }
    gives([3.0, 3.0, 3.0]) { after { w * 2 } && after { w * 3 } }
    gives([5.0, 5.0, 5.0]) { w.attach_grad(:add) && after { w * 2 } && after { w * 3 } }
    gives([0.0, 0.0, 0.0]) { after { w * 2 } && w.zero_grad!.grad }
    gives([0.0, 0.0, 0.0]) { after { w * 2 } && w.attach_grad.grad }
    gives([2.0, 2.0, 2.0]) { w.grad.tap { after { w * 2 } } }
    gives([2.0, 4.0]) { gradients_of(array([1.0, 2]).freeze, &:square) }
    gives([[0.0, 1.0], [0.0, 1.0]]) { gradients_of(Belay.ones(3, 4)[(2..).step(-2), (0..).step(3)]) { _1[true, 1] } }
    gives([[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]]) { gradients_of(Belay.ones(2, 3).T) { _1.T * grid } }
    refuses(Belay::GradientError, /only float and complex arrays .* int64/) { grid.attach_grad }
    refuses(Belay::GradientError, /repeats elements/) { Belay.ones(2).broadcast_to([2, 2]).attach_grad }
    refuses(Belay::GradientError, /call attach_grad first/) { Belay.ones(2).zero_grad! }
    refuses(ArgumentError, /:write, :add/) { w.attach_grad(:sum) }
    refuses(TypeError, /mode/) { w.attach_grad(nil) }

    it "cuts a computed array off from what it came from" do
      middle = Belay.record { w * 2 }.attach_grad
      expect(after { (middle * 5) + w }).to hold([1.0, 1.0, 1.0])
      expect(middle.grad).to hold([5.0, 5.0, 5.0])
    end

    it "makes a second leaf of a detached one" do
      twin = w.detach.attach_grad
      expect(after { w * twin * twin }).to hold([1.0, 4.0, 9.0])
      expect(twin.grad).to hold([2.0, 8.0, 18.0])
    end

    it "leaves the gradient of an array that a pass does not reach" do
      after { w * 2 }
      other = leaf([1])
      expect(after { other * 3 }).to hold([2.0, 2.0, 2.0])
    end
  end

  describe "record and pause" do
    answers(7) { Belay.record { Belay.pause { 7 } } }
    answers([false, true, false]) do
      [Belay.recording?, *Belay.record do
                           [Belay.recording?, Belay.pause do
                                                Belay.recording?
                                              end]
                         end]
    end
    answers(false) { Belay.record { Fiber.new { Belay.recording? }.resume } }
    answers(false) { Belay.record { Thread.new { Belay.recording? }.value } }
    answers(false) { catch(:out) { Belay.record { throw :out } } || Belay.recording? }
    gives([1.0, 2.0, 3.0]) { after { w * w.detach } }
    gives([2.0, 4.0, 6.0]) { after { w * Belay.pause { w * 2 } } }
    gives([3.0, 2.0, 1.0]) { after { w * Belay.pause { w.flip } } }
    gives([2.0, 2.0, 2.0]) { after { Belay.pause { Belay.record { w * 2 } } } }
    gives([0.0, 2.0, 2.0]) { w[1..].then { |view| after { view * 2 } } }
    gives([1.0, 2.0, 3.0]) { after { w.grad.add!(w) && (w.grad * w) } }
    gives([9.0, 2.0, 3.0]) { w.tap { _1.detach[0] = 9 } }
    gives([2.0, 2.0, 2.0]) { after { Belay.array([w, w.dup]).astype(:float32) } }
    gives([0.0, 0.0, 0.0]) { after { Belay.where(w.gt(1), 1.0, w.floor) } }
    answers(true) { w.dup.freeze.detach.frozen? }
    refuses(ArgumentError, /block/) { Belay.record }
    refuses(Belay::GradientError, /not computed inside Belay.record/) { (w * 2).backward }
    refuses(Belay::GradientError, /not computed inside Belay.record/) { Belay.record { w.argmax }.backward }
    refuses(Belay::GradientError, /plain numbers/) { Belay.record { grid.quantile(w / 4) } }

    it "keeps fibers apart" do
      recorder = Fiber.new { Belay.record { Fiber.yield || (w * 2) } }.tap(&:resume)
      expect { (w * 3).backward }.to raise_error(Belay::GradientError)
      recorder.resume.backward
      expect(w.grad).to hold([2.0, 2.0, 2.0])
    end
  end

  describe "backward" do
    gives([3.0, 3.0, 3.0]) { after(3) { w } }
    gives([2.0, 0.0, -2.0]) { after([1, 0, -1]) { w * 2 } }
    gives([4.0, 8.0, 12.0]) { after(w) { (w * 2).broadcast_to([2, 3]) } }
    gives([4.0, 4.0, 4.0]) { after { w * 2 } && after(w.grad) { w * 2 } }
    gives([2.0, 4.0, 6.0]) { Belay.record { w.square.backward } || w.grad }
    gives([1.0, 1.0, 1.0]) { after { Belay::Linalg.inv(w.outer(w) + Belay.eye(3)).detach[0].gt(-9) * w } }
    refuses(Belay::ShapeError, /seed of shape \[2\]/) { after([1, 2]) { w * 2 } }
    refuses(TypeError) { after("1") { w * 2 } }

    it "goes through a recording once, unless that is retained" do
      loss = Belay.record { w.attach_grad(:add).square.sum }
      loss.backward(retain: true)
      loss.backward
      expect { loss.backward }.to raise_error(Belay::GradientError, /already been through/)
      expect(w.grad).to hold([4.0, 8.0, 12.0])
    end

    it "changes nothing if any part has no gradient" do
      sound = Belay.record { w.sum }
      expect { after { sound + Belay::Linalg.det(w.outer(w)) } }.to raise_error(Belay::GradientError, /det/)
      expect(w.grad).to hold([0.0, 0.0, 0.0])
      expect(after { sound }).to hold([1.0, 1.0, 1.0])
    end

    it "passes a failure of the forward pass on, once, until the next pass clears it" do
      failed = after { w.cross_entropy(array(7)) }
      expect { failed.to_a }.to raise_error(IndexError, /label 7.*cross_entropy/)
      expect { Belay.wait_all }.not_to raise_error
      expect(after { w * 2 }).to hold([2.0, 2.0, 2.0])
    end

    it "reports a bad position once", :unchecked do
      failed = after { w.dup.tap { _1[array([5])] = w[0..0] }.scatter_add!(array([0]), w[array([0])]) }
      expect { failed.to_a }.to raise_error(IndexError, /index 5.*recording_spec.rb/)
      expect { Belay.wait_all }.not_to raise_error
    end

    it "waits for nothing, and holds no argument or pin afterwards" do
      queued = slow_true
      loss = Belay.record { (w * queued).tile(20) * Array.new(60, 1) }
      loss.backward(retain: true)
      Belay.wait_all
      expect(Belay.stats.values_at(:pending_ops, :pinned_handles, :argument_bytes)).to eq([0, 0, 0])
      expect(w.grad).to hold([20.0, 20.0, 20.0])
    end

    it "adds each part once when it must wait for a place in the queue" do
      Belay.configure { |config| config.max_pending_ops = 2 }
      w.attach_grad(:add)
      expect(after { Array.new(40) { |at| (w * slow_true)[at % 3, :rest] }.sum }).to hold([14.0, 13.0, 13.0])
    end

    it "fuses an elementwise chain into one kernel", device: :cpu do
      x = Belay.ones(200_000).wait.attach_grad
      kernels = FusionClock.stopped do
        loss = Belay.record { ((x * 2) + 1).abs * -3 }.tap { Belay.wait_all }
        Belay.profile { loss.backward }.entries.flat_map { [_1.name] * _1.runs }.sort
      end
      expect(kernels).to eq(["fused(* +)", "fused(backward grad(*) grad(abs) grad(*) backward)"])
      expect(x.grad.eq(-6).all?).to be(true)
    end

    it "crosses devices", :gpu do
      here = Belay.array([1.0, 2], device: :cpu).attach_grad
      there = Belay.zeros(2, device: :cuda)
      Belay.record { (there.tap { _1[0..] = here } * here.to(:cuda)).to(:cpu) }.backward
      expect([here.grad.device.to_s, here.grad.to_a]).to eq(["cpu", [2, 4]])
    end
  end

  describe "at a corner" do
    gives([0.0, 0.0, 1.0]) { after { (w - 2).relu } }
    gives([-1.0, 0.0, 1.0]) { after { (w - 2).abs } }
    gives([0.0, 0.5, 1.0]) { after { w.maximum(2) } }
    gives([1.0, 1.0, 0.0]) { after { w.clip(1, 2) } }
    gives([0.5, 0.0, 0.5]) { gradients_of(array([4.0, 1, 4]), &:max) }
    gives([0.0, 1.0]) { gradients_of(array([4.0, ApiHelper::NAN]), &:min) }
    gives([2.0, 0.0, 2.0, 0.0]) { gradients_of(array([4.0, 1, 4, 0]), &:cummax) }
    gives([1.0, 32.0, 0.0, 0.0]) { gradients_of(array([2.0, 0, 15, 0]), &:cumprod) }
    gives([0.0, 0.0]) { gradients_of(array([4.0, 4]), &:std) }
    gives([0.0, 0.0]) { gradients_of(array([0.0, 0])) { Belay::Linalg.norm(_1) } }
    gives([0.0, 1.0]) { gradients_of(array([-1e30, 1e30])) { _1.gelu(approximate: true) } }
    gives([0.0, 1.0]) { gradients_of(array([-ApiHelper::INF, 3]), &:logsumexp) }
    gives([0.0, 0.0]) { gradients_of(array([0.0, 0])) { |x| (x**0) + (0**(x + 1)) } }
    gives([0.0, 0.0]) { gradients_of(array([0.0, 0])) { Belay::Linalg.norm(_1, ord: 3) + _1.atan2(_1) } }
    gives([0.0, 1.0]) { gradients_of(array([0.0, 4])) { Belay::Linalg.norm(_1, ord: 0.5) } }
    gives([0.0, 0.0]) { gradients_of(array([0.0, 4])) { Belay::Linalg.norm(_1, ord: -1) } }
    gives([0.0, 1.0, 0.0, 0.0]) { gradients_of(array([1, ApiHelper::NAN, 2, ApiHelper::NAN]), &:median) }
    gives([512.0], :bfloat16) { gradients_of(array([1], :bfloat16)) { |x| Belay.stack([x] * 512) } }
    answers(512.0) { gradients_of(Belay.ones(1023, dtype: :bfloat16)) { _1.sliding_window(512) }[511] }
    gives([4096.0], :bfloat16) { gradients_of(array([1], :bfloat16)) { _1.take([0] * 4096) } }
  end

  describe "through indexing" do
    def self.checks(*shapes, &function)
      example_at(function) do |spec|
        inputs = shapes.map { Belay::Random.new(1).normal(_1, dtype: :float64, device: :cpu) }
        spec.expect_right_gradients(inputs, &function)
      end
    end

    checks([4, 5]) { |x| x[(-1..0).step(-2), :new, 1...4] }
    checks([3, 4]) { |x| x.each.sum(&:square) }
    checks([3, 4]) { |x| x[[2, 0, 2, 2]] }
    checks([3, 2, 4]) { |x| x[[[0], [2]], true, [1, 1, 3]] }
    checks([3, 4]) { |x| x[x.gt(0)] }
    checks([3, 4]) { |x| x.exp[1.., [true, false, true, true]] }
    checks([3]) { |x| x.broadcast_to([2, 3])[[0, 1, 1], [2, 2, 0]] }
    checks([3, 4], [4]) { |x, v| x.sin.tap { _1[1] = v } }
    checks([3, 4], [1, 1, 2]) { |x, v| x.sin.tap { _1[true, (0..).step(3)] = v } }
    checks([3, 4]) { |x| x.sin.tap { _1[1, 2] = 5 }.tap { _1[0] = [1, 2, 3, 4] } }
    checks([3, 4], [3, 4]) { |x, v| x.sin.tap { _1[[2, 0, 2]] = v } }
    checks([2, 3, 2], [2, 1, 2]) { |x, v| x.sin.tap { _1[true, [1, 1, 0]] = v } }
    checks([3, 2, 4], [2]) { |x, v| x.sin.tap { _1[[[0], [0]], true, [1, 3, 1]] = v } }
    checks([3, 4], []) { |x, v| x.sin.tap { _1[x.gt(0)] = v } }
    checks([3, 4]) { |x| x.sin.tap { _1[x.gt(0)] = x[x.gt(0)].square } }
    checks([5]) { |x| x.sin.tap { _1[1..] = _1[..-2] } }
    checks([3, 3]) { |x| x.sin.tap { _1.multiply!(_1.T) } }
    checks([3]) { |x| Belay.zeros(2, 3, dtype: :float64).tap { _1[1].add!(x) }.exp }
    checks([3]) { |x| Belay.tile(x, [4, 1]).tap { |all| 3.times { all[_1 + 1] = (all[_1] + x).tanh * x } } }
    checks([2, 2]) { |x| x.sin.then { |out| x.matmul(out, out:).softmax(out:).cumsum(axis: 0, out:) } }
    checks([2, 2]) { |x| x.sin.tap { x.detach.dup.fill!(1).matmul([[1, 2], [3, 4]], out: _1) } + x }
  end

  describe "when an array is changed in place" do
    changes = {
      "an element" => ->(it) { it[1] = 100 }, "a row" => ->(it) { it[:rest] = [7] * it.size },
      "fill!" => ->(it) { it.fill!(9) }, "add!" => ->(it) { it.add!(it) }, "positions" => ->(it) { it[[0, 1]] = 5 },
      "out:" => ->(it) { it.cumsum.softmax(out: it) }, "a twin" => ->(it) { it.detach.flip[0..1] = 4 }
    }
    changes.to_a.product([3, 300_000]) do |(name, change), size|
      it "the gradient is that of the #{size} values as they were read, before #{name}" do
        x = Belay.full(size, 2.0).attach_grad
        data = Belay.full(size, 3.0)
        middle = nil
        loss = Belay.record { ((middle = x * data).square * x).sum }
        [data, x, middle].each(&change)
        loss.backward
        expect(x.grad.eq(108).all?).to be(true)
      end
    end

    gives([0.0, 0.0, 1.0]) { array([2]).then { |at| Belay.record { w[at] }.tap { at[0] = 0 }.backward } || w.grad }
    refuses(Belay::GradientError, /changed in place/) { after { (w * 2).tap { |y| Belay.pause { y[0..] = y / 4 } } } }
    refuses(Belay::GradientError, /changed in place/) { Belay.record { w * 2 }.tap { _1[0] = 1 }.backward }
    refuses(Belay::GradientError, /changed in place/) { after { (w * 2).tap { |it| Belay.pause { it.add!(1) } } + w } }
    refuses(Belay::GradientError, /changed in place/) { after { (w * 2).tap { _1.detach.multiply!(2) }.sum } }

    it "refuses to record a write to an array that has attach_grad, and leaves it" do
      changes.except("a twin").each_value do |change|
        expect { Belay.record { change.call(w) } }.to raise_error(Belay::GradientError, /has attach_grad/)
      end
      expect(w).to hold([1.0, 2.0, 3.0])
    end

    it "lets a buffer be cleared and used again" do
      buffer = Belay.zeros(2, 3, dtype: :float64)
      [2.0, 3.0].each do |factor|
        buffer.fill!(0)
        expect(after { buffer.tap { _1[0] = w * factor } }).to hold([factor] * 3)
      end
    end
  end
end
