# frozen_string_literal: true

require_relative "processes_helper"

RSpec.describe "a launched group", device: :cpu do
  include ProcessesHelper

  it "returns its ranks' values, and keeps nothing" do
    before = segments
    values = launch(3) { |group| [group.inspect, Belay.full(2, group.rank), group.barrier] }
    expect(values).to eq(Array.new(3) { ["#<Belay::Group rank #{_1} of 3>", Belay.full(2, _1), nil] })
    expect(segments - before).to be_empty
  end

  it "refuses a bad count, and no block" do
    expect { launch(0) { nil } }.to raise_error(ArgumentError, /1 to 256 ranks, not 0/)
    expect { launch(257) { nil } }.to raise_error(ArgumentError, /not 257/)
    expect { launch("2") { nil } }.to raise_error(TypeError, /number of ranks/)
    expect { Belay::Group.launch(2) }.to raise_error(ArgumentError, /block/)
  end

  it "finishes the collectives that a rank has left queued" do
    expect(launch(2) { |group| group.all_reduce([1]).then { group.rank.zero? ? :left : _1.item } }).to eq([:left, 2])
  end

  describe "whose ranks disagree" do
    {
      "the operation" => [/all_reduce.*but rank 2 called all_gather/,
                          ->(g, odd) { odd ? g.all_gather([1]) : g.all_reduce([1]) }],
      "a barrier" => [/but rank 2 called barrier/, ->(g, odd) { odd ? g.barrier : g.all_reduce([1]) }],
      "the shape" => [/shape \[2, 3\].*but rank 2.*\[3, 2\]/,
                      ->(g, odd) { g.all_reduce(Belay.ones(odd ? [3, 2] : [2, 3])) }],
      "the dtype" => [/int64.*but rank 2.*float64/, ->(g, odd) { g.all_gather([odd ? 1.0 : 1]) }],
      "the op" => [/:sum.*but rank 2.*:max/, ->(g, odd) { g.all_reduce([1], op: odd ? :max : :sum) }],
      "the root" => [/root 0.*but rank 2.*root 1/, ->(g, odd) { g.broadcast([1], root: odd ? 1 : 0) }],
      "the counts" => [/rank 1 sends 1 rows to rank 2, which expects 4/,
                       ->(g, odd) { g.all_to_allv([1] * 3, send_counts: [1] * 3, recv_counts: [1, odd ? 4 : 1, 1]) }],
      "the counts of empty rows" => [/rank 1 sends 0 rows to rank 2, which expects 4/, lambda do |g, odd|
        g.all_to_allv(Belay.zeros(0, 0), send_counts: [0] * 3, recv_counts: [0, odd ? 4 : 0, 0])
      end],
      "a failed input" => [/rank 2 failed: divided by 0/,
                           ->(g, odd) { g.all_reduce(Belay.array([4]).div(Belay.array([odd ? 0 : 1]))) }]
    }.each do |what, (cause, call)|
      it "raises on every rank for #{what}, and goes on" do
        seen = launch(3) { |group| [error_of { call.call(group, group.rank == 2).wait }, group.all_reduce([1]).item] }
        expect(seen).to all(match([a_string_starting_with("Belay::GroupError").and(match(cause)), 3]))
      end
    end

    it "names the line that queued the call", :unchecked do
      expect(launch(2) { |group| error_of { group.all_reduce([1] * (group.rank + 1)).to_a } })
        .to all(include("(all_reduce, queued at #{__FILE__}:#{__LINE__ - 1})"))
    end
  end

  it "raises at a bad call, and tells the other ranks why" do
    counting = ->(send_counts, recv_counts) { ->(g) { g.all_to_allv([1], send_counts:, recv_counts:) } }
    calls = {
      /ShapeError: .*into 2 equal parts/ => ->(g) { g.all_to_all([1, 2, 3]) },
      /ArgumentError: root must be a rank from 0 to 1/ => ->(g) { g.broadcast([1], root: 2) },
      /ArgumentError: unknown op :mode/ => ->(g) { g.all_reduce([1], op: :mode) },
      /ArgumentError: unknown keyword :axis/ => ->(g) { g.all_gather([1], axis: 1) },
      /ArgumentError: recv_counts needs a count for each/ => counting.call([1, 0], [1]),
      /ArgumentError: send_counts cannot be negative/ => counting.call([2, -1], [1, 1]),
      /ShapeError: send_counts \[1, 1\] do not add up/ => counting.call([1, 1], [1, 1]),
      /ShapeError: .*too large/ => counting.call([1, 0], [2**63, 2**63]),
      /ShapeError: .*does not fit/ => ->(g) { g.all_gather([1], out: Belay.zeros(1)) },
      /DTypeError/ => ->(g) { g.all_reduce([1.5], out: Belay.array([1])) },
      /FrozenError/ => ->(g) { g.all_reduce([1], out: Belay.array([1]).freeze) },
      /ArgumentError: wrong number of arguments/ => ->(g) { g.barrier(timeout: 1) },
      /TypeError/ => ->(g) { g.all_reduce("1") }
    }
    own, others = launch(2) do |group|
      calls.values.map { |call| error_of { group.rank.zero? ? call.call(group) : group.all_reduce([1]).wait } }
    end
    expect(own).to match(calls.keys)
    expect(others).to match(own.map { start_with("Belay::GroupError: rank 0 failed: #{_1.split(": ", 2).last}") })
  end

  describe "in which one rank cannot set up", :linux do
    # Each round allows the rank a little more, so the failure moves through every step until there is none.
    def rounds_under(resource, allowances, victim)
      launch(3) do |group|
        out = Belay.zeros(3, 1 << 20, dtype: :float32).share
        input = Belay.ones(3, 1 << 20, dtype: :float32).wait
        own = segments
        allowances.map do |allowance|
          limit = -> { yield allowance }
          error = limited(resource, group.rank == victim && limit) { error_of { group.all_to_all(input, out:).wait } }
          [error, (segments - own).size]
        end << out.sum.item
      end
    end

    def limited(resource, limit)
      GC.start
      before = Process.getrlimit(resource)
      Process.setrlimit(resource, limit.call, before.last) if limit
      yield
    ensure
      Process.setrlimit(resource, *before)
    end

    # The number below which exactly this many descriptors are free.
    def descriptors_for(count)
      files = Array.new(count + 1) { File.open(File::NULL) }
      files.last.fileno.tap { files.each(&:close) }
    end

    3.times do |victim|
      it "raises on every rank and unmaps all, whichever open fails on rank #{victim}", :unchecked do
        failed = [/GroupError: rank #{victim} failed: cannot import a peer's output: .*Too many open files/, 0]
        expect(rounds_under(:NOFILE, 0..3, victim) { descriptors_for(_1) })
          .to all(match([failed, failed, failed, [nil, 2], 3.0 * (2**20)]))
      end

      it "raises on every rank and unmaps all, whichever mapping fails on rank #{victim}", :unchecked do
        failed = [/GroupError: rank #{victim} failed: .*cannot map shared memory/, 0]
        expect(rounds_under(:AS, [6, 18, 400], victim) { MappedBytes.settled(:AS) + (_1 << 20) })
          .to all(match([failed, failed, [nil, 2], 3.0 * (2**20)]))
      end
    end

    it "raises on every rank when one cannot make a shared array" do
      reader, writer = IO.pipe
      expect do
        launch(2) do |group|
          limited(:NOFILE, group.rank == 1 && -> { 0 }) { Belay.ones(2).share }
          writer.puts(error_of { group.barrier })
        end
      end.to raise_error(Belay::GroupError, /rank 1 raised Belay::OutOfMemoryError: cannot create shared memory/)
      expect(reader.gets).to match(/GroupError: rank 1 raised .*cannot create shared memory/)
    end
  end

  describe "in which a rank ends" do
    def die_soon(witness)
      sleep 0.05
      witness.write("#{now}\n")
      Process.kill(:KILL, Process.pid)
    end

    it "reports the exception that began it, with its backtrace" do
      origin = have_attributes(message: /\Arank 2 raised KeyError: no/, backtrace: start_with(/:#{__LINE__ + 1}:/))
      expect { launch(3) { |group| group.rank == 2 ? raise(KeyError, "no \xff".b) : group.barrier } }
        .to raise_error(be_a(Belay::GroupError).and(origin))
    end

    it "reports an exit, a return before a call, and a value that cannot be sent" do
      expect { launch(2) { exit 3 if _1.rank == 1 } }.to raise_error(Belay::GroupError, /rank 1 exited with status 3/)
      expect { launch(2) { exit!(0) if _1.rank == 1 } }.to raise_error(Belay::GroupError, "rank 1 has ended")
      expect { launch(2) { _1.barrier if _1.rank == 1 } }.to raise_error(Belay::GroupError, /rank 0 has ended/)
      expect { launch(1) { -> {} } }.to raise_error(Belay::GroupError, /rank 0 raised TypeError.*Proc/)
    end

    { "between calls" => 1, "in the middle of one" => 4_000_000 }.each do |moment, size|
      it "has the others raise within 5 s of a kill #{moment}" do
        reader, writer = IO.pipe
        expect do
          launch(3) do |group|
            group.barrier
            Thread.new { die_soon(writer) } if group.rank == 1
            sleep if group.rank == 1 && size == 1
            errors = Array.new(2) { error_of { loop { group.all_reduce(Belay.ones(size)).wait } } }
            writer.write("#{now} #{errors.grep(/GroupError: rank 1 was killed by SIGKILL/).size}\n")
          end
        end.to raise_error(Belay::GroupError, "rank 1 was killed by SIGKILL")
        killed_at = Float(reader.gets)
        expect(Array.new(2) { reader.gets.split.map(&:to_f) }).to all(match([be_between(killed_at, killed_at + 5), 2]))
      end
    end

    it "kills its ranks when the launch is interrupted" do
      pids = Belay.zeros(2, dtype: :int64).share
      launcher = Thread.new { Belay::Group.launch(2) { |group| pids[group.rank] = Process.pid and sleep } }
      eventually { pids.min.item.positive? }
      launcher.kill.join
      expect(pids.to_a.map { File.exist?("/proc/#{_1}") }).to eq([false, false])
    end

    it "kills a rank whose fork is interrupted before it returns" do
      result = run_ruby(<<~RUBY)
        Process.singleton_class.prepend(Module.new { def _fork = super.tap { raise Interrupt unless _1.zero? } })
        begin
          Belay::Group.launch(2) { sleep 20 }
        rescue Interrupt
          p Process.waitall
        end
      RUBY
      expect(result).to have_attributes(stdout: "[]\n", stderr: "")
    end

    it "leaves no process and no segment after kill -9 of the launcher", :linux do
      reader, writer = IO.pipe
      named = Dir["/dev/shm/*belay*"]
      launcher = fork do
        Belay::Group.launch(2) do |group|
          out = group.all_to_all([1, 2], out: Belay.array([0, 0]).share)
          writer.puts("#{Process.pid} #{out.export.unpack1("H*")}") || sleep
        end
      end
      pids, handles = Array.new(2) { reader.gets.split }.transpose
      expect(pids.map { segments(_1).size }).to all(be >= 3)
      Process.kill(:KILL, launcher).then { Process.wait(launcher) }
      # The ranks were all that had the pipe.
      writer.close
      expect(Timeout.timeout(5) { reader.read }).to eq("")
      errors = handles.map { |hex| eventually { error_of { Belay.import([hex].pack("H*")) } } }
      expect(errors).to all(match(/FormatError/))
      expect(Dir["/dev/shm/*belay*"]).to eq(named)
    end
  end

  it "cannot be used by a rank's own child, which does it no harm" do
    seen = launch(2) { |group| [in_child { error_of { group.barrier } }, group.all_reduce([1]).item] }
    expect(seen).to all(match([/GroupError: .*forked from one of its ranks/, 2]))
  end
end
