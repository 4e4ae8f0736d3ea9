# frozen_string_literal: true

require_relative "programs"

RSpec.describe "A factorisation that cannot be cut into short chunks", :unchecked, default_float: :float32 do
  # `long` takes many seconds, which no program here waits for.
  def output_beside_long(script)
    output_of(<<~RUBY, env: { "BELAY_THREADS" => "1" })
      require "timeout"
      long, = Belay::Linalg.svd(Belay::Random.normal([3500, 3500]).wait)
      #{script}
      p long.ready?
    RUBY
  end

  it "leaves a wait open to Timeout, and other threads running" do
    expect(output_beside_long(<<~RUBY)).to eq(%w[Timeout::Error Belay::TimeoutError true false])
      ticks = 0
      Thread.new { loop { ticks += sleep(0.001).succ } }
      p((Timeout.timeout(0.05) { long.wait } rescue $!.class))
      before = ticks
      3.times { long.wait(timeout: 0.05) rescue @error = $! }
      p @error.class, ticks > before
    RUBY
  end

  it "holds up neither small operations nor far cheaper factorisations, even with one thread" do
    expect(output_beside_long(<<~RUBY)).to eq(%w[300.0 0.5 2.0 false])
      p Belay.ones(300, 300).then { _1.matmul(_1) }[0, 0]
      p Belay::Linalg.inv(Belay.eye(400) * 2)[0, 0], Belay::Linalg.eigh(Belay.eye(400) * 2).first[0]
    RUBY
  end

  it "holds up neither `system` nor exit" do
    expect(output_beside_long("sleep 0.05; p system('true')")).to eq(%w[true false])
  end

  it "is run again by a child that was forked in the middle of it" do
    expect(output_of(<<~RUBY)).to eq(["[true, 0]", "[true, 0]", "3.0"])
      # A fork waits for what was queued before it, so another thread queues this meanwhile.
      [900, 1400, 2200].each do |n|
        a = Belay::Random.normal([n, n], dtype: :float64).then { _1 + _1.T }.wait
        latch = Latch.new
        Thread.new do
          Load.until_blocked(Thread.main)
          @factors = Belay::Linalg.eigh(a)
          latch.open(after: 0.02)
        end
        child = fork
        # Nothing can hold a chunk half done. If it had ended before the fork, a larger one is tried.
        exit!(2) if !child && @factors.last.ready?
        status = Process.wait2(child).last if child
        next if status&.exitstatus == 2

        abort status.inspect if child && !status.success?
        values, vectors = @factors
        Belay.wait_all
        p [a.matmul(vectors[true, -1]).allclose?(vectors[true, -1] * values[-1]), Belay.stats[:pending_ops]]
        exit unless child
        break
      end
      Process.wait(fork { p Belay::Linalg.eigh(Belay.eye(300) * 3).first[0] })
    RUBY
  end

  it "needs few threads, however many are queued at once" do
    expect(output_of(<<~RUBY, env: { "BELAY_THREADS" => "2" }).first.to_i).to be_between(1, 2)
      a = Belay::Random.normal([130, 130]).wait
      Array.new(200) { Belay::Linalg.eigh(a).first }.each(&:wait)
      p Dir["/proc/self/task/*/comm"].count { File.read(_1) == "belay-long\\n" }
    RUBY
  end

  # An eigh of order 512 takes 9 MB of scratch, for a result of 2 MB.
  describe "under memory_limit" do
    it "refuses a workspace that cannot fit" do
      expect(output_of(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => (16 << 20).to_s })).to eq(["Belay::OutOfMemoryError"])
        p((Belay::Linalg.eigh(Belay.ones(1, dtype: :float64).broadcast_to([1000, 1000])) rescue $!.class))
      RUBY
    end

    it "runs matrices in turn if there is workspace for only one" do
      env = { "BELAY_MEMORY_LIMIT" => (24 << 20).to_s, "BELAY_THREADS" => "4" }
      expect(output_of(<<~RUBY, env:)).to eq(["[2.0, 2.0, 2.0, 2.0]"])
        matrix = (Belay.eye(512, dtype: :float64) * 2).wait
        p Belay::Linalg.eigh(matrix.broadcast_to([4, 512, 512])).first[true, 0].to_a
      RUBY
    end

    {
      "solve" => ["[1150, 1150]", "Belay::Linalg.solve(a, a[_1])"], "argsort" => ["400_000", "a.argsort(axis: nil)"],
      "diff" => ["500_000", "a.diff(12)"]
    }.each do |name, (shape, call)|
      it "lets calls of #{name} that fit one at a time take turns" do
        expect(output_of(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => (25 << 20).to_s })).to eq(["[true]"])
          a = Belay::Random.normal(#{shape}, dtype: :float64).wait
          p Array.new(3) { #{call} }.map { _1.isfinite.all? }.uniq
        RUBY
      end
    end

    it "collects garbage that is in the workspace's way" do
      expect(output_of(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => (24 << 20).to_s })).to eq(["2.0"])
        matrix = (Belay.eye(512, dtype: :float64) * 2).wait
        GC.disable
        18.times { Belay.ones(1 << 18).wait }
        p Belay::Linalg.eigh(matrix).first[0]
      RUBY
    end
  end
end
