# frozen_string_literal: true

require "belay/eventmachine"
require_relative "outcome"

module Realtime
  # Queues analyses and reports them on the reactor thread, in order, as they become ready.
  # One that is still waiting when the next comes is dropped, and the next scores its readings.
  class Analyst
    # `dropped` counts the analyses that this one stands in for.
    Job = Struct.new(:batch, :afterwards, :dropped, :analysis, :future)

    attr_reader :findings, :anomalies, :dropped, :correlation

    def initialize(ring, options, console)
      @ring = ring
      @options = options
      @console = console
      @running = []
      @findings = []
      @anomalies = @dropped = 0
    end

    # Calls `afterwards` once these readings have been scored and reported.
    def analyse(batch, afterwards)
      job = Job.new(batch, [*afterwards], 0)
      job = take_over(@running.pop, job) if overtaken_by?(batch) && @running.last.future.cancel
      job.future = Belay.cancellable { job.analysis = @ring.analyse(job.batch.rows, job.batch.columns, @options.span) }
      @running << job
      job.future.to_deferrable.callback { report_ready }
    end

    # Runs the block once every analysis has been reported.
    def when_idle(&block)
      @when_idle = block
      report_ready
    end

    private

    # The oldest that is unfinished must go on, or none would ever end under overload. So must one whose readings have
    # left the ring, since no other can score them.
    def overtaken_by?(batch)
      return false if @options.keep_stale || @running[...-1].all? { |job| job.future.ready? }

      !batch.overwrites?(@running.last.batch)
    end

    def take_over(stale, job)
      @dropped += 1
      Job.new(stale.batch + job.batch, stale.afterwards + job.afterwards, stale.dropped + 1)
    end

    # Reading a ready array on the CPU never blocks the reactor. It raises if the analysis failed.
    def report_ready
      report(@running.shift) while @running.first&.future&.ready?
      return unless @when_idle && @running.empty?

      # Only once: a late deferrable could otherwise stop a later reactor.
      @when_idle.call
      @when_idle = nil
    end

    def report(job)
      analysis = job.analysis
      @correlation = analysis.correlation
      pair = analysis.strongest.item.divmod(@correlation.shape.first)
      scores, (column, age, *moments) = [analysis.scores, analysis.drift].map(&:to_a)
      @findings.concat(Array.new(job.dropped))
      @findings << Finding.new(scores, pair, @correlation[*pair], Drift.new(column.to_i, age.to_i, *moments))
      job.batch.readings.zip(scores) { |reading, score| announce(reading, score) if score.abs > @options.threshold }
      job.afterwards.each(&:call)
    end

    def announce(reading, score)
      @anomalies += 1
      @console.result("anomaly at #{reading.stamp}: #{reading.channel} = #{reading.value} " \
                      "(z = #{format("%+.1f", score)})")
    end
  end
end
