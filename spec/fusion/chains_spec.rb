# frozen_string_literal: true

require "timeout"

RSpec.describe "Fusion", :unchecked, default_float: :float32 do
  let(:shape) { [501, 403] }
  let(:a) { Belay::Random.new(1).normal(shape).wait }
  let(:b) { Belay::Random.new(2).normal(shape).wait }

  def kernels(&)
    [a, b].each(&:wait)
    FusionClock.profile(&).entries.flat_map { [_1.name] * _1.runs }.sort
  end

  # An intermediate that was fused and never computed.
  def fused(array) = array.tap { (array + 1).wait }

  it "runs a chain as one kernel" do
    expect(kernels { (((a * b) + a).tanh * 0.5) + a }).to eq(["fused(* + tanh * +)"])
  end

  it "runs a chain inside the reduction that follows it" do
    expect(kernels { (a - b).square.sum(axis: 0) }).to eq(["fused(- square sum)"])
  end

  it "runs a chain inside a write, a cast and an op that can fail" do
    out = Belay.zeros(shape).wait
    expect(kernels { out[:rest] = a * b }).to eq(["fused(* []=)"])
    expect(kernels { (a * 9).astype(:int32).div(3) }).to eq(["fused(* astype div)"])
  end

  it "counts what the branches of a chain share only once" do
    names = kernels { 4.times.inject(a) { |x, _| (x * x) + (x * b) - (x / 3) + x }.sum }
    expect(names).to match([start_with("fused(")])
  end

  it "runs a long chain over many views as one kernel", device: :cpu do
    views = [0..-3, 1..-2, 2..].repeated_permutation(2).map { |rows, columns| a[rows, columns] }
    expect(kernels { views.each_with_index.map { |view, at| ((view * at) + 1).abs.sqrt }.inject(:+) }.size).to eq(1)
  end

  it "fuses arrays that are too small to be queued", device: :cpu do
    x = a[0...70].wait
    expect(kernels { (x * x) + x }).to eq(["fused(* +)"])
  end

  it "stops putting off single operations that are needed at once, until a chain comes", device: :cpu do
    x = a[0...70].wait
    count = ->(&block) { Belay.stats[:completed_ops].then { block.call && (Belay.stats[:completed_ops] - _1) } }
    FusionClock.stopped do
      at_once = Array.new(100) { count.call { @sum = x + x }.tap { @sum.wait } }
      chains = Array.new(40) { count.call { ((x * x) + x).wait } }
      expect([at_once.sum, chains.last(5)]).to match([be_between(85, 99), [1] * 5])
    end
  end

  it "stores a node that a second kernel needs" do
    names = kernels { a.exp.then { |shared| 4.times { shared.sum } } }
    expect(names).to eq(["exp", "fused(exp sum)", "sum", "sum", "sum"])
  end

  it "computes a node once rather than under a broadcast" do
    stacked = Belay::Random.normal([3, *shape]).wait
    expect(kernels { stacked + a.exp }).to eq(["+", "exp"])
  end

  it "gives small views, rows and numbers the same results with and without an expression" do
    x = a[0...8, 0...24].dup.wait
    pairs = [[x[true, 3..9], x.flip(axis: 0)[true, 11..17]], [x, x[2]], [x[true, 1..], x[3, 1..]], [2.5, x[true, 5..]],
             [x.reshape(2, 4, 24), x[5]], [x[true, 0..0], x[0, 0..0]], [x[0...0], x[0]]]
    results = -> { pairs.product(%i[- / <]).map { |(left, right), op| left.send(op, right).to_a } }
    planned = nil
    Belay.profile { planned = results.call }
    expect(results.call).to eq(planned)
  end

  it "fuses nothing in serial mode" do
    Belay.configure { _1.engine = :serial }
    expect(kernels { (a * b).sum }).to eq(["*", "sum"])
  end

  it "cuts a long chain into pieces" do
    total = 3000.times.inject(Belay.zeros(shape)) { |sum, _| sum + 1 }
    expect([total.min.item, total.max.item]).to eq([3000, 3000])
  end

  it "keeps an array lazy for one tick of the clock, and starts it at the second" do
    names = [1, 2].map { |ticks| kernels { (a * b).tap { ticks.times { FusionClock.tick } } + a } }
    expect(names).to eq([["fused(* +)"], ["*", "+"]])
  end

  it "starts by itself what nothing fuses" do
    [a, b].each(&:wait)
    before = Belay.stats[:completed_ops]
    result = a * b
    Timeout.timeout(30) { sleep 0.005 until Belay.stats[:pending_ops] == 0 }
    expect([Belay.stats[:completed_ops] - before, result.ready?]).to eq([1, true])
  end

  it "leaves a fused intermediate with no pin and no place in the queue" do
    product = fused(a * b)
    Belay.wait_all
    expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
    expect(product[3, 4]).to eq((a[3, 4, :rest] * b[3, 4, :rest]).item)
  end

  {
    "a scalar write" => ->(array) { array[7, 7] = 99 },
    "a row write" => ->(array) { array[7] = Array.new(403, 99) },
    "a write through positions" => ->(array) { array[[7, 8]] = 99 },
    "an overlapping write" => ->(array) { array[1.., true] = array[..-2, true] * 3 },
    "a fill" => ->(array) { array.fill!(99) },
    "an update in place" => ->(array) { array.add!(array.flip(axis: 0) * 2) },
    "a product into it" => ->(array) { Belay.ones(501, 2).matmul(Belay.ones(2, 403), out: array) },
    "a failure" => ->(array) { array[Belay.array([9999])] = 1 }
  }.each do |name, change|
    it "gives an intermediate its old value after #{name}" do
      views = [a, a.T, a[(0..).step(2), true], a[7].broadcast_to(shape)]
      expected = views.map { |view| (view.dup * 2).to_binary }
      doubled = views.map { |view| fused(view * 2) }
      change.call(a)
      expect(doubled.map(&:to_binary) == expected).to be(true)
    end
  end

  it "keeps a failure in an intermediate after its input is cleared, and out of its neighbours" do
    a[0, true][Belay.array([9999])] = 1
    failed, sound = [a[..399], a[1..]].map { |rows| (rows * 2).tap { |doubled| (doubled + 1).start } }
    a[0] = 1
    expect { failed.wait }.to raise_error(IndexError, /9999/)
    expect(sound == a[1..] * 2).to be(true)
  end

  it "counts a lazy array against the queue's limit" do
    Belay.configure { |config| config.max_pending_ops = 2 }
    pending = Array.new(200) { |step| (a * step).then { Belay.stats[:pending_ops] } }
    expect(pending.max).to be_between(1, 2)
  end
end
