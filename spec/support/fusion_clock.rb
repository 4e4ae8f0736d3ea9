# frozen_string_literal: true

require_relative "latch"

# The clock that starts a lazy array which nothing has fused within two ticks.
module FusionClock
  class << self
    # Within the block it moves only by `tick`, so a chain is fused however long its thread is kept from running.
    def stopped
      was_stopped = Latch::NATIVE.stop_ticker(true)
      yield
    ensure
      Latch::NATIVE.stop_ticker(was_stopped)
    end

    # The block has a name because Ruby 3.3.0 cannot forward an anonymous one from inside another.
    def profile(&block) = stopped { Belay.profile(&block) } # rubocop:disable Naming/BlockForwarding

    def tick = Latch::NATIVE.step_ticker
  end
end
