# frozen_string_literal: true

require "io/wait"
require_relative "board"
require_relative "ledger"
require_relative "round"
require_relative "settings"
require_relative "vitals"
Dir[File.join(__dir__, "actors/*.rb")].each { |file| require file }

module Soak
  # The checked run. It plays rounds, and sends what came of each to the oracle, until its input is closed.
  class Subject
    CAST = [Plain, Plain, Reactor, Killer, Timer, Canceller, Forker, Gpu, Stirrer, Compactor, Weather].freeze
    # These take turns on the main thread, each through a famine too. If any other thread is inside a Fiber at a fork,
    # Ruby 3.1 goes on marking its stack in the child, and crashes once a new thread has reused that memory.
    FIBER_CAST = [Scheduled, Scheduled, Tasks, Tasks].freeze

    def initialize(settings)
      @settings = settings
      @random = Random.new(settings.seed)
      @board = Board.new
      @ledger = Ledger.new
    end

    def run(input, output)
      Thread.abort_on_exception = true
      trap("USR1") { Thread.list.each { |thread| warn "#{thread.inspect}\n  #{thread.backtrace&.join("\n  ")}" } }
      warm_up
      (0..).each do |number|
        output.write(Marshal.dump(play(Round.new(number, @settings.round_seconds, @random, @board, @ledger))))
        output.flush
        break if input.wait_readable(0)
      end
    end

    private

    # A GPU's first use starts threads, and its first kernels load the compiler, which would later pass for growth.
    def warm_up
      %i[gpu gpu_jobs].product([*0...Belay.cuda_count]) do |family, index|
        Plan.new(seed: 0, family:).program(@board, gpu: "cuda:#{index}").try_every_step
      end
    end

    def play(round)
      slots = (0...Board::SLOTS).to_a.shuffle(random: @random)
      roles = [FIBER_CAST[round.number % FIBER_CAST.size], *CAST]
      perform(*roles.map { |role| role.new(round, Random.new(@random.rand(1 << 60)), slots.pop(role.slots)) })
      tidy(round)
      outcomes = Marshal.dump(round.outcomes)
      { outcomes:, events: round.events, vitals: Vitals.measure, cpu_seconds: Process.times.to_a.sum }
    end

    def perform(lead, *others)
      threads = others.map { |actor| Thread.new { actor.run }.tap { _1.name = actor.class.name } }
      lead.run
      threads.each(&:join)
    end

    def tidy(round)
      Belay.configure { |config| config.on_backlog = :wait }
      round.fed? { @ledger.close }
      @board.clear
    end
  end
end

Soak::Subject.new(Soak::Settings.new(ENV)).run($stdin, $stdout.binmode) if $PROGRAM_NAME == __FILE__
