# frozen_string_literal: true

require_relative "programs"

RSpec.describe "The memory budget", default_float: :float32 do
  # Each program has a limit of 64 MiB, in which one array of `side` by `side` fits and two do not.
  def under_limit(program) = output_of("Belay.configure { _1.memory_limit = 64 << 20 }; side = 3200; #{program}")

  it "keeps an array's memory reserved for a queued write, when the operation before that fails" do
    expect(under_limit(<<~RUBY)).to eq(%w[refused 2.0])
      first, second = Array.new(2) { Latch.new }
      failing = first.array.astype(:int64).div(0).astype(:float32)
      result = failing.broadcast_to([side, 1]).matmul(Belay.ones(1, side))
      Load.fill(result, 2, second.array)
      first.open
      sleep 0.001 until Belay.stats[:pending_ops] == 2
      Belay.configure { |config| config.on_backlog = :raise }
      begin
        Belay.ones(side, side)
      rescue Belay::BacklogError
        puts "refused"
      end
      second.open
      puts result[-1, -1]
      Load.drain
    RUBY
  end

  it "has a write over a failed array wait for the save that holds it, if there is memory for only one of the two" do
    expect(under_limit(<<~RUBY)).to eq(%w[7.0])
      require "tmpdir"
      Dir.mktmpdir do |folder|
        failed = Belay.array([[1]]).div(0).astype(:float32).broadcast_to([side, 1]).matmul(Belay.ones(1, side))
        Load.drain
        Belay.save_async(File.join(folder, "first.npy"), Latch.timed(0.3))
        Belay.save_async(File.join(folder, "second.npy"), failed)
        puts failed.fill!(7)[-1, -1]
        Load.drain
      end
    RUBY
  end

  it "saves no casts for the gradients of 16-bit products" do
    expect(under_limit(<<~RUBY)).to eq(%w[100.0])
      weight = Belay.eye(1024, dtype: :float16).attach_grad
      Belay.record { 100.times.reduce(Belay.ones(1, 1024, dtype: :float16)) { |it, _| it.matmul(weight) } }.backward
      puts weight.grad[0, 0]
    RUBY
  end

  it "keeps only the part of a buffer that a recording has read, whatever else reads the buffer" do
    expect(under_limit(<<~RUBY)).to eq(%w[99.0])
      buffer = Belay.zeros(1_000_000)
      weight = Belay.ones(8).attach_grad
      losses = Array.new(100) do |step|
        Belay.record { (weight * buffer[0...8]).sum }.tap { (buffer * 2).sum && buffer[0] = step + 1 }
      end
      losses.last.backward
      puts weight.grad[0]
    RUBY
  end
end
