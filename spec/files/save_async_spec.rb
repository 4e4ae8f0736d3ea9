# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "Belay.save_async" do
  include FilesHelper

  let(:file) { path("a.npy") }

  in_each_engine do
    it "gives a Future of the path" do
      future = Belay.save_async(file, grid)
      expect([future.start, future.wait, future.wait(timeout: 0)]).to all(be(future))
      expect(future).to have_attributes(class: Belay::Future, ready?: true, value: file, inspect: /a\.npy" ready>/)
      expect(Belay.load(file)).to eq(grid)
    end

    it "saves the values as of the call, whatever is written next" do
      writes = [->(a) { a[5, 5] = -1 }, ->(a) { a[3] = [-1] * 40 }, ->(a) { a.add!(1) }, ->(a) { a.fill!(0) },
                ->(a) { a[[1, 2]] = 0 }, ->(a) { Belay.multiply(a.T, 2, out: a) }]
      ring = counting(40, 40)
      rounds = writes.each_with_index.map do |write, at|
        [ring.dup, Belay.save_async(path("#{at}.npy"), ring)].tap { write.call(ring) }
      end
      rounds.each { |before, future| expect(Belay.load(future.value)).to eq(before) }
      expect(ring).to eq(counting(40, 40).tap { |plain| writes.each { _1.call(plain) } })
    end

    it "raises a failure at each wait and never at the call, and keeps the old file", :unchecked do
      saved(grid)
      future = Belay.save_async(file, failing(20))
      2.times { expect { future.value }.to raise_error(ZeroDivisionError, /div, queued at .*files_helper.rb/) }
      expect([future.ready?, Belay.wait_all, Belay.load(file), Dir.children(dir)]).to eq([true, nil, grid, ["a.npy"]])
    end

    it "reports a save that a failure kept from happening, even if that failure has been seen", :unchecked do
      bad = failing(20)
      expect { bad.wait }.to raise_error(ZeroDivisionError)
      Belay.save_async(file, bad)
      expect { Belay.wait_all }.to raise_error(ZeroDivisionError, /cannot save .*a\.npy/)
    end

    it "is covered by wait_all, which raises an unseen failure once", :unchecked do
      Belay.save_async(path("missing/a.npy"), grid)
      Belay.save_async(file, grid)
      expect { Belay.wait_all }.to raise_error(Errno::ENOENT, /save_async, queued at #{__FILE__}:#{__LINE__ - 2}/)
      expect([File.exist?(file), Belay.wait_all]).to eq([true, nil])
      expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
    end
  end

  it "agrees with copies in a random mix of saves, lazy arrays and writes", device: :cpu do
    random = Random.new(RSpec.configuration.seed)
    ring = Belay.zeros(400, 400)
    steps = [-> { ring[random.rand(400), random.rand(400)] = random.rand }, -> { ring.add!(1) }, -> { ring.wait },
             -> { ring[random.rand(400)] = random.rand }, -> { Belay.add(ring.T, 1, out: ring) },
             -> { ((ring * 2) + 1).start }, -> { ring[:rest] = (ring * 0.5) + 1 }]
    rounds = Array.new(40) do |at|
      random.rand(4).times { steps.sample(random:).call }
      part = [ring, ring[100..], ring[7], ring.T].sample(random:)
      [Belay.save_async(path("#{at}.npy"), part), part.dup]
    end
    expect(rounds.map { |future, copy| Belay.load(future.value) == copy }).to all(be(true))
  end

  refuses(ArgumentError, /must end in/) { Belay.save_async(path("a.txt"), grid) }
  refuses(NoMethodError) { Belay::Future.new }
  refuses(NoMethodError) { Belay::Future.allocate }
  refuses(TypeError) { Belay.save_async(file, grid).wait.dup }

  it "calls back with itself or the error" do
    futures = [file, path("missing/a.npy")].map { Belay.save_async(_1, grid) }
    calls = []
    futures.each { |future| future.on_ready { |*arguments| calls << arguments } }
    Belay.wait_all
    expect(calls).to match([[futures.first, nil], [nil, Errno::ENOENT]])
  end

  context "when it is held up", device: :cpu do
    def filled_behind(latched) = Belay.zeros(20, 20, dtype: :float32).tap { Load.fill(_1, 3, latched) }

    it "holds up neither its caller, nor writes to its arrays, nor loads of other files" do
      other = saved(grid, "other.npy")
      file = path("a.npz")
      Latch.hold do |latched|
        ring = Belay.ones(300_000)
        future = Belay.save_async(file, slow: filled_behind(latched), ring:)
        ring[7] = 5
        ring.multiply!(2)
        expect([ring.sum.item, Belay.load(other), future.ready?]).to eq([600_008, grid, false])
        expect { future.wait(timeout: 0.001) }.to raise_error(Belay::TimeoutError)
        expect { Timeout.timeout(0.005) { Belay.load(file) } }.to raise_error(Timeout::Error)
      end
      expect(Belay.load(file).values.map { _1.sum.item }).to match([be_within(1).of(1200), 300_000])
    end

    it "captures the Hash, the path and the working folder" do
      name = +"a.npz"
      future = Latch.hold do |latched|
        arrays = { a: filled_behind(latched) }
        Dir.chdir(dir) { Belay.save_async(name, arrays) }.tap { [name, arrays].each(&:clear) && GC.start }
      end
      expect([future.value, Belay.load(path("a.npz")).keys]).to eq(["a.npz", ["a"]])
    end

    it "lands in call order, and is seen by a later load under any name" do
      File.symlink("a.npy", path("link.npy"))
      File.symlink(dir, path("here"))
      Latch.hold do |latched|
        Belay.save_async(file, filled_behind(latched))
        Belay.save_async(path("link.npy"), grid)
      end
      expect(Belay.load(path("here/./a.npy"))).to eq(grid)
    end

    it "is turned away by a full queue, as save is not" do
      Latch.hold do |latched|
        Belay.save_async(file, filled_behind(latched))
        ready = grid
        Belay.configure { _1.on_backlog = :raise }
        Belay.configure { _1.max_pending_ops = 16 }
        expect { 16.times { Belay.save_async(file, ready) } }.to raise_error(Belay::BacklogError)
        expect { Timeout.timeout(0.005) { Belay.save(file, ready) } }.to raise_error(Timeout::Error)
      ensure
        Belay.configure { _1.on_backlog = :wait }
      end
    end

    it "keeps old values apart from lazy arrays that read the same array" do
      big = Belay.ones(300_000)
      fused = (big + 1).tap { (_1 * 2).wait }
      latch = Latch.new
      future = Belay.save_async(path("a.npz"), slow: filled_behind(latch.array), big:)
      big.fill!(9)
      expect([fused, big].map { _1.max.item }).to eq([2, 9])
      GC.start
      latch.open
      expect(Belay.load(future.value)["big"]).to eq(Belay.ones(300_000))
    end
  end

  context "in a process of its own" do
    let(:slow) { "slow = -> { Belay.ones(2, 2, dtype: :float32) * Latch.timed(0.15) }" }

    it "waits for earlier saves when memory is short" do
      expect(output_here(<<~RUBY)).to eq(["29.0"])
        Belay.configure { _1.memory_limit = 16 << 20 }
        ring = Belay.zeros(1 << 20)
        30.times { |value| Belay.save_async("a.npy", ring.fill!(value)) }
        p Belay.load("a.npy").min.item
      RUBY
    end

    ["", "exit 3", "raise 'oops'"].each do |ending|
      it "is finished by an exit through #{ending.inspect}" do
        run_program("#{slow}; Belay.save_async(#{file.inspect}, slow.call); #{ending}")
        expect(Belay.load(file)).to hold([[1.0, 1.0]] * 2)
      end
    end

    it "is finished when a callback or a late at_exit hook queued it, and reports an unseen failure" do
      result = run_command(RbConfig.ruby, "-I#{Subprocess::ROOT}/lib", "-e", <<~RUBY, chdir: dir)
        at_exit { %w[late.npy missing/a.npy].each { Belay.save_async(_1, Belay.ones(1 << 20)) } }
        require "belay"
        Belay.ones(1 << 20).on_ready { |ones| Belay.save_async("callback.npy", ones) }
      RUBY
      expect(Dir.children(dir).sort).to eq(%w[callback.npy late.npy])
      expect(result.stderr).to match(%r{\Abelay: unseen failure: No such file.* missing/a.npy .*-e:1\)\n\z})
    end

    it "lets a second signal end a program that waits for it" do
      result = run_program(<<~RUBY)
        array = Latch.forever
        Thread.new { Load.until_blocked(Thread.main) && Process.kill(:INT, Process.pid) }
        def $stderr.write(_) = Process.kill(:INT, Process.pid)
        Belay.save(#{file.inspect}, array)
      RUBY
      expect([result.status.termsig, Dir.children(dir)]).to eq([2, []])
    end

    it "is seen by a forked child, which does not repeat it and can save for itself" do
      expect(output_here(<<~RUBY)).to eq(["4.0", "true", '["child.npy"]'])
        #{slow}
        future = Belay.save_async("a.npy", slow.call)
        Process.wait(fork do
          p Belay.load("a.npy").sum.item, future.ready?
          File.delete(future.value)
          Belay.save_async("child.npy", Belay.ones(2))
        end)
        Belay.wait_all
        p Dir.children(".")
      RUBY
    end

    it "leaves to the parent what other threads queue during a fork" do
      expect(output_here(<<~RUBY)).to eq(["[true]"])
        ones = Belay.ones(1 << 16)
        latest = Belay.save_async("a.npy", ones)
        Thread.new { loop { (latest = Belay.save_async("a.npy", ones)).wait && Belay.load("a.npy") } }
        statuses = Array.new(20) do
          Process.wait2(fork do
            latest.wait rescue $!.message.include?("left to the parent") || raise
            Belay.wait_all
            exit(Belay.load(Belay.save("child.npy", ones)) == ones)
          end).last.success?
        end
        p statuses.uniq
      RUBY
    end

    it "settles a deferrable on the reactor, which keeps running" do
      expect(output_here(<<~RUBY)).to eq(["tick", "a.npy true", "Errno::ENOENT"])
        require "belay/eventmachine"
        #{slow}
        EM.run do
          Belay.save_async("a.npy", slow.call).to_deferrable.callback { puts "\#{_1.value} \#{EM.reactor_thread?}" }
          Belay.save_async("missing/a.npy", Belay.ones(1)).to_deferrable.errback { p(_1.class) && EM.stop }
          puts "tick"
        end
      RUBY
    end

    it "yields to a Fiber scheduler while a save or a load waits" do
      expect(output_here(<<~RUBY)).to eq(%w[other loaded saved])
        require "async"
        #{slow}
        array = slow.call
        log = []
        Async do |task|
          task.async { log << "saved" if Belay.save("a.npy", array) }
          task.async { log << "loaded" if Belay.load("a.npy") }
          log << "other"
        end
        puts log.first, log.drop(1).sort
      RUBY
    end
  end
end
