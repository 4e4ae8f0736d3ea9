# frozen_string_literal: true

require_relative "../runtime/programs"
require_relative "ledger"
require_relative "oracle"
require_relative "pipeline"
require_relative "report"
require_relative "settings"

# `rake soak` is worth only as much as its checks, so each is shown a fault here.
RSpec.describe "The soak test", :unchecked do
  let(:board) { Soak::Board.new }

  def plan(family, seed = 1) = Soak::Plan.new(seed:, family:, slot: 1, callbacks: true)

  describe "programs" do
    def calls_in(&)
      calls = 0
      thread = Thread.current
      trace = TracePoint.new(:call, :c_call) do |point|
        is_belays = point.defined_class.to_s.match?(/\A(#<Class:)?Belay(::NDArray|::Callbacks)?>?\z/)
        next if point.method_id == :respond_to? # Ruby itself asks that, before `coerce`.

        calls += 1 if is_belays && Thread.current == thread && point.self.respond_to?(point.method_id)
      end
      trace.enable(&)
      calls
    end

    { small: Soak::CpuProgram, gpu: Soak::GpuProgram, ring: Soak::RingProgram,
      jobs: Soak::JobProgram }.each do |family, kind|
      it "make as many calls as each step of a #{kind} is counted for" do
        program = plan(family).program(board, gpu: :cpu)
        made = kind.steps.to_h { |step| [step.name, calls_in { program.__send__(:attempt, step.name, 123_456_789) }] }
        program.digest
        expect(made).to eq(kind.steps.to_h { [_1.name, _1.calls] })
      end
    end

    it "keep their floats finite and varied, so that a wrong one shows" do
      program = plan(:shared).program(board, gpu: :cpu)
      program.take(program.length)
      values = board.patch(1).to_a.flatten
      expect(values).to all(be_finite)
      expect(values.uniq.size).to be > 50
    end
  end

  describe "oracle" do
    def outcome(taken:, claimed: taken, interrupted: false)
      program = plan(:shared).program(board, gpu: :cpu)
      program.take(taken)
      yield if block_given?
      Soak::Outcome.new(plan: plan(:shared), ingredient: "threads", steps: claimed, interrupted:,
                        digest: program.digest, calls: program.calls)
    end

    def judge(outcome) = Soak::Oracle.new.judge([outcome])

    it "counts the calls of a right outcome" do
      right = outcome(taken: 500)
      expect(judge(right)).to include(kinds: right.calls, programs: { "threads" => 1 })
    end

    it "refuses one wrong element" do
      wrong = outcome(taken: 500) { board.patch(1)[100, 3] += 1 }
      expect { judge(wrong) }.to raise_error(Soak::Oracle::Mismatch, /wrong matrices after 500 steps/)
    end

    it "allows an interrupted program one step more, and no other program" do
      expect(judge(outcome(taken: 1, claimed: 0, interrupted: true))).to include(programs: { "threads" => 1 })
      expect { judge(outcome(taken: 1, claimed: 0)) }.to raise_error(Soak::Oracle::Mismatch)
      expect { judge(outcome(taken: 30, claimed: 0, interrupted: true)) }.to raise_error(Soak::Oracle::Mismatch)
    end

    it "allows a job's result to be cancelled, but not to be wrong" do
      program = plan(:jobs).program(board, gpu: :cpu)
      program.take(program.length)
      ended = { plan: plan(:jobs), ingredient: "threads", steps: program.length, calls: program.calls }
      with = ->(result) { Soak::Outcome.new(**ended, digest: program.digest.merge("result 1" => result)) }
      expect(judge(with[:cancelled])).to include(programs: { "threads" => 1 })
      expect { judge(with[0]) }.to raise_error(Soak::Oracle::Mismatch, /wrong result 1 /)
    end

    it "does not count a program with a result that lacked memory" do
      starved = outcome(taken: 500).tap { _1.digest[:kept] = nil }
      expect(judge(starved)).to eq(kinds: {}, ingredients: {}, programs: {})
    end
  end

  describe "ledger" do
    def close_without_deposit(shortage)
      ledger = Soak::Ledger.new
      ledger.deposit(Random.new(1))
      ledger.instance_variable_get(:@balances).fill!(0)
      Belay::OutOfMemoryError.new("cannot allocate 8 bytes (#{shortage}, queued at spec/soak/ledger.rb:1)")
      ledger.close
    end

    it "misses a deposit, unless a deposit said that it lacked memory" do
      expect { close_without_deposit("add!") }.not_to raise_error
      expect { close_without_deposit("max") }.to raise_error(/the ledger holds 0 after deposits of/)
    end
  end

  describe "report" do
    def faults(ingredients: Soak::Report::INGREDIENTS)
      ones = ->(keys) { keys.to_h { [_1, 1] } }
      round = { kinds: ones[Soak::Report::KINDS], ingredients: ones[ingredients], programs: {},
                events: ones[Soak::Report::EVENTS] }
      (0...40).reduce(Soak::Report.new) do |report, number|
        report << { **round, vitals: { **ones[Soak::Growth::ALLOWANCES.keys], **(block_given? ? yield(number) : {}) } }
      end.faults
    end

    it "names an ingredient that never ran" do
      expect(faults(ingredients: Soak::Report::INGREDIENTS - ["forks"])).to eq(["never ran: forks"])
    end

    it "names what keeps growing" do
      expect(faults { { resident_bytes: _1 << 22, descriptors: _1 / 10, threads: _1, pinned_handles: _1 } })
        .to match_array(%w[resident_bytes descriptors threads pinned_handles].map { "grew: #{_1}" })
    end

    it "passes over warm-up and spikes" do
      expect(faults { { resident_bytes: [_1, 10].min << 26, descriptors: _1 == 38 ? 100 : 5 } }).to eq([])
    end
  end

  describe "vitals", :linux do
    def leaks(leak)
      output_of(<<~RUBY)
        %w[growth vitals].each { require File.join(#{__dir__.inspect}, _1) }
        growth = Soak::Growth.new
        kept = []
        until growth.enough?
          Array.new(100) { Belay.ones(50_000, dtype: :float32).wait }.clear
          kept << (#{leak})
          growth << Soak::Vitals.measure
        end
        puts growth.leaks
      RUBY
    end

    {
      "nil" => [], "Fiddle.malloc(4 << 20)" => %w[malloc_bytes], "IO.pipe" => %w[descriptors],
      "Belay.ones(4 << 20, dtype: :float32).wait" => %w[resident_bytes live_bytes],
      "Array.new(3000) { Object.new }" => %w[ruby_objects], "Array.new(2) { Thread.new { sleep } }" => %w[threads]
    }.each do |leak, measures|
      it "show growth in #{measures.inspect} when each round keeps `#{leak}`" do
        expect(leaks(leak)).to match_array(measures)
      end
    end
  end

  describe "watchdog" do
    def follow(command, patience, oracle: %w[cat -])
      Soak::Pipeline.new({}, patience, { "the run" => ["sh", "-c", command], "the oracle" => oracle }).each(&:itself)
    end

    it "ends a run that hangs" do
      expect { follow("trap '' USR1; sleep 600", 0.05) }.to raise_error(Soak::Pipeline::Broken, /hang/)
    end

    it "reports a run that crashes, or ends early" do
      expect { follow("kill -KILL $$", 60) }.to raise_error(Soak::Pipeline::Broken, /the run ended with .*SIGKILL/)
      expect { follow("true", 60) }.to raise_error(Soak::Pipeline::Broken, /before it was told/)
    end

    it "reports an oracle that has found a fault, though the run goes on" do
      expect { follow("sleep 600", 60, oracle: %w[sh -c false]) }
        .to raise_error(Soak::Pipeline::Broken, /the oracle ended with .*exit 1/)
    end
  end

  it "refuses a setting that is not a whole number" do
    expect { Soak::Settings.new("SOAK_SECONDS" => "30m") }.to raise_error(ArgumentError, /SOAK_SECONDS.*"30m"/)
  end
end
