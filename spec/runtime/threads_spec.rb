# frozen_string_literal: true

require "timeout"
require_relative "programs"

RSpec.describe "Ruby threads", default_float: :float32 do
  waits = {
    "wait" => :wait.to_proc, "to_a" => :to_a.to_proc, "a scalar read" => ->(latched) { latched[0, 0] },
    "inspect" => :inspect.to_proc, "wait_all" => ->(_) { Belay.wait_all }
  }

  waits.each do |name, call|
    it "run during #{name}, which Timeout can interrupt without harming the result" do
      latch = Latch.new
      expect { Timeout.timeout(0.05) { call.call(latch.array) } }.to raise_error(Timeout::Error)
      waiter = Load.until_blocked(Thread.new { call.call(latch.array) })
      expect([waiter.status, latch.array.ready?]).to eq(["sleep", false])
      latch.open
      waiter.join
      expect(latch.array.item).to eq(1)
    end
  end

  it "run during each of those while the waiting thread computes" do
    expect(output_of(<<~RUBY)).to eq(%w[5 false])
      endless = Load.endless
      waits = [-> { endless.wait }, -> { endless.to_a }, -> { endless[0, 0] }, -> { endless.inspect }, -> { Belay.wait_all }]
      p waits.count { Load.until_blocked(Thread.new(&_1)).then { |waiter| sleep(0.02) && waiter.kill.join } }
      p endless.ready?
    RUBY
  end

  it "can be killed while they wait, running their ensure blocks" do
    result = Latch.hold do |latched|
      ensured = []
      waiters = waits.map do |name, call|
        Thread.new do
          call.call(latched)
        ensure
          ensured << name
        end
      end
      waiters.each { |thread| Load.until_blocked(thread).kill.join }
      expect(ensured).to match_array(waits.keys)
      latched
    end
    Belay.wait_all
    expect(result.item).to eq(1)
    expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
  end

  it "go on waiting after Thread#wakeup" do
    latch = Latch.new
    waiter = Thread.new { latch.array.wait.ready? }
    10.times { Load.until_blocked(waiter).wakeup }
    Load.until_blocked(waiter) && latch.open
    expect(waiter.value).to be(true)
  end

  it "all wake when the array they wait for is ready" do
    latched = Latch.timed(0.05)
    expect(Array.new(16) { |number| Thread.new { (latched * number).item } }.map(&:value)).to eq((0...16).to_a)
  end

  it "lose no update to an array that they share" do
    counts = Belay.zeros([500, 5])
    Array.new(4) do |column|
      Thread.new do
        500.times do |row|
          Load.column_sums(counts, Latch.timed(0.01)) if (row % 200).zero?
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
