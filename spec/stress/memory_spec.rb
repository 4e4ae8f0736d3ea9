# frozen_string_literal: true

require_relative "stress_helper"

# Each program goes through gigabytes and never asks for a full collection. `rake bench:memory` holds the real targets;
# the bound here only tells flat memory from growing memory.
RSpec.describe "Memory", :unchecked, default_float: :float32 do
  def expect_flat(script, prints:, env: {})
    *lines, peak = output_of(<<~RUBY, timeout: 300, env:)
      peak = 0
      sample = -> { peak = [peak, Belay.stats.values_at(:live_bytes, :cached_bytes, :argument_bytes).sum].max }
      #{script}
      p peak
    RUBY
    expect(lines).to eq(prints)
    expect(peak.to_i).to be_between(1, 1 << 29)
  end

  it "stays flat while 250 arrays of 64 MB are made and dropped" do
    expect_flat(<<~RUBY, prints: ["#{scaled(250)}.0"])
      total = #{scaled(250)}.times.sum do
        array = Belay.zeros(1 << 24)
        array[-1] = 1
        array[-1].tap { sample.call }
      end
      p total
    RUBY
  end

  it "stays flat while 5,000 fresh arrays of 4 MB are added to a total that nobody reads" do
    expect_flat(<<~RUBY, prints: [([scaled(5000).to_f] * 2).inspect])
      total = Belay.zeros(1 << 20)
      #{scaled(5000)}.times do
        total += Belay.ones(1 << 20)
        sample.call
      end
      sample.call && sleep(0.001) until total.ready?
      p [total.min.item, total.max.item]
    RUBY
  end

  { "dropped" => "frame = Belay.full(8_000_000, number + 1.0)", "overwritten" => "frame.add!(1)" }.each do |fate, step|
    [{}, { "BELAY_MEMORY_LIMIT" => "150000000" }].each do |env|
      it "stays flat while small fused results of #{fate} frames are kept#{", under a limit" if env.any?}" do
        expect_flat(<<~RUBY, prints: ["true"], env:)
          frame = Belay.zeros(8_000_000)
          kept = Array.new(#{scaled(50)}) do |number|
            #{step}
            (frame[...200_000] * 2).tap { |head| head.max.item && sample.call }
          end
          p kept.map { |head| head[-1] } == (2..#{2 * scaled(50)}).step(2).to_a
        RUBY
      end
    end
  end

  it "computes kept fused results to free their inputs, even when memory is full" do
    expect(output_of(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => "96100000" })).to eq(["8000000.0", "[2.0, 4.0, 6.0]"])
      kept = Thread.new do
        frames = (1..3).map { |number| Belay.full(8_000_000, number.to_f).wait }
        Belay.configure { |config| config.memory_limit = 200_000_000 }
        frames.map { |frame| (frame[...200_000] * 2).tap { |head| head.max.item } }
      end.value
      Belay.configure { |config| config.memory_limit = 96_100_000 }
      p Belay.ones(8_000_000).wait.sum.item, kept.map { |head| head[-1] }
    RUBY
  end

  it "fits one array after another, though no two fit together" do
    expect(output_of(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => "8000000" })).to eq([scaled(30).to_s])
      p #{scaled(30)}.times.sum { Belay.ones(5_000_000, dtype: :uint8).wait[0] }
    RUBY
  end

  it "is reported to Ruby, yet brings few major collections as it grows" do
    reported, majors = output_of(<<~RUBY).map(&:to_i)
      GC.start
      before = GC.stat
      kept = Array.new(2) { Belay.ones(750_000).wait }
      p GC.stat(:oldmalloc_increase_bytes) - before[:oldmalloc_increase_bytes]
      100.times { kept << Belay.ones(1_000_000).wait }
      p GC.stat(:major_gc_count) - before[:major_gc_count]
    RUBY
    expect([reported, majors]).to match([be >= 3_000_000, be_between(1, 4)])
  end

  [1, 2].each do |threads|
    it "lets finalizers compute during the collections that it prompts, on #{threads} threads" do
      expect(output_of(<<~RUBY, env: { "BELAY_THREADS" => threads.to_s })).to eq(["[300.0]", "true"])
        ones = Belay.ones(300, 300)
        seen = []
        finalizer = proc { seen << ones.matmul(ones)[0, 0] }
        old = Array.new(#{scaled(50)}) { Object.new.tap { ObjectSpace.define_finalizer(_1, finalizer) } }
        4.times { GC.start }
        old.clear
        Load.busy
        kept = Array.new(60) { Belay.ones(1_000_000).wait }
        p seen.uniq, kept.all? { |array| array[-1] == 1 }
      RUBY
    end
  end

  it "stays flat when the dropped arrays had grown old" do
    expect_flat(<<~RUBY, prints: ["#{(4 * scaled(300)) - 8}.0"])
      recent = []
      #{scaled(300)}.times do |number|
        recent = recent.last(3) << Belay.full(1 << 22, number + 0.5).wait
        2.times { GC.start(full_mark: false) }
        sample.call
      end
      p recent.sum { |array| array[0] }
    RUBY
  end
end
