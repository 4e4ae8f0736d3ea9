# frozen_string_literal: true

require "etc"
require_relative "programs"

RSpec.describe "Settings" do
  def set(**values)
    Belay.configure { |config| values.each { |name, value| config.public_send(:"#{name}=", value) } }
  end

  describe "Belay.configure" do
    it "changes each setting" do
      values = { threads: 3, max_pending_ops: 99, memory_limit: 1 << 33, on_backlog: :raise, engine: :serial,
                 huge_pages: false, cuda_memory_limit: 1 << 30, cuda_cache: false, default_float: :float32 }
      set(**values)
      expect(EngineIsolation.settings).to eq(values)
    end

    {
      threads: [0, -1, 1.5, "two", 10**30], max_pending_ops: [0, -1, :many], memory_limit: [-1, "lots"],
      on_backlog: [:drop, 1, nil], engine: [:turbo, 1, nil]
    }.each do |name, values|
      it "rejects a bad #{name} by name, and changes nothing", :unchecked do
        before = EngineIsolation.settings
        rejection = be_a(ArgumentError).or(be_a(TypeError)).or(be_a(RangeError))
        values.each do |value|
          expect { set(name => value) }.to raise_error(rejection.and(have_attributes(message: /#{name}/)))
        end
        expect(EngineIsolation.settings).to eq(before)
      end
    end

    it "can change the threads while work is running, and the bits do not depend on them" do
      values = Belay::Random.new(1).normal([512, 700], dtype: :float32)
      results = [1, 5, 2].map do |threads|
        running = Load.busy
        set(threads:)
        [values.sum, values.matmul(values.T), running].map(&:to_binary)
      end
      expect(results.uniq.size).to eq(1)
    end

    it "runs each call inline in :serial mode, after the work queued before" do
      earlier = Latch.timed(0.05)
      set(engine: :serial)
      result = Belay.ones([300, 300]).matmul(Belay.ones([300, 300])) + earlier
      expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0)
      expect(result[0, 0]).to eq(301)
    end

    it "leaves failures to the read in :serial mode too" do
      set(engine: :serial)
      failed = Belay.array([1, 2, 3])[Belay.array([9])]
      expect { failed.to_a }.to raise_error(IndexError)
    end
  end

  describe "the environment" do
    let(:variables) do
      { "BELAY_THREADS" => "3", "BELAY_MAX_PENDING_OPS" => "77", "BELAY_MEMORY_LIMIT" => "500000000",
        "BELAY_ON_BACKLOG" => "raise", "BELAY_ENGINE" => "serial" }
    end
    let(:show) { "Belay.configure { |c| p c.threads, c.max_pending_ops, c.memory_limit, c.on_backlog, c.engine }" }

    it "gives each setting" do
      expect(output_of(show, env: variables)).to eq(%w[3 77 500000000 :raise :serial])
    end

    it "gives way to Belay.configure" do
      expect(output_of("Belay.configure { |c| c.threads = 1 }; #{show}", env: variables).first).to eq("1")
    end

    it "has defaults that fit the machine" do
      threads, pending, memory, *modes = output_of(show, env: variables.transform_values { nil })
      expect(threads.to_i).to be_between(1, Etc.nprocessors)
      expect([pending.to_i, memory.to_i]).to all(be_positive)
      expect(modes).to eq(%w[:wait :async])
    end

    %w[THREADS MAX_PENDING_OPS MEMORY_LIMIT ON_BACKLOG ENGINE HUGE_PAGES SIMD].map { "BELAY_#{_1}" }.each do |name|
      it "names #{name} when its value makes no sense" do
        expect(run_program("Belay.ones(1).item", env: { name => "plenty" }).stderr).to match(/#{name}.*plenty/)
      end
    end
  end

  describe "Belay.stats" do
    it "counts operations as they go from pending to completed" do
      before = Latch.hold do |latched|
        10.times { latched.matmul(latched) }
        Belay.stats
      end
      Belay.wait_all
      expect(before[:pending_ops]).to be >= 11
      expect(Belay.stats).to include(pending_ops: 0, completed_ops: be >= before[:completed_ops] + 11)
    end

    it "counts an array's bytes as live, and as cached once it is collected" do
      expect(output_of(<<~RUBY)).to eq(%w[true true true])
        Thread.new do
          array = Belay.ones(1 << 21, dtype: :float32).wait
          p Belay.stats[:live_bytes].between?(array.nbytes, array.nbytes * 1.5)
        end.join
        Belay.wait_all
        2.times { GC.start }
        p Belay.stats[:live_bytes] < 1 << 20, Belay.stats[:cached_bytes] >= 1 << 23
      RUBY
    end
  end

  describe "memory_limit" do
    let(:env) { { "BELAY_MEMORY_LIMIT" => (64 << 20).to_s } }

    it "refuses an array beyond it, and goes on working" do
      expect(output_of(<<~RUBY, env:)).to eq(["Belay::OutOfMemoryError", "3.0"])
        p((Belay.ones(1 << 25, dtype: :float32).wait rescue $!.class), Belay.ones(3, dtype: :float32).sum.item)
      RUBY
    end

    it "is kept by collecting garbage, young or old, and trimming the cache" do
      expect(output_of(<<~RUBY, env:)).to eq(%w[true true])
        peak = 0
        sums = Array.new(60) do |number|
          array = Belay.full((1 << 22) + (number * 20_000), 1.0, dtype: :float32).wait
          3.times { GC.start(full_mark: false) } if number.even?
          peak = [peak, Belay.stats.values_at(:live_bytes, :cached_bytes).sum].max
          array.sum.item == array.size
        end
        p sums.all?, peak <= 64 << 20
      RUBY
    end

    it "leaves a kernel its scratch memory, however much garbage there is" do
      expect(output_of(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => "12000000" })).to eq(["[[1000.0, 1000.0, 1.0]]"])
        ones = Belay.ones(1000, 1000, dtype: :float32)
        random = Random.new(1)
        p(Array.new(600) do
          Belay.ones(random.rand(1000..200_000), dtype: :float32).wait
          [ones.sum(axis: 0)[0], ones[0..9].matmul(ones)[0, 0], ones[0..199].median.item]
        end.uniq)
      RUBY
    end

    it "holds back a producer of queued results instead of failing them" do
      expect(output_of(<<~RUBY, env:)).to eq(["201.0"])
        column = Belay.ones([1024, 1], dtype: :float32)
        total = column.matmul(column.T)
        200.times { total += column.matmul(column.T) }
        p total[-1, -1]
      RUBY
    end

    it "refuses more than it while all is in use, and recovers when some is dropped" do
      expect(output_of(<<~RUBY, env:)).to eq(["Belay::OutOfMemoryError", "true", "8388608.0"])
        Thread.new do
          kept = []
          p((20.times { kept << Belay.ones(1 << 21, dtype: :float32).wait } rescue $!.class), kept.size.between?(6, 8))
          kept.clear
        end.join
        p Belay.ones(1 << 23, dtype: :float32).wait.sum.item
      RUBY
    end
  end
end
