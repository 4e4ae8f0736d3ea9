# frozen_string_literal: true

require_relative "stress_helper"

RSpec.describe "Heap compaction", :unchecked, if: GC.respond_to?(:compact), default_float: :float32 do
  let(:move_everything) do
    growth = RUBY_VERSION < "3.2" ? "double_heap" : "expand_heap"
    "GC.verify_compaction_references(#{growth}: true, toward: :empty)"
  end

  it "leaves queued results, and the classes and Symbols that Belay holds, intact" do
    expect(output_of(<<~RUBY)).to eq(["Belay::ShapeError", "true", ":float32", "Belay::NDArray", "IndexError"])
      (Belay.ones(2) + Belay.ones(3)) rescue Belay.ones(1).dtype
      sums = Latch.hold do |latched|
        Array.new(100) { |value| Load.column_sums(Belay.full([2, 1], value + 0.5), latched) }.tap { #{move_everything} }
      end
      puts((Belay.ones(2) + Belay.ones(3) rescue $!.class))
      p sums.map(&:item) == Array.new(100) { |value| (2 * value) + 1 }
      p sums.first.dtype, sums.first[0, :rest].class
      puts((sums.first[Belay.array([9])].wait rescue $!.class))
    RUBY
  end

  it "hands each callback its own dropped receiver" do
    expect(output_of(<<~RUBY)).to eq(["true"])
      seen = Latch.hold do |latched|
        calls = []
        200.times do |number|
          label = "block \#{number}"
          sums = Load.column_sums(Belay.full([1, 1], number + 0.5), latched)
          sums.instance_variable_set(:@label, "receiver \#{number}")
          sums.on_ready { |result, _| calls << [result.item, label, result.instance_variable_get(:@label)] }
        end
        #{move_everything}
        calls
      end
      Belay.wait_all
      p seen.sort == Array.new(200) { |number| [number + 0.5, "block \#{number}", "receiver \#{number}"] }
    RUBY
  end

  # Ruby makes a page unreadable once it has moved anything out of it, though a pinned Thread stays there.
  it "leaves waiting threads alone" do
    expect(output_of(<<~RUBY)).to eq([scaled(100).to_s])
      latched = Latch.forever
      neighbours = []
      waiters = Array.new(#{scaled(100)}) do
        neighbours << Array.new(50) { Object.new }
        Thread.new { latched.wait }
      end
      waiters.each { Load.until_blocked(_1) }
      5.times { #{move_everything} }
      p waiters.count(&:alive?)
    RUBY
  end

  it "can run by itself during writes, operations and callbacks" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(%w[true true])
      GC.auto_compact = true
      random = Random.new(#{RSpec.configuration.seed})
      buffer = Belay.zeros([64, 4])
      plain = Array.new(64) { Array.new(4, 0.0) }
      verdicts = []
      rounds = #{scaled(20)}
      rounds.times do
        expected = [plain.transpose.map(&:sum)]
        Load.column_sums(buffer, Latch.timed(0.02)).on_ready { |sums, _| verdicts << (sums.to_a == expected) }
        500.times do
          row = random.rand(64)
          buffer[row, 0..] = plain[row] = Array.new(4) { random.rand(1000) + 0.5 }
        end
        GC.start
      end
      Belay.wait_all
      p buffer.to_a == plain, verdicts == [true] * rounds
    RUBY
  end
end
