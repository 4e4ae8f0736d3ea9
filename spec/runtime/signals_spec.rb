# frozen_string_literal: true

require_relative "programs"

RSpec.describe "Signals and finalizers" do
  # `signal(name, times)` has another process send them shortly, so the program itself needs no second thread.
  let(:prelude) do
    <<~'RUBY'
      trap("INT", "DEFAULT")
      sender = IO.popen([RbConfig.ruby, "--disable-gems", "-e", <<~SENDER], "w")
        while (name, times = gets&.split)
          sleep 0.02
          times.to_i.times { Process.kill(name, #{Process.pid}) && sleep(0.0002) }
        end
      SENDER
      define_method(:signal) { |name, times = 1| sender.puts("#{name} #{times}") }
    RUBY
  end

  describe "Ctrl-C" do
    it "interrupts every kind of wait, again and again, and Belay goes on working" do
      expect(output_of(<<~RUBY)).to eq(["25", "3.0"])
        #{prelude}
        endless = Load.endless
        fill_queue = lambda do
          Belay.configure { |config| config.max_pending_ops = 400 }
          loop { endless.matmul(endless) }
        end
        waits = [-> { endless.wait }, -> { endless.to_a }, -> { endless[0, 0] }, -> { Belay.wait_all }] * 5
        interrupted = (waits + ([fill_queue] * 5)).count do |wait|
          signal("INT")
          wait.call && false
        rescue Interrupt
          true
        end
        Belay.configure { |config| config.max_pending_ops = 10_000 }
        p interrupted, Belay.ones(3).sum.item
      RUBY
    end

    it "ends a program that does not rescue it" do
      _, stderr, status = *run_program("#{prelude}endless = Load.endless; signal('INT'); endless.wait")
      expect([status.termsig, stderr]).to match([Signal.list["INT"], /Interrupt/])
    end

    it "interrupts a wait while every other thread waits in Belay too" do
      expect(output_of(<<~RUBY, timeout: 30)).to eq(["interrupted"])
        #{prelude}
        endless = Load.endless
        Load.until_blocked(Thread.new { endless.wait })
        begin
          signal("INT")
          endless.wait
        rescue Interrupt
          puts "interrupted"
        end
      RUBY
    end

    it "interrupts an exit that waits for a callback" do
      _, stderr, status = *run_program("#{prelude}Load.endless.on_ready {}; signal('INT')", timeout: 30)
      expect(status.termsig).not_to eq(Signal.list["KILL"]), stderr
      expect(stderr).not_to include("[BUG]")
    end

    it "interrupts a long call in :serial mode" do
      expect(output_of(<<~RUBY)).to eq(["interrupted"])
        #{prelude}
        square = Belay.ones([1, 1], dtype: :float32).broadcast_to([2048, 2048])
        Belay.configure { |config| config.engine = :serial }
        begin
          signal("INT")
          square.broadcast_to([16, 2048, 2048]).matmul(square) while true
        rescue Interrupt
          puts "interrupted"
        end
      RUBY
    end
  end

  describe "a trap handler" do
    it "runs during a wait, which then goes on, through a storm of signals" do
      expect(output_of(<<~RUBY)).to eq(["true"])
        #{prelude}
        handled = 0
        trap("INT") { handled += 1 }
        trap("USR1") { throw :enough }
        endless = Load.endless
        catch(:enough) do
          signal("INT", 500)
          signal("USR1")
          endless.wait
          puts "the wait returned"
        end
        p handled.positive?
      RUBY
    end

    it "can write, compute, wait and add callbacks, while the program is itself waiting" do
      expect(output_of(<<~RUBY)).to eq(["300.0", "callback 5.0", "[:async, false]"])
        #{prelude}
        done = Queue.new
        trap("USR1") do
          matrix = Belay.ones([300, 300])
          p matrix.matmul(matrix)[0, 0]
          matrix[0, 0] = 5
          matrix.on_ready { |array, _| done << "callback \#{array[0, 0]}" }
          Belay.configure { |config| throw :handled, [config.engine, Belay.stats.empty?] }
        end
        endless = Load.endless
        outcome = catch(:handled) { signal("USR1") || endless.wait }
        puts done.pop, outcome.inspect
      RUBY
    end

    it "can make the first call of what Belay loads late, though Ruby loads no file there" do
      expect(output_of(<<~RUBY)).to eq(["[1, 3]", "[3, 1, 3]", "[[3, 1, 3]]", "[2, 6]", "19", "[3, 1, 3]"])
        require "stringio"
        require "tmpdir"
        a = Belay.array([3, 1, 3])
        Dir.mktmpdir do |folder|
          trap("USR1") do
            puts a.unique.to_s, a.to_s, a[:new].map(&:to_a).inspect
            p Belay::Signal.butter(4, 0.2, output: :sos).shape, Belay.einsum("i,i", a, a).item
            Belay.write_table(path = File.join(folder, "a.csv"), { "a" => a })
            throw :handled, p(Belay.read_table(StringIO.new(File.read(path)))["a"].to_a)
          end
          catch(:handled) { Process.kill("USR1", Process.pid) && sleep }
        end
      RUBY
    end

    it "can use the array that the interrupted code is using, and call wait_all" do
      expect(output_of(<<~RUBY)).to eq(["true"])
        #{prelude}
        counts = Belay.zeros([128, 128])
        added = [0, 0]
        finished = false
        trap("USR1") do
          counts.add!(1).on_ready {}
          added[0] += 1
          Belay.wait_all
        end
        trap("USR2") { finished = true }
        signal("USR1", 300)
        signal("USR2")
        until finished
          counts.matmul(counts)
          counts.add!(1)[0, 0]
          added[1] += 1
        end
        p counts.eq(added.sum).all?
      RUBY
    end
  end

  describe "a finalizer" do
    it "can write, compute, wait and add callbacks, even when Belay itself prompted the collection" do
      expect(output_of(<<~RUBY)).to eq(%w[true true true])
        counts = Belay.zeros([100, 100])
        runs = []
        callbacks = []
        finalizer = proc do
          counts.add!(1)
          counts.matmul(counts).wait.on_ready { callbacks << true }
          runs << true
        end
        300.times do
          ObjectSpace.define_finalizer(Belay.ones(1 << 20).wait, finalizer)
          counts.sum
        end
        2.times { GC.start }
        GC.disable
        Belay.wait_all
        p runs.size > 250, counts.eq(runs.size).all?, callbacks.size == runs.size
      RUBY
    end

    it "can use Belay as the process ends" do
      expect(output_of(<<~RUBY)).to eq(["300.0"])
        $kept = Object.new
        matrix = Belay.ones([300, 300])
        ObjectSpace.define_finalizer($kept, proc { p matrix.matmul(matrix)[0, 0] })
      RUBY
    end
  end
end
