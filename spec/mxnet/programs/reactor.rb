# frozen_string_literal: true

# Writes into one array from EventMachine while products over it are queued, and never waits.
# Usage: reactor.rb stress|churn WRITES

require "belay/mxnet"
require "eventmachine"
require_relative "../../support/load"

ND = MXNet::NDArray
hazard = ARGV[0]
writes = Integer(ARGV[1])
per_tick = [writes / 40, 500].min
random = Random.new(45)

a = ND.zeros([200, 8])
plain = Array.new(200) { [0.0] * 8 }
snapshots = []
overlapped = done = 0
latch = nil

# A product that reads `a`. It cannot start until the next is queued, and heavy work has ended.
queue_heavy_work = lambda do
  latch&.open
  latch = Latch.new
  latched = MXNet::NDArray(Load.busy * latch.array)
  snapshots << [ND.dot(latched.broadcast_to([1, 200]), a), plain.map(&:dup)]
end

write = lambda do |row, column, value|
  case done % 16
  when 5 then a[row] = plain[row] = Array.new(8) { value + _1 }
  when 9 then a[row, 2..3] = plain[row][2, 2] = [value, -value]
  when 13 then a[row][column] = plain[row][column] = value
  else a[row, column] = plain[row][column] = value
  end
end

if hazard == "churn"
  Thread.new do
    kept = []
    1.step do |round|
      kept[round % 50] = Array.new(200) { "x" * _1 }
      Thread.pass
    end
  end
end

tick = lambda do
  if (done % (writes / (hazard == "stress" ? 2 : 10))).zero?
    GC.stress = false
    queue_heavy_work.call
  end
  GC.stress = hazard == "stress"
  per_tick.times do
    done.zero? ? write.call(180, 0, 267.55) : write.call(random.rand(180), random.rand(8), random.rand(40_000) / 100.0)
    done += 1
    overlapped += 1 unless snapshots.last.first.to_belay.ready?
  end
  done < writes ? EM.next_tick(tick) : EM.stop
end
EM.run { EM.next_tick(tick) }
GC.stress = false
latch.open

sums_match = snapshots.all? do |sums, rows|
  sums[0].to_a.zip(rows.transpose).all? { |sum, column| (sum - column.sum).abs <= 1e-5 * column.sum(&:abs) }
end
puts "writes #{done}", "a[180, 0] #{a[180, 0].as_scalar.round(4)}"
puts "final #{a.to_a.flatten == plain.flatten.pack("f*").unpack("f*")}"
puts "snapshots #{sums_match}", "overlapped #{overlapped.positive?}"
