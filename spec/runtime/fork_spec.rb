# frozen_string_literal: true

require_relative "programs"

RSpec.describe "fork", if: Process.respond_to?(:fork), default_float: :float32 do
  it "gives both processes the result of work that was running, and working threads" do
    expect(output_of(<<~RUBY)).to eq(%w[child parent].map { "#{_1} #{[512.0, 512.0**2, 512.0**3]}" })
      ones = Belay.ones([512, 512]) * Load.busy
      product = ones.matmul(ones)
      child = fork
      values = [product[511, 511], product.matmul(ones)[0, 0], product.matmul(product)[0, 0]]
      Process.wait(child) if child
      puts "\#{child ? "parent" : "child"} \#{values}"
    RUBY
  end

  it "starts a child's workers clear of the stacks of threads that were inside Fibers", :unchecked do
    expect(output_of(<<~RUBY, env: { "BELAY_THREADS" => "2" })).to eq(%w[600.0 true])
      def deep(levels, &block) = levels.zero? ? block.call : deep(levels - 1, &block)
      threads = Array.new(4) { Load.until_blocked(Thread.new { deep(50) { Fiber.new { sleep }.resume } }) }
      Process.wait(fork do
        product = Belay.ones(600, 600).then { _1.matmul(_1) }
        sleep 0.001 until product.ready?
        GC.start
        p product[0, 0]
      end)
      p $?.success?
      threads.each(&:kill)
    RUBY
  end

  ["Belay.wait_all", "# The parent is left to wait at its exit."].each do |ending|
    it "runs the callbacks of a child that a callback forked, before `#{ending}`" do
      expect(output_of(<<~RUBY)).to eq(%w[first second reaped])
        Latch.timed.on_ready do
          Process.wait(fork do
            Belay.ones(2).on_ready { puts "first" }
            Belay.wait_all
            Latch.timed.on_ready { puts "second" }
          end)
          puts "reaped"
        end
        #{ending}
      RUBY
    end
  end

  it "carries logged writes over, and keeps later ones apart" do
    expect(output_of(<<~RUBY)).to eq(["[[1.0, 2.0]]", "[0, 0, 0]", "[[1.0, 0.0]]"])
      matrix = Belay.zeros([1, 2])
      Load.column_sums(matrix, Latch.timed)
      matrix[0, 0] = 1
      Process.wait(fork do
        matrix[0, 1] = 2
        Belay.wait_all
        p matrix.to_a, Belay.stats.values_at(:pending_ops, :pinned_handles, :argument_bytes)
      end)
      p matrix.to_a
    RUBY
  end

  it "runs the parent's callbacks in the parent only, and the child's in the child" do
    expect(output_of(<<~RUBY)).to eq(["child's in child", "first in parent", "second in parent"])
      parent = Process.pid
      place = -> { Process.pid == parent ? "parent" : "child" }
      release = Queue.new
      latched = Latch.timed
      Belay.ones(1).on_ready { release.pop && puts("first in \#{place.call}") }
      latched.on_ready { puts "second in \#{place.call}" }
      Process.wait(fork do
        latched.on_ready { puts "child's in \#{place.call}" }
        Belay.wait_all
      end)
      release << true
    RUBY
  end

  it "keeps a failed array failed in the child" do
    stdout, = *run_program(<<~RUBY)
      failed = Belay.ones(1)[(Latch.timed[0] * 9).astype(:int64)]
      Process.wait(fork { p((failed.to_a rescue $!.class)) })
      p((failed.to_a rescue $!.class))
    RUBY
    expect(stdout).to eq("IndexError\nIndexError\n")
  end

  it "works many times beside threads that call, wait and get callbacks", :unchecked do
    expect(output_of(<<~RUBY, timeout: 240)).to eq(["100"])
      # Each fork waits for the queue, which threads that never wait would otherwise fill with seconds of work.
      Belay.configure { |config| config.max_pending_ops = 500 }
      ones = Belay.ones([160, 160])
      counts = Belay.zeros([160, 160])
      calls = [-> { counts.add!(ones.matmul(ones) / 160) }, -> { ones.matmul(ones).wait.on_ready {} },
               -> { (ones[0, 0] = 1) && Belay.wait_all }]
      threads = calls.map { |call| Thread.new { loop { call.call.then { Thread.pass } } } }
      healthy = 100.times.count do
        child = fork { exit(counts.min == counts.max && ones.matmul(ones).eq(160).all?) }
        Process.wait2(child).last.success?
      end
      threads.each(&:kill).each(&:join)
      p healthy
    RUBY
  end

  it "works from several threads at once, from a callback, and in a child" do
    expect(output_of(<<~RUBY)).to eq(["[true, true, true, true]", "true", "true"])
      def healthy_child?
        ones = Belay.ones([300, 300])
        product = ones.matmul(ones)
        child = fork { exit!(product.matmul(ones)[0, 0] == 90_000 && (!block_given? || yield)) }
        Process.wait2(child).last.success?
      end
      p Array.new(4) { Thread.new { Array.new(5) { healthy_child? }.all? } }.map(&:value)
      Belay.ones(1).on_ready { p healthy_child? }
      Belay.wait_all
      p(healthy_child? { healthy_child? })
    RUBY
  end

  it "can be interrupted while it waits for queued work, and other threads then go on" do
    expect(output_of(<<~RUBY)).to eq(["Timeout::Error", "300.0"])
      require "timeout"
      Load.endless
      p((Timeout.timeout(0.05) { fork { exit! } } rescue $!.class))
      p Thread.new { Belay.ones([300, 300]).then { |ones| ones.matmul(ones)[0, 0] } }.value
    RUBY
  end

  it "does not make system, spawn or backticks wait for queued work" do
    expect(output_of(<<~RUBY)).to eq(%w[system spawn backticks false])
      endless = Load.endless
      system("echo", "system")
      Process.wait(spawn("echo", "spawn"))
      puts `echo backticks`, endless.ready?
    RUBY
  end

  it "covers IO.popen('-')" do
    expect(output_of(<<~RUBY)).to eq(["1.0"])
      latched = Latch.timed
      IO.popen("-") { |child| puts child ? child.read : latched.matmul(latched).item }
    RUBY
  end

  it "covers Process.daemon" do
    expect(output_of(<<~RUBY)).to eq(["[300.0, 90000.0]"])
      reader, writer = IO.pipe
      Process.wait(fork do
        ones = Belay.ones([300, 300]) * Latch.timed
        product = ones.matmul(ones)
        Process.daemon(true, true)
        Thread.new { sleep(30) && exit!(1) } # it has left the process group that a timeout would kill
        product.matmul(ones).on_ready { |square, _| writer.puts [product[0, 0], square[0, 0]].inspect }
      end)
      writer.close
      puts reader.read
    RUBY
  end

  it "gives parent and child their own wake-ups under a Fiber scheduler" do
    expect(output_of(<<~RUBY)).to eq(%w[6000.0 6000.0])
      require #{File.expand_path("minimal_scheduler", __dir__).inspect}
      def scheduled_total
        total = 0
        Thread.new do
          Fiber.set_scheduler(MinimalScheduler.new)
          ones = Belay.ones([300, 300])
          Fiber.schedule { 20.times { total += ones.matmul(ones)[0, 0] } }
        end.join
        total
      end
      scheduled_total
      child = fork
      puts "\#{scheduled_total}\\n"
      Process.wait(child) if child
    RUBY
  end
end
