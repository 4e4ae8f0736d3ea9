# frozen_string_literal: true

require "tmpdir"
require_relative "programs"

RSpec.describe "a small write to an array that has snapshots", device: :cpu do
  side = 512
  # Each writes a number that depends on `k`, and is called on Belay's array and on a copy that has no snapshot.
  writes = {
    "an element" => ->(ring, k) { ring[k % 7, 3] = -k },
    "a row" => ->(ring, k) { ring[k % 7] = Array.new(side) { _1 - k } },
    "a column" => ->(ring, k) { ring[true, k % 7] = -k },
    "a reversed column" => ->(ring, k) { ring.flip(axis: 0)[true, k % 7] = Belay.arange(side, dtype: ring.dtype) - k },
    "a block" => ->(ring, k) { ring[(k % 7)..(k % 7) + 3, 2..4] = -k },
    "positions" => ->(ring, k) { ring[[k % 7, 9, 9, 500], Belay.array([3, 4, 4, 5])] = [-k, 1, 2, 3] },
    "add! on a view" => ->(ring, k) { ring[true, (k % 7)..(k % 7)].add!(k + 1) },
    "scatter_add!" => ->(ring, k) { ring[3].scatter_add!([k % 7, 3, 3], k + 1) },
    "out:" => ->(ring, k) { ring[100 + k].cumsum(out: ring[k % 7]) }
  }

  let(:ring) { Belay.arange(side * side, dtype: :float32).reshape(side, side).wait }

  # A lazy array that has been fused, and so is computed only if it is read.
  def temporary(view) = FusionClock.stopped { (view - 1).tap { _1.sum.start } }

  def growth
    GC.disable
    Belay.wait_all
    before = Belay.stats[:live_bytes]
    yield
    Belay.wait_all
    Belay.stats[:live_bytes] - before
  ensure
    GC.enable
  end

  writes.each do |name, write|
    it "copies nothing for #{name}, and each temporary gives the values of its moment" do
      plain = ring.dup
      expected = Array.new(9) { |k| (plain - 1).wait.tap { write.call(plain, k) } }
      late = nil
      expect(growth { late = Array.new(9) { |k| temporary(ring).tap { write.call(ring, k) } } }).to be < ring.nbytes / 8
      expect(late.rotate(4) + [ring]).to eq(expected.rotate(4) + [plain])
    end

    it "does the same for #{name} that waits in the queue" do
      plain = ring.dup
      expected = Array.new(5) { |k| (plain - 1).wait.tap { 2.times { |j| write.call(plain, k + j) } } }
      late = Latch.hold do |latched|
        Load.column_sums(ring, latched)
        Array.new(5) { |k| temporary(ring).tap { 2.times { |j| write.call(ring, k + j) } } }
      end
      expect(late + [ring]).to eq(expected + [plain])
    end
  end

  it "copies nothing for a recording, whose gradient is that of the old values" do
    weight = Belay.ones(side, 1, dtype: :float32).tap(&:attach_grad)
    expected = ring.T.matmul(Belay.ones(side, 1, dtype: :float32)).wait
    loss = Belay.record { ring.matmul(weight).sum }
    expect(growth { writes.each_value.with_index(&->(write, k) { write.call(ring, k) }) }).to be < ring.nbytes / 8
    loss.backward
    expect(weight.grad).to eq(expected)
  end

  %w[npy npz safetensors params].each do |format|
    it "copies nothing for pending saves as #{format}, each of which has the values of its call" do
      plain = ring.dup
      expected = writes.each_value.map.with_index { |write, k| plain.dup.tap { write.call(plain, k) } }
      Dir.mktmpdir do |dir|
        Belay.wait_all
        grown = Latch.hold do |latched|
          # The later saves wait for this one.
          Belay.save_async("#{dir}/first.npy", latched)
          before = Belay.stats[:live_bytes]
          writes.each_value.with_index do |write, k|
            Belay.save_async("#{dir}/#{k}.#{format}", format == "npy" ? ring : { "ring" => ring })
            write.call(ring, k)
          end
          ring.wait && (Belay.stats[:live_bytes] - before)
        end
        loaded = Array.new(writes.size) { |k| Belay.load("#{dir}/#{k}.#{format}") }
        expect([loaded.map { format == "npy" ? _1 : _1["ring"] }, grown]).to match([eq(expected), be < ring.nbytes / 8])
      end
    end
  end

  it "saves the values of the call while writes go on" do
    big = Belay.arange(6_000_000, dtype: :int32).wait
    random = Random.new(1)
    Dir.mktmpdir do |dir|
      3.times do
        expected = big.dup.wait
        save = Belay.save_async("#{dir}/big.npz", big)
        big[random.rand(big.size)] = -random.rand(100) until save.ready?
        expect(Belay.load(save.value).values).to eq([expected])
      end
    end
  end

  it "gives old values through any view, after any mixture of writes, small and large" do
    views = [:itself, :T, ->(a) { a[100..400] }, ->(a) { a[true, (0..).step(3)] }, lambda { |a|
                                                                                     a.flip(axis: 1)[3..300, 200..]
                                                                                   },
             ->(a) { a[0..299, :new, true].broadcast_to([300, 2, side]) }, ->(a) { a[4] }].map(&:to_proc)
    large = [->(a, _) { a.add!(1) }, ->(a, k) { a[0..200] = k }, ->(a, k) { a[a > 200_000] = k },
             ->(a, k) { 3000.times { |j| a[j % side, j % 509] = k + j } }]
    random = Random.new(RSpec.configuration.seed)
    plain = ring.dup
    late = []
    400.times do |k|
      views.sample(random:).then { |view| late << [temporary(view.call(ring)), (view.call(plain) - 1).wait] }
      write = (random.rand(25).zero? ? large : writes.values).sample(random:)
      [ring, plain].each { write.call(_1, k) }
      late.delete_at(random.rand(late.size)).then { |found, wanted| expect(found).to eq(wanted) } if late.size > 12
    end
    expect(ring).to eq(plain)
  end

  it "keeps from a temporary the error of a later write" do
    expected = (ring - 1).wait
    late = temporary(ring)
    ring[Belay.array([0, side]), 0] = 5
    expect(late).to eq(expected)
    expect { ring.wait }.to raise_error(IndexError)
  end

  it "keeps for a temporary an error that a later write clears" do
    ring[Belay.array([side]), 0] = 5
    late = temporary(ring)
    ring[true, 0] = 1
    expect { late.wait }.to raise_error(IndexError)
  end

  it "keeps for a temporary the failure of elements that are later written" do
    failed = Belay.ones(side, side, dtype: :int32).div(Belay.zeros([], dtype: :int32))
    expect { failed.wait }.to raise_error(ZeroDivisionError)
    failed[1..] = 3
    whole, sound = [failed, failed[1..]].map { temporary(_1) }
    failed[0] = 1
    failed[1, 1] = 9
    expect { whole.wait }.to raise_error(ZeroDivisionError)
    expect([sound.max.item, failed.max.item]).to eq([2, 9])
  end

  it "collects dead temporaries rather than copy for them, however many writes there are" do
    expect(Float(output_of(<<~RUBY).first)).to be < 1.1
      ring = Belay.zeros(2048, 1024, dtype: :float32).wait
      peaks = Array.new(400) do |k|
        Thread.new { (ring - 1).square.sum.item }.join if k % 10 == 0
        k == 399 ? ring[0..400] = k : 4.times { ring[true, k] = k }
        ring.wait && Belay.stats[:live_bytes]
      end
      puts peaks.max.fdiv(ring.nbytes)
    RUBY
  end
end
