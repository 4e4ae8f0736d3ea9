# frozen_string_literal: true

require_relative "stress_helper"

RSpec.describe "Recordings", :unchecked, default_float: :float32 do
  it "of half a million operations can be gone through, or dropped, inside a Fiber" do
    length = scaled(500_000)
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["[#{length}.0, 1.0]", "true"])
      def chain(start) = Belay.record { #{length}.times.reduce(start) { |total, _| total + 1 } }
      zero = Belay.zeros([]).attach_grad
      Fiber.new { p [chain(zero).tap(&:backward).item, zero.grad.item] }.resume
      Thread.new { chain(zero) && nil }.join
      Fiber.new { p GC.start.nil? }.resume
    RUBY
  end

  it "of a long chain of writes into new arrays can be dropped" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["true"])
      w = Belay.ones(1).attach_grad
      length = #{scaled(100_000)}
      Thread.new { Belay.record { length.times.reduce(w) { |last, _| Belay.zeros(1).add!(last * w) } } && nil }.join
      Fiber.new { p GC.start.nil? }.resume
    RUBY
  end

  it "free their values at backward, and never keep themselves alive" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(%w[true true])
      w = Belay.ones(100_000).attach_grad
      def live = 3.times.map { Belay.wait_all || GC.start || Belay.stats[:live_bytes] }.last
      def loss(w)
        Belay.record do
          rows = Belay.ones(2, w.size)
          rows[1] = (rows[0] * 2) * w.exp
          rows.softmax.tap { _1.multiply!(_1.tanh) }.sum
        end
      end
      before = live
      kept = Thread.new { Array.new(#{scaled(50)}) { loss(w).tap(&:backward) } }.value
      p live - before < w.nbytes
      Thread.new { #{scaled(50)}.times { loss(w.dup.attach_grad.tap { |x| Belay.record { x.grad.add!(x) } }) } }.join
      p live - before < w.nbytes
      kept.clear
    RUBY
  end

  it "survive GC.stress and compaction" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["[4.0, 8.0]"])
      gradient = nil
      GC.stress = true
      loss = Belay.array([1.0, 2]).attach_grad.then do |w|
        gradient = w.grad
        Belay.record { (w.square * Latch.timed * [2, 2]).sum }
      end
      GC.stress = false
      GC.compact
      loss.backward
      p gradient.to_a
    RUBY
  end
end
