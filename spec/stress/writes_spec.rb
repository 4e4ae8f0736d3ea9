# frozen_string_literal: true

require_relative "stress_helper"

RSpec.describe "Slice writes", :unchecked, default_float: :float32 do
  let(:seed) { RSpec.configuration.seed }

  it "keep their values, a million times, beside slow readers and a thread that allocates" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["final true", "snapshots true", "overlapped true"])
      random = Random.new(#{seed})
      buffer = Belay.zeros([200, 8])
      plain = Array.new(200) { Array.new(8, 0.0) }
      churn = Thread.new do
        kept = []
        1.step do |round|
          kept[round % 50] = Array.new(200) { |size| "x" * size }
          Thread.pass
        end
      end

      snapshots = []
      overlapped = 0
      latch = nil
      period = #{scaled(50_000)}
      (20 * period).times do |count|
        if (count % period).zero?
          latch = Latch.new
          snapshots << [Load.column_sums(buffer, latch.array), plain.transpose.map(&:sum)]
        end
        overlapped += 1 if count % period == period / 2 && !snapshots.last.first.ready?
        latch.open if count % period == period / 2
        row = random.rand(200)
        column = random.rand(6)
        value = random.rand(4096) + 0.5
        case random.rand(8)
        when 0 then buffer[row, true] = plain[row] = Array.new(8) { |offset| value + offset }
        when 1 then buffer[row, column..(column + 2)] = plain[row][column, 3] = [value, -value, 1.0]
        when 2
          buffer[row, (0..).step(4)] = value
          plain[row][0] = plain[row][4] = value
        when 3
          buffer[(row - 1)..row, column] = [value, 2.0] if row.positive?
          plain[row - 1][column], plain[row][column] = value, 2.0 if row.positive?
        else buffer[row, column] = plain[row][column] = value
        end
      end
      churn.kill

      puts "final \#{buffer.to_a == plain}"
      puts "snapshots \#{snapshots.all? { |sums, expected| sums.to_a == [expected] }}"
      puts "overlapped \#{overlapped == 20}"
    RUBY
  end

  it "keep their values under GC.stress, with a large product queued" do
    expect(output_of(<<~RUBY, timeout: 300)).to eq(["[[0.0, 0.0]]", "[20000.0, 0.0]"])
      buffer = Belay.zeros([200, 2])
      latch = Latch.new
      before = Load.column_sums(buffer, Load.busy * latch.array)
      GC.stress = true
      200.times { |row| buffer[row, 0] = row + 0.5 }
      latch.open
      GC.stress = false
      p before.to_a, buffer.sum(axis: 0).to_a
    RUBY
  end

  it "keep temporary keys and values of every kind under GC.stress" do
    expected = [[1, 2, 3], [4, 0, 5], [6, 7, 2**62], [8, 9, 10]].map { |row| row.map(&:to_f) }
    expect(output_of(<<~RUBY, timeout: 300)).to eq([expected.inspect, "[[19.0, 18.0, #{(2**62).to_f}]]"])
      buffer = Belay.zeros([4, 3])
      total = Belay.zeros([1, 3])
      latch = Latch.new
      Load.column_sums(buffer, latch.array)
      GC.stress = true
      buffer[0, true] = [1, 2.0, Rational(3)]
      buffer[1, (0..).step(2)] = [4, 5].dup
      buffer[[2, 2], [0, 1]] = Belay.array([6, 7])
      buffer[2, -1] = 2**62
      buffer[3.., :rest] = Belay.from_binary([8, 9, 10].pack("f*"), [3], dtype: :float32)
      Belay.invoke("sum".dup, buffer, "axis".dup => 0, "keepdims".dup => true, "out".dup => total)
      GC.stress = false
      latch.open
      p buffer.to_a, total.to_a
    RUBY
  end

  it "capture their arguments at the call" do
    buffer = Latch.hold do |latched|
      Belay.zeros([3, 2]).tap do |matrix|
        Load.column_sums(matrix, latched)
        rows = [0, 2]
        values = [[1, 2], [3, 4]]
        matrix[rows, true] = values
        rows.fill(1)
        values.each(&:clear)
        GC.start
      end
    end
    expect(buffer.to_a).to eq([[1, 2], [0, 0], [3, 4]])
  end

  it "do not reach work queued earlier, and neither does a change to the String that an array came from" do
    x, y = Latch.hold do |latched|
      bytes = [1, 2].pack("f*")
      source = Belay.from_binary(bytes, [1, 2], dtype: :float32)
      scaled = latched.matmul(source) * 10
      bytes[0, 8] = [8, 9].pack("f*")
      source[0, true] = [3, 4]
      GC.start
      [source, scaled]
    end
    expect([x.to_a, y.to_a]).to eq([[[3, 4]], [[10, 20]]])
  end
end
