# frozen_string_literal: true

require_relative "cuda_helper"

RSpec.describe "Work on a GPU", :simulated, default_float: :float32 do
  include CudaHelper

  def streams(pattern) = named(pattern).map { _1.details["stream"] }.uniq

  it "is launched whole before any of it has run, though each op needs the last and one can fail" do
    reports = simulate(<<~RUBY)
      a = Belay.arange(8, device: :cuda).wait
      before = launches
      result = holding do
        20.times { a = a.div(a * 0 + 1) + 1 }
        await { launches == before + 80 }
        report a.ready?
        a
      end
      report result.to_a
    RUBY
    expect(reports).to eq([false, (20..27).to_a])
  end

  it "copies and computes on three streams, which wait for each other by events alone" do
    reports = simulate(<<~RUBY)
      mark
      result = holding do
        (Belay.arange(4).to(:cuda) * 2).to("cuda:1").add(1).to(:cpu).tap do
          await { File.read(ENV["CUDA_SIM_TRACE"]).include?("cuMemcpyDtoHAsync") }
        end
      end
      report result.to_a
    RUBY
    expect(reports).to eq([[1, 3, 5, 7]])
    expect([/HtoD/, /Launch/, /Peer/, /DtoH/].flat_map { streams(_1) }.uniq.size).to eq(5)
    expect([named(/WaitEvent/).size, named(/Synchronize/).size]).to eq([4, 0])
  end

  it "uploads the next chunk of a stream without waiting for the last one's kernels" do
    simulate(<<~RUBY)
      total = Belay.zeros(4, device: :cuda).wait
      mark
      holding do
        Belay.stream(Belay.ones(6, 4), rows: 2, device: :cuda) { |chunk, _| total.add!(chunk.sum(axis: 0)) }
        await { launches == 7 }
      end
      total.wait
    RUBY
    expect(named(/HtoD/).size).to eq(3)
    expect(streams(/WaitEvent/)).to eq(streams(/Launch/))
  end

  it "keeps its pins and pool slots until the GPU has finished" do
    reports = simulate(<<~RUBY)
      def held = Belay.stats.values_at(:pending_ops, :pinned_handles, :argument_bytes).map(&:positive?)
      a = Belay.ones(3, device: :cuda).wait
      holding do
        a.add!([1, 2, 3])
        await { launches == 2 }
        GC.start
        sleep 0.05
        report held
      end
      Belay.wait_all
      report held
      report a.to_a
    RUBY
    expect(reports).to eq([[true] * 3, [false] * 3, [2, 3, 4]])
  end

  it "stores many small writes with one launch, and reads them back meanwhile" do
    reports = simulate(<<~RUBY)
      ring = Belay.zeros(100, 4, device: :cuda).wait
      rows = Array.new(100) { [_1] * 4 }
      sum = nil
      holding do
        # The callback must see the array before the writes, so they all wait for the GPU.
        ring.add!(1).on_ready {}
        mark
        3000.times { |step| ring[step % 100, step % 3] = step }
        ring[7] = rows[7]
        report [ring[99, 2], ring[7].to_a]
        sum = ring.sum
      end
      report sum.item
    RUBY
    expect(reports).to eq([[2999, [7] * 4], (2700...3000).reject { _1 % 100 == 7 }.sum + 28 + 99])
    expect(named(/Launch/).count { _1.details["kernel"] == "put" }).to eq(1)
  end

  it "sends a lone write by itself, with nothing waiting for it" do
    script = "a = Belay.zeros(2, device: :cuda).wait; a[1] = 5; await { launches == 2 }; report a.to_a"
    expect(simulate(script)).to eq([[0, 5]])
  end

  it "holds up neither the CPU nor a timeout" do
    reports = simulate(<<~RUBY)
      Belay.configure { _1.threads = 1 }
      a = Belay.ones(3, device: :cuda).wait
      holding do
        stuck = a.sum.to(:cpu)
        report Belay.ones(500, 500).sum.item
        report error_of { stuck.wait(timeout: 0.02) }
      end
    RUBY
    expect(reports).to match([250_000, /TimeoutError/])
  end

  it "lets the process exit while it is still in flight" do
    expect(simulate(<<~RUBY)).to eq([false])
      a = Belay.ones(3, device: :cuda).wait
      File.write(ENV["CUDA_SIM_HOLD"], "")
      500.times { a += 1 }
      report a.ready?
    RUBY
  end
end
