# frozen_string_literal: true

require "async"
require_relative "minimal_scheduler"

RSpec.describe "Fiber schedulers" do
  # A thread of its own keeps the scheduler away from other examples.
  def on_new_thread(&)
    thread = Thread.new(&)
    thread.report_on_exception = false
    raise "the fibers did not finish" unless thread.join(60)
  ensure
    thread.kill
  end

  shared_examples "a scheduler" do
    # True if a second fiber, which needs several turns of the loop, opens the latch that the first waits for.
    def yields_during?
      latch = Latch.new
      order = []
      ticker = -> { 3.times { sleep 0.001 } && (order << :ticker) && latch.open }
      concurrently(-> { yield(latch.array).then { order << :waiter } }, ticker)
      order == %i[ticker waiter]
    end

    {
      "wait" => :wait.to_proc, "to_a" => :to_a.to_proc, "item" => :item.to_proc, "inspect" => :inspect.to_proc,
      "to_binary" => :to_binary.to_proc, "==" => ->(latched) { latched == Belay.ones([1, 1]) },
      "a scalar read" => ->(array) { array[0, 0] }, "a read through a mask" => ->(array) { array[array.gt(0)] },
      "wait_all" => ->(_) { Belay.wait_all }
    }.each do |name, call|
      it "runs other fibers during #{name}" do
        expect(yields_during?(&call)).to be(true)
      end
    end

    it "runs other fibers while a call waits for a place in the queue" do
      Belay.configure { |config| config.max_pending_ops = 16 }
      expect(yields_during? { |latched| 50.times { latched.matmul(latched) } }).to be(true)
    end

    it "wakes each of many fibers with its own result" do
      latched = [Latch.timed(0.05), Latch.timed(0.01)]
      results = {}
      concurrently(*Array.new(200) { |number| -> { results[number] = (latched[number % 2] * number).item } })
      expect(results).to eq((0...200).to_h { |number| [number, number.to_f] })
    end

    it "keeps a wait's timeout" do
      Latch.hold do |latched|
        raised = nil
        concurrently(lambda do
          latched.wait(timeout: 0.01)
        rescue Belay::TimeoutError => e
          raised = e.class
        end)
        expect(raised).to be(Belay::TimeoutError)
      end
    end

    it "raises a failure in the fiber that reads it" do
      failed = Belay.ones(1)[(Latch.timed(0.03)[0] * 9).astype(:int64)]
      raised = nil
      concurrently(lambda do
        failed.to_a
      rescue IndexError => e
        raised = e.class
      end)
      expect(raised).to be(IndexError)
    end

    it "leaves no descriptor open for each wait", if: File.directory?("/proc/self/fd") do
      GC.disable
      before = Dir.children("/proc/self/fd").size
      matrix = Belay.ones([200, 200])
      concurrently(-> { 300.times { matrix.matmul(matrix).wait } })
      expect(Dir.children("/proc/self/fd").size - before).to be < 20
    ensure
      GC.enable
    end
  end

  describe "a minimal one" do
    def concurrently(*jobs)
      on_new_thread do
        Fiber.set_scheduler(MinimalScheduler.new)
        jobs.each { |job| Fiber.schedule { job.call } }
      end
    end

    it_behaves_like "a scheduler"
  end

  describe "the async gem" do
    def concurrently(*jobs)
      on_new_thread { Async { |task| jobs.map { |job| task.async { job.call } }.each(&:wait) }.wait }
    end

    it_behaves_like "a scheduler"

    it "can time out or stop a task that waits, and the result can still be read" do
      result = Latch.hold do |latched|
        outcomes = []
        concurrently(lambda do
          Async::Task.current.async { outcomes << latched.wait }.stop
          Async::Task.current.with_timeout(0.01) { outcomes << latched.wait }
        rescue Async::TimeoutError
          outcomes << :timed_out
        end)
        expect(outcomes).to eq([:timed_out])
        latched
      end
      expect(result.item).to eq(1)
    end
  end

  it "survives a waiting fiber that is abandoned and collected" do
    result = Latch.hold do |latched|
      scheduler = MinimalScheduler.new
      scheduler.define_singleton_method(:close) { @waits.clear }
      on_new_thread do
        Fiber.set_scheduler(scheduler)
        20.times { Fiber.schedule { (latched + 1).to_a } }
      end
      GC.start
      latched + 2
    end
    Belay.wait_all
    expect(result.item).to eq(3)
    expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0)
  end
end
