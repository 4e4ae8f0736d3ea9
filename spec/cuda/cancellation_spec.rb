# frozen_string_literal: true

require_relative "cuda_helper"

RSpec.describe "Belay.cancellable on a GPU", :simulated, :unchecked do
  include CudaHelper

  it "fails the tasks that the GPU has not been given, and finishes a write with all that it needs" do
    results, ring, stats = simulate(<<~RUBY)
      ring = Belay.zeros(4, dtype: :float32, device: :cuda).wait
      results = nil
      holding do
        job = Belay.cancellable do
          results = Array.new(400) { |k| (ring + k).cumsum }
          ring.add!(results[300].cumsum)
        end
        raise "nothing was stopped" unless job.cancel
      end
      outcomes = results.map.with_index { |result, k| error_of { raise "wrong" unless result[-1] == 4 * k }&.[](/\\A[\\w:]+Error/) }
      report [outcomes[300], outcomes.last, outcomes.uniq.size]
      report ring.to_a
      Belay.wait_all
      report Belay.stats.values_at(:pending_ops, :pinned_handles)
    RUBY
    expect([results, ring, stats]).to eq([[nil, "Belay::CancelledError", 2], [300, 900, 1800, 3000], [0, 0]])
  end

  it "gives the GPU only two large kernels at a time" do
    finished, = simulate(<<~RUBY, CUDA_SIM_EDGE_BLOCKS: 1)
      wide = Belay.ones([], dtype: :float32, device: :cuda).broadcast_to([1 << 33])
      wide.sum.wait
      results = nil
      holding do
        before = launches
        job = Belay.cancellable { results = Array.new(20) { wide.sum } }
        await { launches > before }
        job.cancel
        await { results.last.ready? }
      end
      report results.count { |result| error_of { result.wait }.nil? }
    RUBY
    expect(finished).to be_between(1, 2)
  end

  it "keeps a later write from a cancelled result out of its array" do
    error, values = simulate(<<~RUBY)
      require #{File.expand_path("../support/latch", __dir__).inspect}
      ring = Belay.ones(1, 1, dtype: :float32, device: :cuda)
      result = nil
      Latch.hold do |latched|
        Belay.cancellable { result = latched.to(:cuda) * 2 }.cancel
        ring.add!(result + 1)
        report error_of { ring.wait }
      end
      report ring.to_a
    RUBY
    expect([error, values]).to match([/\ABelay::CancelledError.*changed nothing/, [[1]]])
  end
end
