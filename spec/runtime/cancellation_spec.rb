# frozen_string_literal: true

require "timeout"
require "tmpdir"
require_relative "programs"

RSpec.describe "Belay.cancellable" do
  def cancelled = raise_error(Belay::CancelledError)

  # `[[2.0, 2.0]]`, which cannot begin before `latched` is ready.
  def blocked(latched) = latched.matmul(Belay.full([1, 2], 2, dtype: :float32))

  def zeros(*shape) = Belay.zeros(*shape, dtype: :float32)

  it "runs the block now, and gives a future of its value that is ready when the work has ended" do
    job = Latch.hold do |latched|
      Belay.cancellable { [blocked(latched), :other] }.tap { expect(_1).not_to be_ready }
    end
    expect(job.value).to match([be_ready.and(have_attributes(to_a: [[2, 2]])), :other])
    expect([job.cancel, job.value.first.to_a]).to eq([false, [[2, 2]]])
    expect(Belay.cancellable { 7 }).to be_ready.and have_attributes(value: 7, cancel: false)
  end

  it "covers a lazy result" do
    FusionClock.stopped do
      Latch.hold do |latched|
        result = nil
        job = Belay.cancellable { result = (latched + zeros(1000, 1000)).exp }
        expect([job.ready?, job.cancel]).to eq([false, true])
        expect { result.wait }.to cancelled
      end
    end
  end

  it "fails queued work at once, though its inputs are not ready, and gives back its pins and its place", :unchecked do
    Latch.hold do |latched|
      before = Belay.stats.slice(:pending_ops, :pinned_handles, :argument_bytes)
      results = nil
      job = Belay.cancellable { results = Array.new(50) { blocked(latched).T.matmul(blocked(latched)) + [1, 2] } }
      expect([job.cancel, job.cancel]).to eq([true, false])
      expect { job.value }.to cancelled
      expect(results).to all(be_ready)
      expect { results.last.to_a }.to raise_error(Belay::CancelledError, /cancelled.*queued at #{__FILE__}/)
      expect(Belay.stats.slice(*before.keys)).to eq(before)
    end
  end

  it "stops an operation that is running", device: :cpu do
    job = Belay.cancellable { Belay.ones([]).broadcast_to([1 << 20, 1 << 20]).std }
    expect { job.wait(timeout: 0.02) }.to raise_error(Belay::TimeoutError)
    expect(job.cancel).to be(true)
    expect { job.wait(timeout: 30) }.to cancelled
  end

  it "fails what is computed from a result, and none of it counts as unseen" do
    Latch.hold do |latched|
      result = nil
      job = Belay.cancellable { result = blocked(latched) }
      earlier = result + 1
      job.cancel
      [earlier, result * 2].each { |derived| expect { derived.to_a }.to cancelled }
    end
    expect(Belay.wait_all).to be_nil
  end

  it "leaves alone the work from before the block, a lazy array that it needs included" do
    outer, lazy = FusionClock.stopped do
      Latch.hold do |latched|
        arrays = [blocked(latched), zeros(1000, 1000) + latched]
        expect(Belay.cancellable { arrays.map { _1.cumsum(axis: 1) } }.cancel).to be(true)
        arrays
      end
    end
    expect([outer.to_a, lazy.sum.item]).to eq([[[2, 2]], 1e6])
  end

  describe "loses no write" do
    {
      "an assignment" => ->(ring, values) { ring[0..0] = values },
      "an operation in place" => ->(ring, values) { ring[0..0].add!(values) },
      "out:" => ->(ring, values) { values.abs(out: ring[0..0]) },
      "a scatter" => ->(ring, values) { ring[[0]] = values },
      "scatter_add!" => ->(ring, values) { ring.scatter_add!([0], values) }
    }.each do |name, write|
      it "by #{name}, in the block or after it, and keeps only what that needs" do
        rings = [zeros(2, 2), zeros(2, 2)]
        needed = unneeded = nil
        Latch.hold do |latched|
          job = Belay.cancellable do
            write.call(rings[0], blocked(latched).add!(1))
            needed, unneeded = Array.new(2) { blocked(latched) }
          end
          write.call(rings[1], needed + 1)
          expect(job.cancel).to be(true)
        end
        expect(rings.map(&:to_a)).to all(eq([[3, 3], [0, 0]]))
        expect { unneeded.wait }.to cancelled
      end
    end

    it "and says that it stopped nothing if all is needed" do
      ring = zeros(1, 2)
      job = Latch.hold do |latched|
        Belay.cancellable { ring.add!(blocked(latched)) }.tap { expect(_1.cancel).to be(false) }
      end
      expect(job.value.to_a).to eq([[2, 2]])
    end

    it "that waits for a cancelled reader, which it does not keep" do
      ring = Belay.ones(2, 2, dtype: :float32)
      Latch.hold do |latched|
        job = Belay.cancellable { Load.column_sums(ring, latched) }
        ring[0, 0] = 5
        ring.add!(1)
        expect([job.cancel, ring.to_a]).to eq([true, [[6, 2], [2, 2]]])
      end
    end

    it "into an array that another fiber made while the block ran" do
      other = nil
      Latch.hold do |latched|
        Belay.cancellable do
          (other = Fiber.new do
             Belay.cancellable do
               zeros(1, 2)
             end.value
           end.resume).add!(blocked(latched))
        end.cancel
      end
      expect(other.to_a).to eq([[2, 2]])
    end

    it "of a gradient or an optimizer's step" do
      weight = Belay.ones(2, 1, dtype: :float32).tap(&:attach_grad)
      optimizer = Belay::Optimizer::SGD.new([weight], learning_rate: 0.25, momentum: 0.9)
      Latch.hold do |latched|
        Belay.cancellable do
          Belay.record { blocked(latched).matmul(weight).sum }.backward
          optimizer.step
        end.cancel
      end
      expect([weight.grad.to_a, weight.to_a]).to eq([[[2], [2]], [[0.5], [0.5]]])
    end

    it "into what an older optimizer or array comes to keep" do
      used, unused = Array.new(2) { Belay.ones(300, 300, dtype: :float32).attach_grad }
      late = Belay.ones(300, 300, dtype: :float32)
      optimizer = Belay::Optimizer::Adam.new({ used:, unused: })
      state = optimizer.state
      Latch.hold do |latched|
        state["optimizer.v1.exp_avg.unused"].add!(latched)
        Belay.cancellable do
          optimizer.load_state(state)
          late.attach_grad(:add)
          Belay.record { used.sum }.backward
          optimizer.step
        end.cancel
      end
      expect([optimizer.state["optimizer.v1.exp_avg.unused"].min.item, optimizer.state["optimizer.v1.step"].item,
              late.grad.max.item]).to eq([1, 1, 0])
    end

    it "of a backward pass that is still being queued when the time is up" do
      Belay.configure { _1.max_pending_ops = 8 }
      leaves = Array.new(20) { Belay.ones(1, 1, dtype: :float32).attach_grad(:add) }
      loss = Belay.record { leaves.reduce(:+) }
      seed = Latch.timed(0.1)
      Belay.cancellable(timeout: 0.01) { loss.backward(seed) }
      expect(leaves.map { _1.grad.item }).to all(eq(1))
    end

    it "of a save, which the future waits for" do
      Dir.mktmpdir do |dir|
        job = Latch.hold do |latched|
          Belay.cancellable(timeout: 0) { Belay.save_async("#{dir}/a.npy", blocked(latched).T) }
        end
        expect(job.value).to be_ready.and have_attributes(cancel: false)
        expect(Belay.load("#{dir}/a.npy").to_a).to eq([[2], [2]])
      end
    end

    it "that the block calls after its time is up" do
      ring = zeros(1, 2)
      Latch.hold do |latched|
        Belay.cancellable(timeout: 0.001) { blocked(latched).then { |result| sleep(0.02) && ring.add!(result) } }
      end
      expect(ring.to_a).to eq([[2, 2]])
    end

    it "silently: one that is called too late changes nothing, and is reported" do
      ring = zeros(1, 2)
      result = nil
      Latch.hold { |latched| Belay.cancellable { result = blocked(latched) }.cancel }
      ring.add!(result)
      expect { Belay.wait_all }.to raise_error(Belay::CancelledError, /add!.*changed nothing/)
      expect(ring.to_a).to eq([[0, 0]])
      Dir.mktmpdir do |dir|
        Belay.save_async("#{dir}/a.npy", result)
        expect { Belay.wait_all }.to raise_error(Belay::CancelledError, /cannot save/)
      end
    end
  end

  it "fails an array of the block whose writes it stopped, rather than show it half made" do
    Latch.hold do |latched|
      own = nil
      job = Belay.cancellable { (own = Belay.array([[1, 1]], dtype: :float32)).add!(blocked(latched)) }
      expect(job.cancel).to be(true)
      2.times { expect { own.to_a }.to cancelled }
    end
    expect(Belay.wait_all).to be_nil
  end

  it "does not fail that array under an earlier reader that is needed" do
    ring = zeros(1, 2)
    Latch.hold do |latched|
      job = Belay.cancellable do
        own = Belay.ones(2, 2, dtype: :float32)
        ring.add!(Load.column_sums(own, latched))
        own.add!(1)
      end
      expect(job.cancel).to be(true)
    end
    expect(ring.to_a).to eq([[2, 2]])
  end

  describe "with a timeout" do
    it "cancels by itself, with no Ruby thread" do
      Latch.hold do |latched|
        job = Belay.cancellable(timeout: 0.01) { blocked(latched) }
        expect { job.wait }.to raise_error(Belay::CancelledError, /timeout/)
      end
    end

    it "does nothing once the work has ended" do
      job = Belay.cancellable(timeout: 0.05) { Belay.ones(2, device: :cpu) }
      sleep 0.06
      expect(job.value.to_a).to eq([1, 1])
    end

    it "ends a block that is waiting, through any inner block" do
      Latch.hold do |latched|
        result = nil
        expect do
          Belay.cancellable(timeout: 0.01) { Belay.cancellable(timeout: 100) { (result = blocked(latched)).to_a } }
        end.to raise_error(Belay::CancelledError, /timeout/)
        expect { result.wait }.to cancelled
      end
    end

    it "ends a block at its next read, even one that need not wait" do
      ready = zeros(3).wait
      [:to_a, :wait, ->(it) { it[0] }].each do |read|
        expect { Belay.cancellable(timeout: 0) { read.to_proc.call(ready) } }.to cancelled
      end
    end

    it "does not hold in a child that the block forks" do
      expect(output_of(<<~RUBY)).to eq(%w[[[2.0]] ran true])
        Belay.cancellable(timeout: 0) do
          child = fork do
            p (Latch.timed + 1).to_a
            Latch.timed.on_ready { puts "ran" }
          end
          p Process.wait2(child).last.success?
        end
      RUBY
    end

    it "ends a block that has filled the queue" do
      Belay.configure { _1.max_pending_ops = 50 }
      Latch.hold { |latched| expect { Belay.cancellable(timeout: 0.01) { loop { blocked(latched) } } }.to cancelled }
    end

    it "leaves a shorter wait its own error" do
      Latch.hold do |latched|
        expect do
          Belay.cancellable(timeout: 100) do
            blocked(latched).wait(timeout: 0)
          end
        end.to raise_error(Belay::TimeoutError)
      end
    end

    it "refuses a bad one, and a call with no block", :unchecked do
      expect { Belay.cancellable(timeout: -1) { raise "ran" } }.to raise_error(ArgumentError, /timeout/)
      expect { Belay.cancellable }.to raise_error(ArgumentError, /block/)
    end
  end

  describe "when its block is left early" do
    {
      "an exception" => ->(run) { run.call { raise IOError } },
      "a throw" => ->(run) { catch(:out) { run.call { throw :out } } },
      "Timeout" => ->(run) { Timeout.timeout(0.05) { run.call { sleep } } }
    }.each do |name, leave|
      it "cancels after #{name}" do
        Latch.hold do |latched|
          result = nil
          begin
            leave.call(->(&rest) { Belay.cancellable { (result = blocked(latched)) && rest.call } })
          rescue IOError, Timeout::Error
            nil
          end
          expect { result.wait }.to cancelled
        end
      end
    end

    it "finishes the work after a break or a return" do
      returning = ->(latched) { Belay.cancellable { return blocked(latched) } }
      results = Latch.hold { |latched| [Belay.cancellable { break blocked(latched) }, returning.call(latched)] }
      expect(results.map(&:to_a)).to all(eq([[2, 2]]))
    end
  end

  describe "within another" do
    it "is cancelled with the outer one" do
      Latch.hold do |latched|
        inner = nil
        expect(Belay.cancellable { inner = Belay.cancellable { blocked(latched) } }.cancel).to be(true)
        expect { inner.value }.to cancelled
      end
    end

    it "is cancelled alone, and finishes its writes into the outer one's arrays" do
      outer = Latch.hold do |latched|
        Belay.cancellable do
          own = zeros(1, 2)
          expect(Belay.cancellable { own.add!(blocked(latched)) && blocked(latched) }.cancel).to be(true)
          own + blocked(latched)
        end
      end
      expect(outer.value.to_a).to eq([[4, 4]])
    end
  end

  it "cancels any number of jobs behind one input, in any order, and leaves the others their turn" do
    jobs = Latch.hold do |latched|
      Array.new(3000) { |k| Belay.cancellable { (latched + k) * 2 }.tap { _1.cancel unless (k % 7).zero? } }
    end
    expect((0...3000).step(7).map { jobs[_1].value.item }).to eq((2..6000).step(14).to_a)
  end

  it "belongs to its fiber" do
    others = nil
    Latch.hold do |latched|
      device = latched.device
      work = -> { Belay.with_device(device) { blocked(latched) } }
      expect(Belay.cancellable do
               others = [Fiber.new do
                           work.call
                         end.resume, Thread.new(&work).value]
             end.cancel).to be(false)
    end
    expect(others.map(&:to_a)).to all(eq([[2, 2]]))
  end

  it "shows a future without waiting for its value" do
    Latch.hold { |latched| expect(Belay.cancellable { blocked(latched) }.inspect).to eq("#<Belay::Future pending>") }
  end

  it "fails a deferrable, stops with an Async task, and lets the program end well", device: :cpu do
    expect(output_of(<<~RUBY)).to eq(%w[Belay::CancelledError [2.0] Belay::CancelledError Belay::CancelledError])
      require "belay/eventmachine"
      require "async"
      latched = Latch.forever
      EM.run do
        Belay.cancellable(timeout: 0.01) { latched + 1 }.to_deferrable.errback do |error|
          puts error.class
          Belay.cancellable { Belay.ones(1) + 1 }.to_deferrable.callback { |job| p(job.value.to_a) && EM.stop }
        end
      end
      Async do |task|
        result = nil
        stopped = task.async { Belay.cancellable { (result = latched + 1).wait } }
        timed = task.async { Belay.cancellable(timeout: 0.01) { latched.wait } rescue puts $!.class }
        stopped.stop
        timed.wait
        result.wait rescue puts $!.class
      end
      Belay.cancellable { latched + 1 }.cancel
    RUBY
  end
end
