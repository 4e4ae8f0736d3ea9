# frozen_string_literal: true

require_relative "stress_helper"

RSpec.describe "Half a million dependent operations", :unchecked, default_float: :float32 do
  let(:length) { scaled(500_000) }

  # The queue is made long enough to hold the whole chain behind the latch.
  let(:prelude) do
    <<~RUBY
      Belay.configure { |config| config.max_pending_ops = 1_000_000 }
      def chain(start) = #{length}.times.reduce(start) { |total, _| total + 1 }
    RUBY
  end

  it "can be read, with the default queue" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["#{length}.0"])
      p #{length}.times.reduce(Latch.timed - 1) { |total, _| total + 1 }.item
    RUBY
  end

  it "can be read inside a Fiber" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["#{length}.0"])
      #{prelude}
      p Fiber.new { Latch.hold { chain(_1 - 1) }.item }.resume
    RUBY
  end

  it "can be dropped unread, and collected inside a Fiber" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["[0, 0]"])
      #{prelude}
      latch = Latch.new
      Thread.new { chain(latch.array) && nil }.join
      Fiber.new do
        GC.start
        latch.open
        Belay.wait_all
        GC.start
      end.resume
      p Belay.stats.values_at(:pending_ops, :pinned_handles)
    RUBY
  end

  it "can be left queued at exit" do
    expect(output_of(<<~RUBY, timeout: 120)).to eq(["false"])
      #{prelude}
      p chain(Latch.forever).ready?
    RUBY
  end

  it "pass a failure from the first to the last" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["IndexError"])
      #{prelude}
      last = Latch.hold { chain(Belay.ones(1)[(_1[0] * 9).astype(:int64)]) }
      p((last.item rescue $!.class))
    RUBY
  end

  it "can be views of views" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["[0, 1, 2]"])
      Fiber.new do
        p #{length}.times.reduce(Belay.arange(3)) { |view, _| view.flip }.to_a
        GC.start
      end.resume
    RUBY
  end
end
