# frozen_string_literal: true

require_relative "program"
require_relative "saved"

module Soak
  # Jobs that analyse a matrix, and are nested, cancelled and timed out. What they write and save must be as in a serial
  # run. So must each *result*, unless its job says that it was cancelled. The arithmetic is exact on any device.
  class JobProgram < Program
    class Abandoned < StandardError; end

    # Work of this size is queued and fused on the CPU.
    SIDE = 320
    TIMEOUTS = [0, 0.0002, 0.001, 0.005].freeze

    def initialize(seed, side:, device:)
      super(seed)
      @side = side
      @device = device
      @saves = []
      plan(JobProgram.steps, 20..40)
      attempt(:make_arrays, @random.rand(ROLL))
    end

    def watched = @total

    private

    def make_arrays
      @matrix = Belay::Random.new(@roll).integers([@side, @side], high: 100, dtype: :int32).to(@device)
      @total = @matrix.dup
      @results = [[Belay.cancellable { nil }, @matrix.dup]]
    end

    def arrays = { matrix: [@matrix], total: [@total], saves: @saves }

    def checksums(interrupted)
      super.merge(@results.each_with_index.to_h { |result, at| ["result #{at}", checksum_of_result(*result)] })
    end

    # A block that raised has no job.
    def checksum_of_result(job, array)
      checksum(array)
    rescue Belay::CancelledError
      job.nil? || cancelled?(job) ? :cancelled : raise("a result was cancelled, and its job was not")
    end

    def cancelled?(job)
      job.wait
      false
    rescue Belay::CancelledError
      true
    end

    def analyse(array = @matrix) = array.roll(1, axis: 0) + array
    def recent_result = @results[-1 - pick([@results.size, 3].min)]

    # Gives the job and the block's value. If the time is up while a call waits for the queue, it begins again.
    def job(timeout = nil, roll = @roll)
      @roll = roll
      result = nil
      [Belay.cancellable(timeout:) { result = yield }, result]
    rescue Belay::CancelledError
      raise unless timeout

      timeout = nil
      retry
    end

    def cancelled(...) = job(...).tap { |job, _| job.cancel }
    def timed(&) = job(TIMEOUTS[pick(TIMEOUTS.size)], &)

    step :scalar_writes, calls: 1, weight: 6
    def write_element = @matrix[pick(@side), pick(@side)] = value

    step :in_place, calls: 1, weight: 1
    def add_total = @matrix.add!(@total)

    step :jobs, calls: 5, weight: 2
    def begin_job = @results << job { analyse(analyse) }

    step :jobs, calls: 0, weight: 3
    def cancel_earlier_job = recent_result.first&.cancel

    step :jobs, calls: 6, weight: 2
    def cancel_own_write = @results << cancelled { analyse.then { _1.add!(analyse(_1)) } }

    step :jobs, calls: 5, weight: 2
    def time_out = @results << timed { analyse(analyse) }

    step :jobs, calls: 6, weight: 2
    def time_out_write = @results << timed { analyse.then { |middle| analyse(middle).tap { @total.add!(middle) } } }

    # The write needs the job's result only by way of one outside.
    step :jobs, calls: 6, weight: 2
    def write_then_cancel
      job, result = job { analyse }
      @total.add!(analyse(result))
      job.cancel
      @kept << result
    end

    step :saves, calls: 4, weight: 1
    def save_then_cancel = cancelled { @saves << Saved.new(analyse) }

    step :jobs, calls: 2, weight: 2
    def read_result = recent_result.then { |job, array| @results << [job, analyse(array)] }

    step :jobs, calls: 9, weight: 2
    def cancel_outer
      inner = nil
      outer = cancelled do
        needed = analyse
        inner = job { analyse(needed) }
        analyse(needed).tap { @total.add!(needed) }
      end
      @results.push(outer, inner)
    end

    step :jobs, calls: 7, weight: 2
    def cancel_inner
      inner = nil
      _, outer = job { analyse.tap { |own| inner = cancelled { analyse(own).tap { own.add!(@matrix) } } } }
      @kept << outer
      @results << inner
    end

    step :jobs, calls: 6, weight: 1
    def abandon
      result = nil
      job do
        result = analyse
        @total.add!(analyse)
        raise Abandoned
      end
    rescue Abandoned
      @results << [nil, result]
    end
  end
end
