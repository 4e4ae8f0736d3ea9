# frozen_string_literal: true

require_relative "cuda_helper"

RSpec.describe "A GPU's memory", :unchecked, default_float: :float32 do
  include CudaHelper

  mebibyte = 1 << 20
  # Only the ends of each grid run, which is all that these specs read.
  small_gpu = { CUDA_SIM_MEMORY: 64 * mebibyte, CUDA_SIM_EDGE_BLOCKS: 1 }
  claims_more = { **small_gpu, CUDA_SIM_FREE: 1 << 40 }
  prelude = <<~RUBY
    def large(value = 1) = Belay.full(2 << 20, value, dtype: :float32, device: :cuda).start
    def churn = 60.times.sum { large(_1)[-1] }
  RUBY

  it "is counted apart from the host's, and cached when it is freed" do
    keys = %i[live_bytes cuda_live_bytes]
    GC.start
    before = Belay.stats.slice(*keys)
    array = Belay.zeros(mebibyte, dtype: :uint8, device: :cuda).wait
    expect(Belay.stats.slice(*keys)).to include(live_bytes: be <= before[:live_bytes],
                                                cuda_live_bytes: be >= array.size)
  end

  it "refuses at the call what could never fit, or does not fit now" do
    Belay.configure { |config| config.cuda_memory_limit = Belay.stats[:cuda_live_bytes] + (5 * mebibyte) }
    expect { Belay.zeros(2**32, device: :cuda) }.to raise_error(Belay::OutOfMemoryError, /cuda_memory_limit is/)
    kept = []
    expect { 200.times { kept << Belay.zeros(mebibyte / 4, device: :cuda).start } }
      .to raise_error(Belay::OutOfMemoryError, /on cuda:0: \d+ are in use/)
    expect(kept.last[-1]).to eq(0)
  end

  context "when simulated", :simulated do
    it "never refuses a call of many steps that has just enough memory" do
      expect(simulate(<<~RUBY)).to eq([[0] * 100])
        array = Belay.ones(10_000, device: :cuda).wait
        Belay.configure { |config| config.cuda_memory_limit = 4 * array.nbytes }
        report Array.new(100) { Thread.new { array.diff(12)[0] }.value }
      RUBY
    end

    it "is reused, so that a loop calls the driver's allocator a few times only" do
      expect(simulate("#{prelude}report churn", **small_gpu)).to eq([1770])
      expect(named(/cuMemAlloc/).size).to be_between(1, 8)
    end

    it "prompts collections as it grows, long before its limit" do
      reports = simulate("#{prelude}churn; report Belay.stats.values_at(:cuda_live_bytes, :cuda_cached_bytes).sum",
                         **small_gpu, CUDA_SIM_MEMORY: 512 * mebibyte)
      expect(reports.first).to be < 128 * mebibyte
    end

    it "collects and tries again at its limit, even with the GC disabled" do
      expect(simulate("#{prelude}GC.disable; report churn", **small_gpu)).to eq([1770])
    end

    it "fits one array after another, though no two fit together" do
      script = "report 30.times.sum { Belay.ones(40 << 20, dtype: :uint8, device: :cuda).wait[0] }"
      expect(simulate(script, **small_gpu)).to eq([30])
    end

    waits = {
      "a wait" => "report churn",
      "a callback" => "q = Queue.new; 60.times { |n| large(n).on_ready { q << _1[-1] } }\n" \
                      "report 60.times.sum { q.pop }",
      "polling" => "report 60.times.sum { |n| large(n).tap { |a| await { a.ready? } }[-1] }",
      "a fiber" => "require #{File.expand_path("../runtime/minimal_scheduler", __dir__).dump}\n" \
                   "Fiber.set_scheduler(MinimalScheduler.new); Fiber.schedule { report churn }"
    }
    waits.each do |name, script|
      it "collects and tries again when the driver refuses, during #{name}" do
        expect(simulate("#{prelude}GC.disable\n#{script}", **claims_more)).to eq([1770])
        expect(named(/cuMemAlloc/).map(&:result)).to include(2)
      end
    end

    it "gives back cached blocks of other sizes before it gives up" do
      expect(simulate(<<~RUBY, **claims_more)).to eq([[1] * 6])
        report [3, 40, 7, 50, 1, 60].map { |n| aside { Belay.ones(n << 20, dtype: :uint8, device: :cuda).wait[-1] } }
      RUBY
      expect(named(/cuMemFree_v2/)).not_to be_empty
    end

    it "fails only the op that the driver has no memory for" do
      reports = simulate(<<~RUBY, **claims_more)
        #{prelude}
        kept = Array.new(9) { large(_1) }
        report error_of { kept.last.wait }
        report kept[7][-1]
        kept.clear
        report large(5)[0]
      RUBY
      expect(reports).to match([/OutOfMemoryError: cuMemAlloc_v2 failed on cuda:0 .* queued at .*script.rb/, 7, 5])
    end

    it "waits for memory that an op which it has overtaken will let go" do
      reports = simulate(<<~RUBY, BELAY_CUDA_MEMORY_LIMIT: mebibyte)
        require #{File.expand_path("../support/load", __dir__).dump}
        def shuffle = Belay::Random.permutation(10_000, device: :cuda).wait.size
        aside { shuffle }
        aside { Belay.zeros(7 << 15).to(:cuda).wait.add!(Latch.timed(1)[0].to(:cuda)) && nil }
        report shuffle
      RUBY
      expect(reports).to eq([10_000])
    end

    it "keeps a budget for each GPU" do
      script = 'report Array.new(10) { Belay.ones(2 << 20, device: "cuda:#{_1 % 2}").wait }.sum { _1[0] }' # rubocop:disable Lint/InterpolationCheck
      expect(simulate(script, **small_gpu)).to eq([10])
    end

    it "bounds the pinned memory of uploads that the GPU has not reached" do
      reports = simulate(<<~RUBY)
        source = Belay.ones(1 << 20).wait
        Belay.ones(1, device: :cuda).wait
        copies = holding do
          Array.new(40) { source.to(:cuda) }.tap { await { Belay.stats[:cuda_staging_bytes] >= 64 << 20 }; sleep 0.1 }
        end
        report copies.sum { _1[-1] }
        report Belay.stats[:cuda_staging_bytes]
      RUBY
      expect(reports).to match([40, be <= 80 * mebibyte])
    end

    it "is indexed rightly at 2**32 + 1 elements" do
      reports = simulate(<<~RUBY, CUDA_SIM_EDGE_BLOCKS: 2, CUDA_SIM_MEMORY: 1 << 36)
        a = Belay.zeros((2**32) + 1, dtype: :uint8, device: :cuda)
        a[0] = 3
        a[-1] = 9
        b = (a + 1).wait
        report [b[0], b[1], b[-2], b[-1]]
        report [a.argmax, a.max, a[1..].argmax].map(&:item)
        report (a.flip * 2).wait.then { [_1[0], _1[-1]] }
        report a[[2**32, 0]].to_a
      RUBY
      expect(reports).to eq([[4, 1, 1, 10], [2**32, 9, (2**32) - 1], [18, 6], [9, 3]])
    end
  end

  it "gives the driver back an idle cache", :simulated do
    expect(simulate(<<~RUBY)).to eq([[true, true], [0, 0]])
      aside { Belay.ones(1 << 20, device: :cuda).to(:cpu).wait && nil }
      GC.start
      held = -> { Belay.stats.values_at(:cuda_cached_bytes, :cuda_staging_bytes) }
      report held.call.map(&:positive?)
      await { held.call.sum.zero? }
      report held.call
    RUBY
  end
end
