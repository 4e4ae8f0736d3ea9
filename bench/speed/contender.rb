# frozen_string_literal: true

module Speed
  # One library at one case. A failure is kept, and ends only this contender's rounds.
  class Contender
    BATCH_SECONDS = 0.06
    STOPWATCH = {
      ruby: "t = Process.clock_gettime(Process::CLOCK_MONOTONIC); %s; " \
            "p Process.clock_gettime(Process::CLOCK_MONOTONIC) - t",
      python: "from time import perf_counter as now; t = now(); %s; print(now() - t)"
    }.freeze

    # The seconds for one call, in each round so far.
    attr_reader :rounds

    def initialize(label, worker, work)
      @label = label
      @worker = worker
      @work = work
      @code = work.code.fetch(worker.library)
      @rounds = []
      @collections = 0
    end

    def prepare(summarize:)
      return if @work.startup

      attempt do
        task = @work.to_h.slice(:inputs, :locals, :dtype, :writes, :pending)
        task[:locals] = { **@work.locals, path: Npy::PATH } if @work.npy
        task[:locals] = { **@work.locals, path: TableCases.path(@work.table) } if @work.table
        task[:setup] = @work.setup&.fetch(@worker.library)
        @worker.call(:prepare, slot: @label, code: @code, pool: Pool.path(positive: @work.positive), **task)
        @summary = @worker.call(:summarize, slot: @label, samples: Summary::SAMPLES) if summarize
        @calls = @work.pending ? 1000 : calibrate
      end
    end

    def play_round
      attempt { @rounds << (@work.startup ? time_startup : time_batch) }
    end

    def release = attempt { @worker.call(:release) }

    def to_h
      return { error: @error } if @error

      { rounds:, calls: @calls, collections: @collections, summary: @summary }
    end

    private

    def attempt
      yield unless @error
    rescue Failure => e
      @error = e.message
      @rounds.clear
      @worker.close
    end

    def batch(calls, warm_up: 0) = @worker.call(:time, slot: @label, calls:, warm_up:)

    def calibrate
      calls = 1
      calls *= 8 while (seconds = batch(calls, warm_up: calls == 1 ? 1 : 0)[:seconds]) < BATCH_SECONDS / 8
      (BATCH_SECONDS * calls / seconds).ceil
    end

    # The warm-up wakes the threads and refills the caches, which the other contenders have just used.
    def time_batch
      timed = batch(@calls, warm_up: @calls == 1 ? 0 : (@calls / 6.0).ceil)
      @collections += timed.fetch(:collections, 0)
      timed[:seconds] / @calls
    end

    def time_startup
      flag, language = @worker.python? ? ["-c", :python] : ["-e", :ruby]
      output = IO.popen(@worker.command(flag, format(STOPWATCH[language], @code)), &:read)
      Float(output, exception: false) or raise Failure, "#{@code} failed"
    end
  end
end
