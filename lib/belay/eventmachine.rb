# frozen_string_literal: true

require "eventmachine"
require "belay"

module Belay
  # The part of NDArray that needs EventMachine.
  class NDArray
    # A deferrable that succeeds with self, or fails with the error, on the reactor's thread.
    def to_deferrable
      EventMachine::DefaultDeferrable.new.tap do |deferrable|
        on_ready do |result, error|
          EventMachine.next_tick { error ? deferrable.fail(error) : deferrable.succeed(result) }
        end
      end
    end
  end
end
