# frozen_string_literal: true

require "belay"
require "eventmachine"

module Realtime
  # Stands in front of a ring to time its writes, and watches the reactor, for the status line.
  class Meter
    LAG_PROBE = 0.005
    FORMAT = "%<rate>6d writes/s | write p99 %<write>.1f us | lag %<lag>.1f ms | queue %<queue>d | %<memory>d MB"

    def initialize(ring)
      @ring = ring
      reset
    end

    def clear(row) = @ring.clear(row)

    def write(row, column, value)
      started = now
      @ring.write(row, column, value)
      @latencies << (now - started)
    end

    # Lag is how late a timer fires.
    def watch_reactor
      due = now + LAG_PROBE
      EventMachine.add_timer(LAG_PROBE) do
        @lag = [@lag, now - due].max
        watch_reactor
      end
    end

    # Covers the time since the last call.
    def status
      write = @latencies.max((@latencies.size / 100) + 1).last || 0
      format(FORMAT, rate: @latencies.size / (now - @since), write: write * 1e6, lag: @lag * 1e3,
                     queue: Belay.stats[:pending_ops], memory: memory_bytes / 1e6)
    ensure
      reset
    end

    private

    def reset
      @latencies = []
      @lag = 0.0
      @since = now
    end

    def memory_bytes
      File.read("/proc/self/status")[/^VmRSS:\s*(\d+)/, 1].to_i * 1024
    rescue SystemCallError
      Belay.stats[:live_bytes]
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
