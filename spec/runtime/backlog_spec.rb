# frozen_string_literal: true

require "timeout"
require_relative "programs"

RSpec.describe "A full queue", default_float: :float32 do
  let(:limit) { 64 }

  before do
    Load.gate(0.01).wait
    Belay.configure { |config| config.max_pending_ops = limit }
  end

  def queue_one(gate) = gate.matmul(gate)

  # Filling the operand of the gate's product is queued work too, and would free a place later.
  def settle
    sleep 0.001 until Belay.stats[:pending_ops] <= 1
  end

  def fill_queue(gate)
    settle
    queue_one(gate) until Belay.stats[:pending_ops] >= limit || gate.ready?
  end

  describe "with on_backlog = :wait" do
    it "makes a call wait for room, and loses nothing" do
      producer, results = Load.while_busy do |gate|
        settle
        queued = []
        thread = Thread.new { (limit * 3).times { queued << queue_one(gate) } }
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
      target = Load.while_busy do |gate|
        Belay.zeros([1, 1]).wait.tap do |array|
          fill_queue(gate)
          expect { Timeout.timeout(0.01) { gate.matmul(gate, out: array) } }.to raise_error(Timeout::Error)
        end
      end
      Belay.wait_all
      expect(target.item).to eq(0)
    end

    it "lets a callback overfill it without deadlock" do
      total = nil
      Belay.ones(1).on_ready { total = (limit * 3).times.reduce(Load.gate(0.03)) { |sum, _| sum + 1 }.item }
      Belay.wait_all(timeout: 60)
      expect(total).to eq((limit * 3) + 1)
    end
  end

  describe "with on_backlog = :raise" do
    before { Belay.configure { |config| config.on_backlog = :raise } }

    def while_full
      Load.while_busy do |gate|
        target = Belay.zeros([1, 1]).wait
        settle
        expect { (limit + 1).times { queue_one(gate) } }.to raise_error(Belay::BacklogError)
        yield gate, target
      end
    end

    it "raises BacklogError, queues nothing, and takes calls again later" do
      array = while_full do |gate, target|
        held = Belay.stats.slice(:pending_ops, :pinned_handles, :argument_bytes)
        expect { gate.matmul(gate, out: target) }.to raise_error(Belay::BacklogError)
        expect(Belay.stats).to include(held)
        target
      end
      Belay.wait_all
      expect(array.item).to eq(0)
      expect(queue_one(Load.gate(0.01)).item).to eq(1)
    end

    it "still answers reads of finished arrays" do
      while_full { |_, target| expect([target[0, 0], target.to_a, target.ready?]).to eq([0, [[0]], true]) }
    end

    it "is announced by backlogged? well before the first refusal" do
      expect(Belay.backlogged?).to be(false)
      Load.while_busy do |gate|
        limit.times { queue_one(gate) unless Belay.backlogged? }
        expect(Belay.backlogged?).to be(true)
        expect { (limit / 8).times { queue_one(gate) } }.not_to raise_error
      end
      Belay.wait_all
      expect(Belay.backlogged?).to be(false)
    end

    it "counts the bytes of logged writes, and warns of those too" do
      expect(output_of(<<~RUBY, env: { "BELAY_ON_BACKLOG" => "raise" })).to eq(["[true, true]"])
        buffer = Belay.zeros([1024, 64])
        Load.column_sums(buffer, Load.endless)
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
      calls = Load.while_busy do |gate|
        fill_queue(gate)
        Queue.new.tap do |queue|
          Belay.on_drain { queue << Belay.backlogged? }
          sleep 0.01
          expect(queue).to be_empty
        end
      end
      expect(Thread.new { calls.pop }.join(60)&.value).to be(false)

      Load.while_busy { |gate| fill_queue(gate) }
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
