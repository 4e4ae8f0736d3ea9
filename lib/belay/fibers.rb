# frozen_string_literal: true

require "io/wait"

module Belay
  # How a wait passes control to a Fiber scheduler.
  module Fibers
    POLL_SECONDS = 0.005

    # The wait's own time is up, as against that of a timeout around it.
    class Elapsed < StandardError; end

    class << self
      # Returns when the descriptor is readable or the time is up. With no descriptor, it returns soon.
      def await(descriptor, seconds)
        if descriptor
          io = IO.for_fd(descriptor, "r", autoclose: false)
          async_1? ? await_in_async_1(io, seconds) : io.wait_readable(seconds)
        else
          sleep([POLL_SECONDS, *seconds].min)
        end
        nil
      end

      private

      def async_1?
        defined?(::Async::VERSION) && ::Async::VERSION.start_with?("1.") && Fiber.scheduler.is_a?(::Async::Scheduler)
      end

      # This version's scheduler would swallow the error of the task's `with_timeout`.
      def await_in_async_1(io, seconds)
        wrapper = ::Async::Wrapper.new(io)
        seconds ? ::Async::Task.current.with_timeout(seconds, Elapsed) { wrapper.wait_readable } : wrapper.wait_readable
      rescue Elapsed
        nil
      ensure
        wrapper&.reactor = nil
      end
    end
  end
end
