# frozen_string_literal: true

require "timeout"
require_relative "programs"

RSpec.describe "Ruby threads", default_float: :float32 do
  waits = {
    "wait" => :wait.to_proc, "to_a" => :to_a.to_proc, "a scalar read" => ->(gate) { gate[0, 0] },
    "inspect" => :inspect.to_proc, "wait_all" => ->(_) { Belay.wait_all }
  }

  waits.each do |name, call|
    it "run during #{name}, which Timeout can interrupt without harming the result" do
      result = Load.while_busy do |gate|
        ticks = 0
        ticker = Thread.new { loop { sleep(0.001) && (ticks += 1) } }
        # A busy machine may not start the ticker during the first wait.
        has_ticked = 20.times.any? do
          before = ticks
          expect { Timeout.timeout(0.05) { call.call(gate) } }.to raise_error(Timeout::Error)
          ticks > before
        end
        expect(has_ticked).to be(true)
        gate
      ensure
        ticker.kill.join
      end
      expect(result.item).to eq(1)
    end
  end

  it "can be killed while they wait, running their ensure blocks" do
    result = Load.while_busy do |gate|
      ensured = []
      waiters = waits.map do |name, call|
        Thread.new do
          call.call(gate)
        ensure
          ensured << name
        end
      end
      waiters.each { |thread| Load.until_blocked(thread).kill.join }
      expect(ensured).to match_array(waits.keys)
      gate
    end
    Belay.wait_all
    expect(result.item).to eq(1)
    expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
  end

  it "go on waiting after Thread#wakeup" do
    gate = Load.gate
    waiter = Thread.new { gate.wait.ready? }
    begin
      Load.until_blocked(waiter).wakeup && sleep(0.005) while waiter.alive?
    rescue ThreadError
      # It ended between the check and the wakeup.
    end
    expect(waiter.value).to be(true)
  end

  it "all wake when the array they wait for is ready" do
    gate = Load.gate(0.05)
    expect(Array.new(16) { |number| Thread.new { (gate * number).item } }.map(&:value)).to eq((0...16).to_a)
  end

  it "lose no update to an array that they share" do
    counts = Belay.zeros([500, 5])
    Array.new(4) do |column|
      Thread.new do
        500.times do |row|
          Load.column_sums(counts, Load.gate(0.01)) if (row % 200).zero?
          counts[row, column] = row
          counts[true, 4].add!(1)
          Thread.pass if (row % 7).zero?
        end
      end
    end.each(&:join)
    expect(counts.sum(axis: 0).to_a).to eq(([124_750] * 4) + [1_000_000])
  end

  it "read whole writes, never half of one" do
    array = Belay.zeros(1 << 18)
    writer = Thread.new { 1.step { |value| array.fill!(value % 1000) && sleep(0.0001) } }
    torn = Array.new(100) do
      bytes = array.to_binary
      bytes != bytes[0, 4] * array.size
    end
    expect(torn).to all(be(false))
  ensure
    writer.kill.join
  end

  it "can be killed or timed out at any point of a call", :unchecked do
    expect(output_of(<<~RUBY, env: { "BELAY_MAX_PENDING_OPS" => "32" })).to eq(["[0, 0, 0]", "true"])
      require "timeout"
      random = Random.new(#{RSpec.configuration.seed})
      matrix = Belay.ones([200, 200])
      counter = Belay.zeros([200, 200])
      work = lambda do |*|
        loop do
          counter.add!(matrix.matmul(matrix) / 200)
          matrix[0, 0] = 1
          counter.on_ready {}
          counter.to_a if random.rand(20).zero?
        end
      end
      100.times do
        victim = Thread.new(&work)
        Timeout.timeout(random.rand(0.0001..0.003), &work) rescue Timeout::Error
        victim.kill.join
      end
      Belay.wait_all(timeout: 30)
      p Belay.stats.values_at(:pending_ops, :pinned_handles, :argument_bytes), counter.min == counter.max
    RUBY
  end
end
