# frozen_string_literal: true

require_relative "stress_helper"

RSpec.describe "What queued work refers to", :unchecked, default_float: :float32 do
  subjects = {
    input: "a dropped input",
    output: "a dropped result",
    out_argument: "a dropped out: array",
    write_receiver: "the dropped receiver of a logged write",
    callback_receiver: "the dropped receiver of on_ready",
    callback_block: "what an on_ready block captured"
  }

  subjects.to_a.product(%i[full minor incremental compacting]) do |(subject, description), collection|
    it "keeps #{description} through #{collection} collection, and no longer than the work" do
      skip "this Ruby cannot compact" if collection == :compacting && !GC.respond_to?(:compact)

      count = scaled(200, least: 20)
      queued, finished = output_of(<<~RUBY).map(&:to_i)
        require #{File.expand_path("programs/liveness", __dir__).inspect}
        puts Liveness.new(:#{subject}, #{count}).survivors(:#{collection})
      RUBY
      expect(queued).to eq(count)
      # Ruby scans machine stacks conservatively, which may spare one or two.
      expect(finished).to be <= 2
    end
  end

  it "shows in pinned_handles and argument_bytes, which rise behind a slow reader and return to 0" do
    held = -> { Belay.stats.values_at(:pinned_handles, :argument_bytes) }
    Latch.hold do |latched|
      buffer = Belay.zeros([1000, 8])
      readings = [held.call]
      Load.column_sums(buffer, latched)
      buffer[0, 0] = 1.5
      readings << held.call
      1000.times { |row| buffer[row, true] = Array.new(8, row) }
      readings << held.call

      pins, bytes = readings.transpose
      expect(pins[1]).to be > pins[0]
      expect(bytes[1]).to be > bytes[0]
      expect(bytes[2]).to be >= 1000 * 8 * 4
    end
    Belay.wait_all
    expect(held.call).to eq([0, 0])
  end

  it "is released when the work fails or is skipped" do
    Latch.hold do |latched|
      failed = Belay.array([[1.0], [2.0]])[(latched[0] * 9).astype(:int64)]
      skipped = Array.new(50) { failed.matmul(latched) }
      skipped.each { |array| array[0, 0] = 1 }
    end
    EngineIsolation.drain
    expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
  end
end
