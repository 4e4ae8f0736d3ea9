# frozen_string_literal: true

require "io/wait"

module Belay
  # How a wait passes control to a Fiber scheduler.
  module Fibers
    POLL_SECONDS = 0.005

    # Returns when the descriptor is readable or the time is up. With no descriptor, it returns soon.
    def self.await(descriptor, seconds)
      if descriptor
        IO.for_fd(descriptor, "r", autoclose: false).wait_readable(seconds)
      else
        sleep([POLL_SECONDS, *seconds].min)
      end
      nil
    end
  end
end
