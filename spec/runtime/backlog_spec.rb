# frozen_string_literal: true

require "timeout"
require_relative "programs"

RSpec.describe "A full queue", default_float: :float32 do
  let(:limit) { 64 }

  before { Belay.configure { |config| config.max_pending_ops = limit } }

  def queue_one(latched) = latched.matmul(latched)

  def fill_queue(latched) = (limit - Belay.stats[:pending_ops]).times { queue_one(latched) }

  describe "with on_backlog = :wait" do
    it "makes a call wait for a place in the queue, and loses nothing" do
      producer, results = Latch.hold do |latched|
        queued = []
        thread = Thread.new { (limit * 3).times { queued << queue_one(latched) } }
        sleep 0.001 until Belay.stats[:pending_ops] >= limit || !thread.alive?
        Load.until_blocked(thread)
        expect(Belay.stats[:pending_ops]).to eq(limit)
        expect(queued.size).to be <= limit
        [thread, queued]
      end
      producer.join
      expect(results.map(&:item)).to eq([1] * limit * 3)
    end

    it "lets Timeout interrupt the call, which then changes nothing" do
      target = Latch.hold do |latched|
        Belay.zeros([1, 1]).wait.tap do |array|
          fill_queue(latched)
          expect { Timeout.timeout(0.01) { latched.matmul(latched, out: array) } }.to raise_error(Timeout::Error)
        end
      end
      Belay.wait_all
      expect(target.item).to eq(0)
    end

    it "lets a callback overfill it without deadlock" do
      total = nil
      Belay.ones(1).on_ready { total = (limit * 3).times.reduce(Latch.timed(0.03)) { |sum, _| sum + 1 }.item }
      Belay.wait_all(timeout: 60)
      expect(total).to eq((limit * 3) + 1)
    end
  end

  describe "with on_backlog = :raise" do
    before { Belay.configure { |config| config.on_backlog = :raise } }

    def while_full
      Latch.hold do |latched|
        target = Belay.zeros([1, 1]).wait
        expect { (limit + 1).times { queue_one(latched) } }.to raise_error(Belay::BacklogError)
        yield latched, target
      end
    end

    it "raises BacklogError, queues nothing, and takes calls again later" do
      array = while_full do |latched, target|
        held = Belay.stats.slice(:pending_ops, :pinned_handles, :argument_bytes)
        expect { latched.matmul(latched, out: target) }.to raise_error(Belay::BacklogError)
        expect(Belay.stats).to include(held)
        target
      end
      Belay.wait_all
      expect(array.item).to eq(0)
      expect(queue_one(Latch.timed(0.01)).item).to eq(1)
    end

    it "still answers reads of finished arrays" do
      while_full { |_, target| expect([target[0, 0], target.to_a, target.ready?]).to eq([0, [[0]], true]) }
    end

    it "is announced by backlogged? well before the first refusal" do
      expect(Belay.backlogged?).to be(false)
      Latch.hold do |latched|
        limit.times { queue_one(latched) unless Belay.backlogged? }
        expect(Belay.backlogged?).to be(true)
        expect { (limit / 8).times { queue_one(latched) } }.not_to raise_error
      end
      Belay.wait_all
      expect(Belay.backlogged?).to be(false)
    end

    it "counts the bytes of logged writes, and warns of those too" do
      expect(output_of(<<~RUBY, env: { "BELAY_ON_BACKLOG" => "raise" })).to eq(["[true, true]"])
        buffer = Belay.zeros([1024, 64])
        Load.column_sums(buffer, Latch.forever)
        row = Array.new(64, 1.5)
        warned = false
        begin
          4_000_000.times do |count|
            warned = Belay.backlogged?
            buffer[count % 1024, true] = row
          end
        rescue Belay::BacklogError
          p [warned, Belay.stats[:argument_bytes] < 400e6]
        end
      RUBY
    end
  end

  describe "Belay.on_drain" do
    it "runs its block once, when the backlog has gone" do
      calls = Latch.hold do |latched|
        ready = Belay.ones(1).wait
        fill_queue(latched)
        Queue.new.tap do |queue|
          Belay.on_drain { queue << Belay.backlogged? }
          # Callbacks that are due run in order, so one that was wrongly due would come first.
          ready.on_ready { queue << :later }
          expect(queue.pop).to eq(:later)
        end
      end
      expect(Thread.new { calls.pop }.join(60)&.value).to be(false)

      Latch.hold { |latched| fill_queue(latched) }
      Belay.wait_all
      expect(calls).to be_empty
    end

    it "runs every block, even if the backlog went just before the call" do
      calls = Queue.new
      3.times { |number| Belay.on_drain { calls << number } }
      expect(Thread.new { Array.new(3) { calls.pop } }.join(60)&.value).to contain_exactly(0, 1, 2)
    end

    it "needs a block", :unchecked do
      expect { Belay.on_drain }.to raise_error(ArgumentError, /block/)
    end
  end
end
