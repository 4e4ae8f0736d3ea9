# frozen_string_literal: true

require_relative "memory/calls"

RSpec.describe "Memory that runs out", :unchecked, default_float: :float32 do
  # With more headroom the refusal comes further into a call, or not at all.
  rooms = Float(ENV.fetch("BELAY_SPEC_SCALE", 1)) > 1 ? %w[1 3 6 10 14 20 28 40 64] : %w[1]

  def endings(cap, rooms)
    result = run_command(*Subprocess::RUBY, File.join(__dir__, "capped.rb"), cap.to_s, *rooms, timeout: 900)
    expect(result).to have_attributes(status: be_success, stderr: ""), "#{result.stdout.lines.last}\n#{result.stderr}"
    lines = result.stdout.lines.map(&:split)
    expect(lines.reject { _1.last == "true" }).to be_empty
    lines.select { _1[1] == "1" }.to_h { |name, _, ending| [name.to_sym, ending] }
  end

  def capped(cap, headroom, script, setup: "")
    result = run_ruby(<<~RUBY, env: { "BELAY_THREADS" => "2" }, timeout: 120)
      require #{File.join(__dir__, "memory/caps").dump}
      def refusal
        yield
        puts "worked"
      rescue Belay::OutOfMemoryError
        puts "refused"
      end
      Belay.ones(1 << 20).sum.item
      Belay.wait_all # Or its array could still be pinned now, and be freed under the cap.
      #{setup}
      Caps.with(#{cap.inspect}, #{headroom}) do
        #{script}
      end
    RUBY
    expect(result).to have_attributes(status: be_success, stderr: "")
    result.stdout.split
  end

  in_arrays = AllocatingCalls::ON_ANY_DEVICE.keys + AllocatingCalls::ON_THE_CPU.keys
  all_refused = in_arrays.to_h { [_1, "Belay::OutOfMemoryError"] }

  it "refuses each kind of call at memory_limit, and leaves a working engine" do
    expect(endings(:memory_limit, rooms)).to eq(all_refused)
  end

  # The call's first steps start while it queues the rest. A thread's stack keeps no result alive once it has ended.
  it "never refuses a call of many steps that has just enough headroom under memory_limit" do
    setup = "array = Belay.ones(100_000, dtype: :float64).wait"
    expect(capped(:memory_limit, 3 * 800_000, <<~RUBY, setup:).tally).to eq("worked" => 300)
      300.times { Thread.new { refusal { array.diff(12).wait } }.join }
    RUBY
  end

  it "blames only the backlog for such a call when it may not wait" do
    setup = "array = Belay.ones(100_000, dtype: :float64).wait; Belay.configure { _1.on_backlog = :raise }"
    expect(capped(:memory_limit, 3 * 800_000, <<~RUBY, setup:).tally).to eq("worked" => 300)
      300.times do
        Thread.new do
          refusal { array.diff(12).wait }
        rescue Belay::BacklogError
          Belay.wait_all
          retry
        end.join
      end
    RUBY
  end

  it "gives no thread an arena of its own when it is loaded near a cap on its address space", :linux do
    expect(stdout_of(RbConfig.ruby, "-I#{Subprocess::ROOT}/lib", "-e", <<~'RUBY').to_i).to be_between(1, 63)
      megabytes = -> { File.read("/proc/self/status")[/^VmSize:\s*(\d+)/, 1].to_i >> 10 }
      Process.setrlimit(:AS, (megabytes.call + 600) << 20)
      require "belay"
      before = megabytes.call
      Thread.new { Belay.ones(1000).sort.wait }.join
      p megabytes.call - before
    RUBY
  end

  %i[AS DATA].each do |cap|
    context "under RLIMIT_#{cap}", :linux do
      it "refuses each kind of call, and leaves a working engine" do
        expect(endings(cap, rooms)).to include(all_refused).and include(*AllocatingCalls::OUTSIDE_ARRAYS.keys)
      end

      { "large arrays" => "Belay.ones(1 << 20).wait", "small arrays" => "Belay.ones(1000)",
        "views" => "source[0..]", "queued results" => "source.sort" }.each do |name, source|
        it "has memory again once the #{name} that filled it are dropped" do
          expect(capped(cap, 24 << 20, <<~RUBY)).to eq(%w[refused 1048576.0])
            source = Belay.ones(20_000)
            kept = Array.new(500_000)
            refusal { kept.each_index { kept[_1] = #{source} } && Belay.wait_all }
            kept.fill(nil)
            Caps.drain
            p Belay.ones(1 << 16).sum.item * 16
          RUBY
        end
      end

      [24, 75].product([20_000, 2000]).each do |megabytes, length|
        it "outlives a queue of #{length}-element results that fail on new workers, with #{megabytes} MiB free" do
          result = run_ruby(<<~RUBY, timeout: 120)
            require #{File.join(__dir__, "memory/caps").dump}
            Caps.with(#{cap.inspect}, #{megabytes} << 20) do
              source, kept = Belay.ones(#{length}), Array.new(100_000)
              begin
                kept.each_index { kept[_1] = source.sort }
              rescue Belay::OutOfMemoryError
                sleep 0.01 until Belay.stats[:pending_ops].zero?
                $stdout.syswrite("refused")
              end
              exit!(true)
            end
          RUBY
          expect(result.stderr.lines).to all(start_with("belay: unseen failure: the system refused to allocate"))
          expect([result.stdout, result.status.exitstatus]).to eq(["refused", result.stderr.empty? ? 0 : 1])
        end
      end

      # These threads have arenas of their own, which fill. Then `malloc`, with no memory for another 64 MiB, takes a
      # page for the least thing.
      { "source.sort" => 20_000, "source.sort.cumsum" => 20_000, "Belay.ones(1000)" => 1 }.each do |source, length|
        { "the main thread" => "fill.call", "another" => "Thread.new(&fill).join" }.each do |thread, start|
          it "outlives filling whole arenas twice with #{source} from #{thread}" do
            expect(capped(cap, 60 << 20, <<~RUBY)).to eq(%w[refused 1.0] * 2)
              source, kept = Belay.ones(#{length}), Array.new(300_000)
              fill = lambda do
                2.times do
                  refusal { kept.each_index { kept[_1] = #{source} } && Belay.wait_all }
                  first = kept.first
                  kept.fill(nil)
                  Caps.drain
                  p first[0]
                end
              end
              #{start}
            RUBY
          end
        end
      end

      it "reports the failures that it has no memory to tell apart, though an earlier one is looked at again" do
        expect(capped(cap, 3 << 20, <<~RUBY, setup: <<~SETUP)).to eq(%w[refused worked refused refused refused])
          earlier = Array.new(3) { source.cumsum }
          2.times { refusal { Belay.wait_all } }
          later = source.cumsum
          sleep 0.001 until later.ready?
          refusal { earlier.last.wait }
          refusal { Belay.wait_all }
          refusal { later.wait }
        RUBY
          source = Belay.ones(1 << 22).wait
        SETUP
      end

      it "names no call for a write that fails in the last of its memory" do
        expect(capped(cap, 3 << 20, <<~RUBY).join(" ")).to end_with("too little is left to say for what")
          Belay.zeros(1 << 22)[0] = 1
          begin
            Belay.wait_all
          rescue Belay::OutOfMemoryError => e
            puts e.message
            retry
          end
        RUBY
      end

      it "admits as many views as before, once something else gives back the last of its memory" do
        expect(capped(cap, 24 << 20, <<~RUBY, setup: <<~SETUP)).to eq(%w[worked refused worked])
          refusal(&fill)
          Caps.with(#{cap.inspect}, 7 << 20) do
            source[0..5] # Belay looks at the headroom while there is more of it.
            Caps.with(#{cap.inspect}, 4 << 20) { refusal(&fill) }
            refusal(&fill)
          end
        RUBY
          source = Belay.ones(100).wait
          fill = -> { Fiber.new { Array.new(20_000) { source[0..5] }.clear }.resume }
        SETUP
      end

      it "stops 8 MiB short of the cap" do
        script = "refusal { Belay.ones(20 << 18).wait }; refusal { Belay.ones(8 << 18).wait }"
        expect(capped(cap, 20 << 20, script)).to eq(%w[refused worked])
      end

      it "refuses more callbacks than it has memory for, and runs the rest" do
        expect(capped(cap, 10 << 20, <<~RUBY, setup: <<~SETUP)).to eq(%w[refused true])
          refusal { loop { a.on_ready(&count) && accepted += 1 } }
          release.close
          Belay.wait_all
          p ran == accepted && ran > 0
        RUBY
          Belay.configure { _1.max_pending_ops = 1 << 24 }
          a, release, entered, accepted, ran = Belay.ones(3), Queue.new, Queue.new, 0, 0
          count = proc { ran += 1 }
          a.on_ready { entered.close && release.pop }
          entered.pop
        SETUP
      end

      { "queued calls" => "a.add!(1)", "logged writes" => "a[accepted % 1000] = 1", "logged rows" => "a[] = list",
        "Array operands" => "a.add!(list)" }.each do |name, source|
        it "refuses more #{name} than it has memory for" do
          expect(capped(cap, 12 << 20, <<~RUBY, setup: <<~SETUP)).to eq(%w[refused true])
            refusal { loop { (#{source}) && accepted += 1 } }
            p accepted > 0
            $stdout.flush
            exit!(true) # The sum would take many minutes.
          RUBY
            Belay.configure { _1.max_pending_ops = 1 << 24 }
            a, list, accepted = Belay.ones(1000), [1.0] * 1000, 0
            a.broadcast_to([1 << 32, 1000]).sum
          SETUP
        end
      end

      it "refuses a longer recording than it has memory for, and records again once that is dropped" do
        expect(capped(cap, 12 << 20, <<~RUBY, setup: "x = Belay.ones([]).attach_grad")).to eq(%w[refused 3.0])
          # No stale word on this thread's stack can keep the chain.
          Fiber.new { refusal { Belay.record { (1..).inject(x) { |sum, _| sum + 1 } } } }.resume
          Belay.record { x * 3 }.backward
          p x.grad.item
        RUBY
      end

      it "refuses a thread's first factorisation, however small its matrix" do
        script = "refusal { Belay::Linalg.inv(a).wait }"
        expect(capped(cap, 1 << 20, script, setup: "a = Belay.eye(100).wait")).to eq(%w[refused])
      end

      { "a kernel's workspace" => "x.reshape(2, -1).topk(1 << 16)[0].wait",
        "a first factorisation" => "Belay::Linalg.inv(square).wait" }.each do |name, source|
        it "empties its cache to free memory for #{name}" do
          expect(capped(cap, 100 << 20, <<~RUBY, setup: <<~SETUP)).to eq(%w[refused true worked])
            kept = []
            refusal { loop { kept << Belay.zeros(1 << 18).wait } }
            kept.clear
            GC.start
            p Belay.stats[:cached_bytes] > 50 << 20
            refusal { #{source} }
          RUBY
            x, square = Belay::Random.uniform([1 << 18]).wait, Belay.eye(2).wait
          SETUP
        end
      end

      it "refuses to launch a group that it has no memory to watch" do
        script = "refusal { Belay::Group.launch(1) { 1 } }"
        expect(capped(cap, 1 << 20, script, setup: "Belay::Group.launch(1) { 1 }")).to eq(%w[refused])
      end

      it "refuses a call whose thread it has no memory for, and takes it once there is" do
        Dir.mktmpdir("belay") do |folder|
          path = Belay.save(File.join(folder, "a.npy"), Belay.ones(3))
          endings = %w[refused refused refused worked worked worked]
          expect(capped(cap, 256 << 10, <<~RUBY, setup: "a = Belay.ones(3)")).to eq(endings)
            calls = [-> { Belay.save(#{path.dump}, a) }, -> { Belay.load(#{path.dump}) }, -> { a.on_ready {} }]
            calls.each { refusal(&_1) }
            Belay.wait_all
            Process.setrlimit(#{cap.inspect}, Process.getrlimit(#{cap.inspect}).last)
            calls.each { refusal(&_1) }
          RUBY
        end
      end
    end
  end
end
