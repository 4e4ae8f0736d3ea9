# frozen_string_literal: true

require_relative "plan"

module Soak
  # One program's course in the checked run. It ends early if memory is too short for a call.
  class Episode
    attr_reader :program
    # The block for `Program#take`.
    attr_writer :around

    def initialize(round, plan)
      @round = round
      @plan = plan
      @program = plan.program(round.board, gpu: "cuda:#{plan.seed % 2}")
    end

    def over? = @is_starved || @program.taken >= @program.length

    def advance(steps = @program.length)
      return if over?

      @is_starved = !@round.fed? { @program.take([steps, @program.length - @program.taken].min, &@around) }
    end

    # Takes all its steps, and lets other threads in between.
    def play
      until over?
        advance(250)
        Thread.pass
      end
    end

    def outcome(ingredient, interrupted: false)
      digest = @program.digest(interrupted:)
      interrupted &&= @program.taken < @program.length
      @round.note_shortage("a result") unless digest.values.all?
      @round.note("failures raised to a program", @program.failed_reads)
      @round.note("calls refused by a full queue", @program.refusals)
      @round.note("cancelled results#{" on a GPU" if @plan.family == :gpu_jobs}", digest.values.count(:cancelled))
      Outcome.new(plan: @plan, ingredient:, steps: @program.taken, interrupted:, digest:, calls: @program.calls)
    end

    def finish(...) = @round.record(outcome(...))
  end
end
