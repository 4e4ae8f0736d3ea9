# frozen_string_literal: true

require "eventmachine"

module Realtime
  # The client: sends a source's bytes at a steady number of lines a second, as far as the server takes them.
  class Feeder < EventMachine::Connection
    TICK = 0.001
    MAX_UNSENT_BYTES = 8192

    def initialize(source, rate)
      super
      @chunks = source.enum_for(:each_chunk)
      @rate = rate
    end

    def connection_completed
      @due = now
      @timer = EventMachine.add_periodic_timer(TICK) { feed }
    end

    def unbind
      raise IOError, "could not connect over loopback" unless @timer

      @timer.cancel
    end

    private

    def feed
      while @due <= now && get_outbound_data_size < MAX_UNSENT_BYTES
        chunk = @chunks.next
        send_data(chunk)
        @due += chunk.b.count("\n").fdiv(@rate)
      end
    rescue StopIteration
      @timer.cancel
      close_connection_after_writing
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
