# frozen_string_literal: true

require "belay/eventmachine"
require_relative "../ring"
require_relative "../stopwatch"
require_relative "../targets"
require_relative "writer"

module Latency
  # Cancelling: a long queue at once, and stale analyses that arrive faster than they can be done.
  class Overload
    SIDE = 2048
    QUEUED_SECONDS = 10
    ROUNDS = 15
    RATE = 3
    SECONDS = 10
    HELD = %i[pending_ops pinned_handles argument_bytes live_bytes].freeze

    def figures = [*cancellations, *stale_analyses]

    private

    def figure(...) = Targets::Figure.new(...)
    def usual_seconds(&) = Writer.percentile(Array.new(9) { Stopwatch.seconds(&) }, 50)

    def cancellations
      square = Belay.ones(SIDE, SIDE, dtype: :float32).wait
      count = (QUEUED_SECONDS / usual_seconds { square.matmul(square).wait }).ceil
      before = held
      # On a thread of their own, whose stack keeps no result from the collector.
      times, busy = Thread.new { Array.new(ROUNDS) { cancel_products(square, count) } }.value.transpose
      [figure("Cancelling #{QUEUED_SECONDS} s of products, slowest of #{ROUNDS}", times.max * 1e3, "ms", 10),
       figure("CPU time in the 50 ms after that, most", busy.max * 1e3, "ms", 2),
       figure("Operations, pins and bytes left", held.zip(before).sum { |now, was| [now - was, 0].max }, "", 0)]
    end

    def held
      GC.start
      Belay.stats.values_at(*HELD)
    end

    # The time from the call until all of the work has ended, and the CPU time that is used afterwards.
    def cancel_products(square, count)
      job = Belay.cancellable { count.times { square.matmul(square).sum } }
      sleep 0.05 + (rand * 0.05)
      seconds = Stopwatch.seconds { job.cancel && wait_until_cancelled(job) }
      before = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
      sleep 0.05
      [seconds, Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - before]
    end

    def wait_until_cancelled(job)
      job.wait
      raise "the products ended before they were cancelled"
    rescue Belay::CancelledError
      nil
    end

    def stale_analyses
      @ring = Ring.new(400)
      seconds = usual_seconds { @ring.z_scores.wait }
      @jobs = []
      @ages = []
      EventMachine.run do
        EventMachine.add_timer(SECONDS) { EventMachine.stop }
        EventMachine.add_periodic_timer(Writer::TICK) { @ring.write(:row) }
        EventMachine.add_periodic_timer(seconds / RATE) { analyse }
      end
      [figure("At #{RATE} times the rate, time between results, in analyses", SECONDS / seconds / @ages.size, "", 2),
       figure("Oldest of those #{@ages.size} results, in analyses", @ages.max / 1e9 / seconds, "", 3)]
    end

    # The oldest is left to finish, and the new one takes the place of any that is waiting.
    def analyse
      @jobs.reject!(&:ready?)
      @jobs.pop.cancel if @jobs.size > 1
      began = Writer.now
      @jobs << Belay.cancellable { @ring.z_scores }
      @jobs.last.to_deferrable.callback { @ages << (Writer.now - began) }
    end
  end
end
