# frozen_string_literal: true

require_relative "board"
require_relative "plan"

module Soak
  # Runs each program again, alone, in :serial mode and on the CPU, and compares the outcome with the checked run's.
  class Oracle
    class Mismatch < StandardError; end

    def initialize
      Belay.configure { |config| config.engine = :serial }
      @board = Board.new
    end

    # rubocop:disable Security/MarshalLoad -- the data is the checked run's
    def run(input, output)
      until input.eof?
        round = Marshal.load(input)
        calls = judge(Marshal.load(round.delete(:outcomes)))
        output.write(Marshal.dump({ **round, **calls, oracle_cpu_seconds: Process.times.to_a.sum }))
        output.flush
      end
    end
    # rubocop:enable Security/MarshalLoad

    # Sums the calls that were checked. A program with a result that lacked memory is checked too, but is not counted.
    def judge(outcomes)
      outcomes.group_by { _1.plan.to_h.except(:slot) }.each_value { check(_1) }
      nil until Program.wait_all
      count(outcomes.select { |outcome| outcome.digest.values.all? })
    end

    private

    def count(whole)
      { kinds: whole.each_with_object({}) { |outcome, sums| sums.merge!(outcome.calls) { |_, a, b| a + b } },
        ingredients: whole.group_by(&:ingredient).transform_values { |list| list.sum { _1.calls.values.sum } },
        programs: whole.map(&:ingredient).tally }
    end

    # One replay serves all the runs of a program, on whichever patch they were, and wherever they stopped.
    def check(outcomes)
      program = outcomes.first.plan.program(@board, gpu: :cpu)
      digests = outcomes.flat_map(&:possible_steps).uniq.sort.to_h do |steps|
        program.take(steps - program.taken)
        [steps, program.digest]
      end
      outcomes.each { |outcome| compare(outcome, digests.values_at(*outcome.possible_steps)) }
    end

    def compare(outcome, digests)
      wrong = digests.map do |digest|
        digest.reject { |part, sum| [nil, :cancelled, sum].include?(outcome.digest[part]) }.keys
      end
      return if wrong.any?(&:empty?)

      raise Mismatch, "wrong #{wrong.first.join(", ")} after #{outcome.steps} steps (#{outcome.ingredient}) of " \
                      "#{outcome.plan.to_h}"
    end
  end
end

Soak::Oracle.new.run($stdin.binmode, $stdout.binmode) if $PROGRAM_NAME == __FILE__
