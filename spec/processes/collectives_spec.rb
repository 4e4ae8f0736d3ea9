# frozen_string_literal: true

require_relative "processes_helper"
require_relative "programs/collectives"

RSpec.describe "the collectives of a launched group", device: :cpu do
  include ProcessesHelper

  dtypes = %i[float32 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float64]

  (1..4).each do |size|
    it "match one process on #{size} ranks", :unchecked do
      outcomes = launch(size) { CollectiveCheck.new(_1, device: "cpu", dtypes:, large_rows: 100_003).call }
      expect(outcomes).to eq([[221, []]] * size)
    end
  end

  it "give the same results in serial mode" do
    values = launch(2) do |group|
      Belay.configure { _1.engine = :serial }
      [group.all_reduce([1, group.rank]), group.all_gather(group.rank), group.broadcast([group.rank], root: 1),
       group.all_to_all([group.rank, 5]), group.all_to_allv([7], send_counts: [0, 1], recv_counts: [group.rank] * 2)]
        .map { [_1.ready?, _1.to_a] }
    end
    expect(values.last).to eq([true].product([[2, 1], [0, 1], [1], [5, 5], [7, 7]]))
  end

  it "move and sum complex numbers, which have no other reduction" do
    values = launch(2) do |group|
      own = Belay.array([1i, group.rank, 2 - 1i])
      results = [group.all_reduce(own).to_a, group.all_gather(own[..0]).to_a]
      group.all_reduce(own, op: :max)
    rescue Belay::DTypeError => e
      [*results, e.message]
    end
    expect(values).to all(match([[2i, 1, 4 - 2i], [1i, 1i], /only op :sum/]))
  end

  it "work in place, and cast into out:" do
    values = launch(3) do |group|
      own = (Belay.arange(3) + (10 * group.rank)).share
      [group.all_to_all(own, out: own).to_a, group.all_reduce(own, out: own).to_a,
       group.all_reduce(own, op: :max, out: Belay.zeros(3, dtype: :float64)).to_a]
    end
    expect(values[1]).to eq([[1, 11, 21], [3, 33, 63], [3.0, 33.0, 63.0]])
  end

  it "push into the views of an array that was shared before the launch" do
    table = Belay.zeros(3, 3, dtype: :int64).share
    launch(3) { |group| group.all_to_all(Belay.arange(3) + (10 * group.rank), out: table[group.rank]).then { nil } }
    expect(table.to_a).to eq([[0, 10, 20], [1, 11, 21], [2, 12, 22]])
  end

  it "return at once, see their input as it was, and leave the one worker free while a peer is late" do
    reader, writer = IO.pipe
    seen = launch(2) do |group|
      next reader.read(1).then { group.all_reduce(Belay.ones(4)).to_a } if group.rank == 1

      Belay.configure { _1.threads = 1 }
      input = Belay.ones(4)
      total = group.all_reduce(input) * 2
      input[0] = 50
      product = Belay.ones(300, 300).then { _1.matmul(_1) }
      # Polled, since a wait would run queued work on this thread.
      states = [eventually { product.ready? }, total.ready?, error_of { total.wait(timeout: 0.01) }]
      writer.write(".")
      [*states, eventually { total.ready? }, total.to_a]
    end
    expect(seen).to match([[true, false, /TimeoutError/, true, [4.0] * 4], [2.0] * 4])
  end

  it "order each rank's uses of shared memory, with no wait" do
    shared = Belay.zeros(2, 300, 300).share
    seen = launch(2) do |group|
      ones = Belay.ones(300, 300)
      Array.new(10) do |round|
        (ones * round).matmul(ones, out: shared[group.rank])
        group.all_reduce([0])
        shared[1 - group.rank].mean.tap { group.all_reduce([0]) }
      end.map(&:item)
    end
    expect(seen).to eq([Array.new(10) { _1 * 300.0 }] * 2)
  end

  it "come before the uses of an array that is imported while they are queued", :linux do
    reader, writer = IO.pipe
    seen = launch(2) do |group|
      own = Belay.zeros(1).share
      handle = own.export.then { group.broadcast(Belay.from_binary(_1, _1.size, dtype: :uint8)) }.to_binary
      reader.read(1).then { own.fill!(7) } if group.rank.zero?
      group.all_reduce([0])
      copy = Belay.import(handle).dup
      writer.write(".")
      group.barrier
      [copy.item, own.item]
    end
    expect(seen).to eq([[7, 7], [7, 0]])
  end

  it "run callbacks, appear in a profile, and hold nothing afterwards" do
    seen = launch(2) do |group|
      totals = Queue.new
      profile = Belay.profile { group.all_reduce(Belay.ones(2)).on_ready { |total, _| totals << total.to_a } }
      Belay.wait_all
      [totals.pop, profile.to_s, Belay.stats.values_at(:pending_ops, :pinned_handles, :argument_bytes)]
    end
    expect(seen).to all(match([[2.0, 2.0], /all_reduce/, [0, 0, 0]]))
  end

  it "have no gradient" do
    errors = launch(2) do |group|
      weights = Belay.ones(2).attach_grad(:write)
      error_of { Belay.record { group.all_reduce(weights * 2).sum }.backward }
    end
    expect(errors).to all(match(/GradientError.*all_reduce/))
  end

  it "map a peer's shared output once, and let go of it when the peer does", :linux do
    counts = launch(2) do |group|
      before = segments
      pushed = Thread.new do
        out = Belay.zeros(2).share
        Array.new(3) { group.all_to_all(Belay.ones(2), out:).wait.then { (segments - before).size } }
      end.value
      group.barrier
      GC.start
      2.times { group.barrier }
      [*pushed, (segments - before).size]
    end
    expect(counts).to eq([[2, 2, 2, 0]] * 2)
  end

  it "do not run out of descriptors when each is given a new shared out:" do
    sums = launch(2) do |group|
      Process.setrlimit(:NOFILE, Dir.children("/proc/self/fd").size + 100)
      Array.new(400) { group.all_reduce([1], out: Belay.array([0]).share).item }
    end
    expect(sums).to eq([[2] * 400] * 2)
  end

  it "can be made again after a full queue has turned them away" do
    reader, writer = IO.pipe
    seen = launch(2) do |group|
      next reader.read(1).then { [1, 2].map { group.all_reduce([_1]).item } } if group.rank == 1

      Belay.configure { |config| config.on_backlog = :raise and config.max_pending_ops = 1 }
      first = group.all_reduce([1])
      refusal = error_of { group.all_reduce([2]) }
      writer.write(".")
      [refusal, first.item, group.all_reduce([2]).item]
    end
    expect(seen).to match([[/BacklogError/, 2, 4], [2, 4]])
  end

  it "take no turn when there is no memory to keep the old values of an out: that needs a cast" do
    reader, writer = IO.pipe
    seen = launch(2) do |group|
      input = Belay.ones(1 << 19, dtype: :float32).wait
      out = Belay.ones(1 << 19, dtype: :float64).wait
      recorded = Belay.record { (Belay.ones(1, dtype: :float64).attach_grad(:write) * out).sum }.wait
      GC.start
      if group.rank.zero?
        pending = group.all_reduce([1])
        Belay.configure { _1.on_backlog = :raise and _1.memory_limit = input.nbytes + out.nbytes + (3 << 20) }
        refusal = error_of { group.all_reduce(input, out:) }
        Belay.configure { _1.memory_limit = 1 << 40 }
        writer.write(".")
      end
      pending ||= reader.read(1).then { group.all_reduce([1]) }
      [refusal, pending.item, group.all_reduce(input, out:).max.item, group.all_reduce([2]).item, recorded.size]
    end
    expect(seen).to match([[/BacklogError/, 2, 2, 4, 1], [nil, 2, 2, 4, 1]])
  end
end
