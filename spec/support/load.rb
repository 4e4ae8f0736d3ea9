# frozen_string_literal: true

require "etc"
require_relative "latch"

# Work for specs to queue: behind a latch, or to keep the workers busy. It is made of matrix products, which are never
# lazy or fused. Programs run by specs load this file too, so it does not need RSpec.
module Load
  # `rake test:valgrind` sets this. There a product must still be brief.
  VALGRIND = ENV.key?("BELAY_SPEC_VALGRIND")
  SIDE, DEPTH = VALGRIND ? [16, 256] : [256, 16_384]

  class << self
    # `[[1.0]]`, from a product that keeps every worker busy for a moment. No verdict may depend on when it ends.
    def busy = corner(product(Etc.nprocessors, new_operand))

    # The same from minutes of products. Only for programs that exit without waiting for it.
    def endless
      operand = new_operand
      result = product(32 * Etc.nprocessors, operand)
      300.times { product(result.shape.first, operand, out: result) }
      corner(result)
    end

    # Queues a read of a float32 matrix that cannot begin before `latched` is ready, and gives `[[sums]]`.
    def column_sums(matrix, latched) = latched.broadcast_to([1, matrix.shape.first]).matmul(matrix)

    # Queues a write of `value` to every element of a float32 matrix, likewise.
    def fill(matrix, value, latched)
      rows, columns = matrix.shape
      latched.broadcast_to([rows, 1]).matmul(Belay.full([1, columns], value, dtype: :float32), out: matrix)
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

    def new_operand = Belay.full([SIDE, DEPTH], 1 / Math.sqrt(DEPTH), dtype: :float32)

    def product(batches, operand, **options) = operand.broadcast_to([batches, SIDE, DEPTH]).matmul(operand.T, **options)

    def corner(product) = product[0, 0..0, 0..0]
  end
end
