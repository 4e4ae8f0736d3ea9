# frozen_string_literal: true

require_relative "programs"

fusion_clock = File.expand_path("../support/fusion_clock", __dir__)

RSpec.describe "A program that runs for long", device: :cpu, default_float: :float32 do
  it "gets no major collection from small writes between statistics" do
    expect(output_of(<<~RUBY)).to eq(%w[0 true])
      require #{fusion_clock.inspect}
      ring = Belay::Random.uniform([8192, 4096]).wait
      3.times { GC.start }
      majors = GC.stat(:major_gc_count)
      peaks = Array.new(20) do |k|
        ring[k, 0] = 2
        FusionClock.stopped { ((ring - ring.mean(axis: 0)) / ring.std(axis: 0)).abs.max(axis: 0).wait }
        Belay.stats[:live_bytes]
      end
      p GC.stat(:major_gc_count) - majors, peaks.max < 1.1 * ring.nbytes
    RUBY
  end

  it "gets none when memory only comes back to a level that it has had" do
    expect(output_of(<<~RUBY)).to eq(%w[0])
      # Only the stack holds these arrays, so minor collections can free them.
      burst = ->(depth = 6) { Belay.ones(10_000_000).wait.then { |held| (depth == 1 || burst.call(depth - 1)) && held.size } }
      lull = -> { 30.times { Belay.ones(1 << 22).wait } }
      2.times { burst.call && lull.call }
      majors = 0
      GC.singleton_class.prepend(Module.new { define_method(:start) { |**how| super(**how).tap { majors += 1 if how[:full_mark] } } })
      4.times { burst.call && lull.call }
      p majors
    RUBY
  end

  it "is left with no more than the fused results that it keeps, after wait_all" do
    expect(output_of(<<~RUBY).map(&:to_f)).to all(be < 1.5)
      require #{fusion_clock.inspect}
      share = ->(kept) { Belay.wait_all || p(Belay.stats[:live_bytes].fdiv(kept.sum(&:nbytes))) }
      fused = ->(input) { FusionClock.stopped { (input[0...250_000] * 2).tap { _1.sum.start } } }
      kept = Thread.new { Array.new(100) { fused.call(Belay.ones(1_000_000)) } }.value
      share.call(kept)
      kept += Thread.new { Array.new(50) { Belay.ones(1_000_000).wait }.map(&fused) }.value
      Belay.wait_all
      GC.start
      share.call(kept)
    RUBY
  end

  it "gives its idle cache back" do
    expect(output_of(<<~RUBY, timeout: 120)).to eq(%w[true 0])
      Thread.new { [1 << 12, 1 << 22].each { |size| Array.new(8) { Belay.ones(size).wait } } }.join
      GC.start
      p Belay.stats[:cached_bytes].positive?
      sleep 0.05 while Belay.stats[:cached_bytes].positive?
      p Belay.stats[:cached_bytes]
    RUBY
  end

  it "runs tiny steps on the spot again, once they have been behind" do
    state = Latch.hold { |latched| (1..2000).reduce(latched) { |sum, _| sum + 1 } }
    # A caller that gives the queue no time stays ahead of it, or at best one step behind.
    in_a_row = 0
    steps = (2001..5_000_000).find { (in_a_row = (state += 1).ready? ? in_a_row + 1 : 0) == 1000 }
    expect(state.item).to eq(steps + 1)
  end

  it "keeps a large lazy array fusable for as long as it could not start" do
    profile = FusionClock.profile do
      Latch.hold do |latched|
        lazy = Belay.zeros(1, 1).broadcast_to([1024, 1024]) + latched
        15.times { FusionClock.tick }
        lazy.sum
      end
    end
    expect(profile.entries.map(&:name)).to include("fused(+ sum)").or include("fused(add sum)")
  end
end
