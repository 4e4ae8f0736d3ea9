# frozen_string_literal: true

require "belay/eventmachine"
require_relative "programs"

RSpec.describe "EventMachine" do
  # Runs a reactor until the block calls `finish`, and gives what was passed to that.
  def reactor
    outcome = :unfinished
    EM.run do
      EM.add_timer(60) { EM.stop }
      yield(lambda do |value|
        outcome = value
        EM.stop
      end)
    end
    outcome
  end

  it "runs a deferrable's callback on the reactor thread, with the array" do
    result = Latch.timed(0.03) * 4
    outcome = reactor do |finish|
      deferrable = result.to_deferrable
      expect(deferrable).to be_a(EM::Deferrable)
      deferrable.errback(&finish)
      deferrable.callback { |array| finish.call([array.equal?(result), array.ready?, EM.reactor_thread?]) }
    end
    expect(outcome).to eq([true, true, true])
  end

  it "runs its errback on the reactor thread, with the error, which counts as seen" do
    outcome = reactor do |finish|
      deferrable = Belay.array([1])[Belay.array([9])].to_deferrable
      deferrable.callback(&finish)
      deferrable.errback { |error| finish.call([error, EM.reactor_thread?]) }
    end
    expect(outcome).to match([be_a(IndexError), true])
    expect { Belay.wait_all }.not_to raise_error
  end

  it "keeps timers and writes going while the buffer is being read" do
    buffer, sums, heard = Latch.hold do |latched|
      matrix = Belay.zeros([10, 1], dtype: :float32)
      rows = (0...10).to_a
      reactor do |finish|
        before = Load.column_sums(matrix, latched)
        # The callback runs in some later reactor, which it must not stop.
        called = false
        before.to_deferrable.callback { called = true }
        EM.add_periodic_timer(0.001) { rows.empty? ? finish.call([matrix, before, called]) : matrix[rows.pop, 0] = 2 }
      end
    end
    expect([sums.item, buffer.sum.item, heard]).to eq([0, 20, false])
  end

  it "delivers each of many deferrables once, in one reactor after another" do
    2.times do
      latched = Latch.timed(0.02)
      values = []
      outcome = reactor do |finish|
        500.times do |number|
          (latched * number).to_deferrable.callback { finish.call(values) if values.push(_1.item).size == 500 }
        end
      end
      expect(outcome).to match_array(0...500)
    end
  end

  it "takes a block quietly just as a reactor stops, and keeps it for the next" do
    ran = false
    RSpec::Mocks.with_temporary_scope do
      # EventMachine frees its machine a moment before it says that it has stopped.
      allow(EM).to receive(:reactor_running?).and_return(true)
      expect(Belay.on_reactor { ran = true }).to be_nil
    end
    expect(reactor { |finish| EM.next_tick { finish.call(ran) } }).to be(true)
  end

  it "takes a deferrable from another thread" do
    outcome = reactor do |finish|
      Thread.new { Latch.timed(0.02).to_deferrable.callback { |array| finish.call(array.item) } }
    end
    expect(outcome).to eq(1)
  end

  it "is not disturbed by work that ends after the reactor has stopped" do
    expect(output_of(<<~RUBY)).to eq(["1.0"])
      require "belay/eventmachine"
      latched = Latch.timed
      EM.run do
        latched.to_deferrable
        EM.stop
      end
      Belay.wait_all
      p latched.item
    RUBY
  end

  it "lets a producer pause on backlogged? and resume on on_drain, and never be refused" do
    Belay.configure do |config|
      config.max_pending_ops = 32
      config.on_backlog = :raise
    end
    total = Latch.timed
    left = 300
    outcome = reactor do |finish|
      produce = lambda do
        (total += 1) && (left -= 1) until left.zero? || Belay.backlogged?
        next Belay.on_drain { EM.schedule(&produce) } if left.positive?

        total.to_deferrable.callback { |array| finish.call(array.item) }
      end
      produce.call
    end
    expect(outcome).to eq(301)
  end
end
