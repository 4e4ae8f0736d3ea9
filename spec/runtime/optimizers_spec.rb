# frozen_string_literal: true

require_relative "../api/optimizer_helper"

RSpec.describe "An optimizer in the queue", device: :cpu do
  include OptimizerHelper

  def weights_behind(latched, dtypes)
    dtypes.map { |dtype| Belay.ones(1, 3, dtype:).attach_grad.tap { _1.grad[:rest] = latched } }
  end

  it "never waits" do
    weights = Latch.hold do |latched|
      weights_behind(latched, %i[float32 float64]).tap do |list|
        Belay::Optimizer.clip_grad_norm!(list, 100)
        optimizer = optimizer_of("Adam", list).step(skip_nonfinite: true)
        optimizer.load_state(optimizer.state).step
        expect(list.map(&:ready?)).to eq([false, false])
      end
    end
    expect(worst_error(joined(weights), plain("Adam", [1], [1], [1]) * 6)).to be < 1e-4
  end

  it "pins its arrays until the step is done, though the program has dropped them" do
    views = Latch.hold do |latched|
      weights = weights_behind(latched, [:float32] * 50)
      expect { optimizer_of("SGD", weights).step }.to change { Belay.stats[:pinned_handles] }.by_at_least(50)
      weights.map!(&:T).tap { GC.start }
    end
    Belay.wait_all
    expect(Belay.stats).to include(pinned_handles: 0, argument_bytes: 0)
    expect(worst_error(joined(views), [0.9] * 150)).to be < 1e-4
  end

  it "is refused whole by a full queue, or taken whole" do
    weights, steps = Latch.hold do |latched|
      optimizer = optimizer_of("SGD", list = weights_behind(latched, %i[float32 float64 float32]))
      Belay.configure do |config|
        config.max_pending_ops = Belay.stats[:pending_ops] + 13
        config.on_backlog = :raise
      end
      taken = 0
      expect { 9.times { optimizer.step && (taken += 1) } }.to raise_error(Belay::BacklogError)
      [list, taken]
    ensure
      Belay.configure { |config| config.on_backlog = :wait }
    end
    expect(steps).to be >= 2
    expect(worst_error(joined(weights), [1 - (0.1 * steps)] * 9)).to be < 1e-4
  end

  it "gives the same bits at any thread count, and in serial mode" do
    results = [[1, :async], [3, :async], [2, :serial]].map do |threads, engine|
      Belay.configure { |config| config.threads = threads }
      Belay.configure { |config| config.engine = engine }
      random = Belay::Random.new(3)
      weights = [200_001, 5, 70_000].map { with_gradient(random.normal(_1, dtype: :float32), random.normal(_1)) }
      norm = Belay::Optimizer.clip_grad_norm!(weights, 1)
      optimizer_of("AdamW", weights).step.step
      bits([norm, *weights]).hash
    end
    expect(results.uniq.size).to eq(1)
  end
end
