# frozen_string_literal: true

require "eventmachine"
require "belay"

# Arrays and futures as EventMachine's deferrables.
module Belay
  # As `EventMachine.next_tick`, which can raise in another thread just as the reactor stops.
  def self.on_reactor(&block)
    raise ArgumentError, "on_reactor needs a block" unless block

    EventMachine.next_tick(block)
    nil
  rescue RuntimeError => e
    raise unless e.message.include?("eventmachine not initialized")
  end

  # A deferrable whose failure counts as seen only once an errback has it.
  class Deferrable < EventMachine::DefaultDeferrable
    class << self
      # A result counts towards the backlog only while there is a reactor to take it.
      def count_until_delivered(future)
        return Native.deliver(future, false) unless EventMachine.reactor_running?

        @undelivered ||= {}.tap do |futures|
          EventMachine.add_shutdown_hook do
            @undelivered = nil
            Native.deliver(futures.shift.first, false) until futures.empty?
          end
        end
        @undelivered&.store(future, true)
      end

      def forget(future) = @undelivered&.delete(future)
    end

    def errback(&block)
      Native.deliver(@failed, true) if @failed && block
      super
    end

    private

    # One that has timed out has no use for the outcome.
    def settle(future, result)
      Deferrable.forget(future)
      is_open = !(@deferred_status in :succeeded | :failed)
      error = Native.deliver(future, is_open && !@errbacks.to_a.empty?)
      @failed = future if error && is_open
      error ? fail(error) : succeed(result) # rubocop:disable Style/SignalException -- it is EventMachine's method
    end
  end

  # The part of NDArray and Future that needs EventMachine.
  module Deferring
    # A deferrable that succeeds with self, or fails with the error, on the reactor's thread.
    def to_deferrable
      raise ArgumentError, "to_deferrable takes no block; give it to the result's callback" if block_given?

      Deferrable.new.tap do |deferrable|
        Native.when_ready(self) do |future|
          Deferrable.count_until_delivered(future)
          Belay.on_reactor { deferrable.__send__(:settle, future, self) }
        end
      end
    end
  end
  private_constant :Deferrable, :Deferring

  NDArray.include(Deferring)
  Future.include(Deferring)
end
