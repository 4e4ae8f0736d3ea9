# frozen_string_literal: true

require_relative "programs"
require_relative "server"
require_relative "training"

module Speed
  # Belay, with its default settings.
  class BelayServer < Server
    MOST_PRODUCTS = 1024

    def time(slot:, calls:, **)
      task = @tasks.fetch(slot)
      task.pending ? time_behind_writes(task, calls) : super
    end

    private

    def load_library
      require "belay"
      Belay::VERSION
    end

    def array(bytes, shape, dtype) = Belay.from_binary(bytes, shape, dtype: :float32).astype(dtype.to_sym).wait
    def completed(code) = "(#{code}).wait"

    # Complex numbers are compared as pairs of floats.
    def describe(result)
      result = Belay.stack([result.real, result.imag], axis: -1) if result.dtype.start_with?("complex")
      [result.shape, result.dtype, result.astype(:float64).flatten]
    end

    def play(task, calls)
      super
      Belay.wait_all
    end

    # One engine thread holds the writes back, which leaves a core for the calls being timed.
    def time_behind_writes(task, calls)
      threads = nil
      Belay.configure { |config| threads = config.threads }
      Belay.configure { |config| config.threads = 1 }
      @products ||= 1
      until (timed = try_behind_writes(task, calls))
        raise "the writes could not be kept pending" if (@products *= 2) > MOST_PRODUCTS
      end
      timed
    ensure
      Belay.configure { |config| config.threads = threads }
    end

    # Gives nil if the products that the writes wait for ended too soon.
    def try_behind_writes(task, calls)
      array = task.arguments.first
      rows, columns = array.shape
      gate = Belay.zeros_like(array)
      @products.times { gate = gate.matmul(gate) }
      array.add!(gate)
      task.pending.times { |k| array[k % rows, k / rows % columns] = 0.25 }
      timed = stopwatch { task.loop.call(calls, *task.arguments) }
      timed unless gate.ready?
    ensure
      Belay.wait_all
    end
  end
end

Speed::BelayServer.new.serve
