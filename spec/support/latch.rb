# frozen_string_literal: true

# Keeps an array unready, and so holds whatever is queued behind it, without using a worker.
# Programs run by specs load this file too, so it does not need RSpec.
class Latch
  NATIVE = Belay.module_eval("Native::Latch", __FILE__, __LINE__)
  # A latch opens by itself after this many seconds, so that a call which wrongly waits for it fails and does not hang.
  PATIENCE = ENV.key?("BELAY_SPEC_VALGRIND") ? 1200 : 120

  class << self
    # Yields a latched `[[1.0]]`, opens the latch afterwards, and returns the block's value.
    def hold
      latch = new
      yield(latch.array).tap { raise "the block waited for the latch" if latch.array.ready? }
    ensure
      latch&.open
    end

    # A `[[1.0]]` that is ready after `seconds`. For a spec that must wait for it, and is right whenever it opens.
    def timed(seconds = 0.05) = new(seconds).array

    # A `[[1.0]]` that is never ready. For a program that exits without it.
    def forever = timed(86_400)
  end

  attr_reader :array

  def initialize(seconds = PATIENCE)
    @array = Belay.ones([1, 1], dtype: :float32, device: :cpu)
    @native = NATIVE.on(@array)
    @native.open_after(seconds)
  end

  # The delay needs no Ruby thread, so it also ends during a fork, an exit or a wait that holds the GVL.
  def open(after: 0) = tap { @native.open_after(after) }
end
