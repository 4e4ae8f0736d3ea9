# frozen_string_literal: true

# Slow work for specs to queue things behind. It is made of products, which are never deferred or fused,
# and sized by measuring the machine. Programs run by specs load this file too, so it does not need RSpec.
module Load
  # `rake test:valgrind` sets this. There the least product must still be brief, and blocks take far longer.
  VALGRIND = ENV.key?("BELAY_SPEC_VALGRIND")
  SIDE, DEPTH = VALGRIND ? [16, 256] : [256, 16_384]
  ATTEMPTS = (VALGRIND ? [0.6, 2.4, 10.0, 40.0] : [0.15, 0.6, 2.4, 6.0]).freeze
  # Valgrind runs one thread at a time, so CPU time is its duration on an idle machine.
  WORK_CLOCK = VALGRIND ? Process::CLOCK_PROCESS_CPUTIME_ID : Process::CLOCK_MONOTONIC

  # The slow work ended before the block did, however long it was made.
  class Outlasted < StandardError; end

  class << self
    # `[[1.0]]`, once a single product of about `seconds` has run.
    def gate(seconds = ATTEMPTS.first) = corner(product((seconds / seconds_per_batch).ceil))

    # A gate that stays shut for minutes. Only for programs that exit without waiting for it.
    def endless
      batches = (1 / seconds_per_batch).ceil
      operand = new_operand
      result = product(batches, operand)
      300.times { product(batches, operand, out: result) }
      corner(result)
    end

    # Queues a read of a float32 matrix that cannot begin before the gate opens, and gives `[[sums]]`.
    def column_sums(matrix, gate) = gate.broadcast_to([1, matrix.shape.first]).matmul(matrix)

    # Queues a write of `value` to every element of a float32 matrix, likewise.
    def fill(matrix, value, gate)
      rows, columns = matrix.shape
      gate.broadcast_to([rows, 1]).matmul(Belay.full([1, columns], value, dtype: :float32), out: matrix)
    end

    # Gives the block's value from a run throughout which the gate stayed shut. If the machine was too quick,
    # or stalled this thread, the block runs again behind longer work. One that waits for the gate always fails.
    def while_busy(&)
      ATTEMPTS.each do |seconds|
        outcome = attempt(gate(seconds), &)
        return outcome.first if outcome

        drain
      end
      raise Outlasted, "the block did not end before #{ATTEMPTS.last} s of work that it should not wait for"
    end

    # Waits for all work, and forgets the failures that nobody has seen. `wait_all` raises one at a time.
    def drain(**options)
      Belay.wait_all(**options)
    rescue Belay::TimeoutError
      raise
    rescue Belay::Error, ArgumentError, IndexError, RangeError, ZeroDivisionError
      retry
    end

    # Passes the GVL around until the thread is blocked or has ended.
    def until_blocked(thread)
      sleep 0.001 while thread.status == "run"
      thread
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    private

    def attempt(gate)
      value = yield gate
      [value] unless gate.ready?
    rescue Exception => e # rubocop:disable Lint/RescueException -- RSpec's failures are not StandardErrors
      raise unless e.class.name.start_with?("RSpec::") && gate.ready?
    end

    def new_operand = Belay.full([SIDE, DEPTH], 1 / Math.sqrt(DEPTH), dtype: :float32)

    def product(batches, operand = new_operand, **options)
      operand.broadcast_to([batches, SIDE, DEPTH]).matmul(operand.T, **options)
    end

    def corner(product) = product[0, 0..0, 0..0]

    def seconds_per_batch
      @seconds_per_batch ||= begin
        operand = new_operand.wait
        batches = 1
        batches *= 2 while (first = time(batches, operand)) < 0.02
        [first, time(batches, operand)].min / batches
      end
    end

    def time(batches, operand)
      started = Process.clock_gettime(WORK_CLOCK)
      product(batches, operand).wait
      Process.clock_gettime(WORK_CLOCK) - started
    end
  end
end
