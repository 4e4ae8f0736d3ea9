# frozen_string_literal: true

require_relative "programs"

RSpec.describe "Memory that is kept for later", :unchecked, device: :cpu do
  # Runs the script, which calls `note` in each round. Gives the most array memory in MB, and whether it was backlogged.
  def peak_of(script)
    Dir.mktmpdir("belay") do |dir|
      output_of(<<~RUBY, timeout: 180).first.split.then { |megabytes, backlogged| [megabytes.to_i, backlogged] }
        Dir.chdir(#{dir.inspect})
        peak, backlogged = 0, false
        note = -> { peak, backlogged = [peak, Belay.stats[:live_bytes]].max, backlogged || Belay.backlogged? }
        #{script}
        Belay.wait_all
        puts "\#{peak / 1_000_000} \#{backlogged && !Belay.backlogged?}"
      RUBY
    end
  end

  it "holds back a loop that saves a ring and writes to it" do
    expect(peak_of(<<~RUBY)).to match([be < 300, "true"])
      ring = Belay.zeros(2_500_000)
      Belay.save_async("first.npy", Latch.timed(1))
      40.times { |round| Belay.save_async("ring.npy", ring); ring[0] = round; note.call }
      abort "a save is wrong" unless Belay.load("ring.npy")[0] == 38
    RUBY
  end

  it "holds back a loop that saves temporaries" do
    expect(peak_of(<<~RUBY)).to match([be < 350, "true"])
      Belay.save_async("first.npy", Latch.timed(1))
      40.times { |round| Belay.save_async("a.npz", a: Belay.full(2_500_000, round)); note.call }
    RUBY
  end

  it "holds back a loop whose callbacks are slow" do
    expect(peak_of(<<~RUBY)).to match([be < 350, "true"])
      1000.times { |round| Belay.full(125_000, round).on_ready { sleep 0.002 }; note.call }
    RUBY
  end

  it "counts results that a reactor has yet to take" do
    expect(output_of(<<~RUBY)).to eq(%w[true false])
      require "belay/eventmachine"
      EM.run do
        5.times { Belay.zeros(4_000_000).to_deferrable }
        Belay.wait_all
        p Belay.backlogged?
        Belay.on_drain { Belay.on_reactor { p(Belay.backlogged?); EM.stop } }
      end
    RUBY
  end

  it "stops counting them when the reactor stops" do
    expect(output_of(<<~RUBY)).to eq(%w[true false])
      require "belay/eventmachine"
      EM.run { 5.times { Belay.zeros(4_000_000).to_deferrable }; Belay.wait_all; p Belay.backlogged?; EM.stop }
      5.times { Belay.zeros(4_000_000).to_deferrable }
      Belay.wait_all
      p Belay.backlogged?
    RUBY
  end

  it "does not hold back a thread that the callbacks are waiting for" do
    expect(output_of(<<~RUBY)).to eq(%w[250 done])
      queue = SizedQueue.new(1)
      250.times { Belay.ones(131_072).on_ready { |result| queue << result } }
      p Array.new(250) { queue.pop.size }.size
      lock = Mutex.new
      lock.synchronize { 8.times { Belay.ones(5_000_000).on_ready { lock.synchronize { } } } }
      puts "done"
    RUBY
  end

  it "counts an array once, however many saves and callbacks keep it, and one huge array as no backlog" do
    expect(peak_of(<<~RUBY)).to match([be < 200, "false"])
      Belay.configure { _1.memory_limit = 64 << 20 }
      big = Belay.zeros(3_000_000).wait
      release = Queue.new
      10.times { |row| Belay.save_async("a.npy", big); big[row..].on_ready { release.pop }; note.call }
      release.close
    RUBY
  end

  it "refuses more under on_backlog = :raise, and lets other work, small results and callbacks' own calls go on" do
    expect(output_of(<<~RUBY)).to eq(["Belay::BacklogError", "2.0", "inner"])
      Belay.configure { _1.on_backlog = :raise }
      release = Queue.new
      Belay.ones(1).on_ready { release.pop; Belay.ones(1_000_000).on_ready { puts "inner" } }
      1000.times { Belay.zeros(1_000_000).wait.on_ready { } } rescue p $!.class
      p (Belay.ones(1_000_000) * 2).max.on_ready { }.item
      release.close
    RUBY
  end
end
