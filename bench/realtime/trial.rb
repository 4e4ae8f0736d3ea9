# frozen_string_literal: true

require "belay/eventmachine"
require "timeout"
require_relative "../targets"
require_relative "peer"
require_relative "writer"

module Latency
  # One run of every realtime measurement.
  class Trial
    SIDE = 2048
    LOAD_SECONDS = 2
    ROUNDS = 15
    SMALL_OP_SECONDS = 0.001
    SMALL_OP_EVERY = 0.05
    TIMEOUT = 0.05

    def initialize
      @name, matrix = Peer.square(SIDE)
      @peer = Writer.new(matrix)
      @buffer = Belay.ones(SIDE, SIDE, dtype: :float32).wait
      @products = (LOAD_SECONDS / seconds_for_product(@buffer)).ceil
      @small = (128..).step(16).lazy.map { |side| Belay.ones(side, side, dtype: :float32) }
                      .find { |square| seconds_for_product(square) >= SMALL_OP_SECONDS }
    end

    def figures = [*idle, *under_load, figure("Timeout, latest of #{ROUNDS}", timeouts.max / 1e6, "ms late", 20)]

    private

    def figure(...) = Targets::Figure.new(...)
    def median(values) = Writer.percentile(values, 50)

    def elapsed
      began = Writer.now
      yield
      Writer.now - began
    end

    def seconds_for_product(square) = Array.new(4) { elapsed { square.matmul(square).wait } }.min / 1e9
    def queue_products = Array.new(@products) { @buffer.matmul(@buffer)[0, 0, :rest] }

    def idle
      writers = [Writer.new(@buffer), @peer]
      own, peer = Array.new(ROUNDS) { writers.map(&:back_to_back) }.transpose.map { |times| median(times) }
      [figure("#{@name}, idle write in a loop", peer, "ns"), figure("Idle write in a loop", own, "ns"),
       figure("Idle write over #{@name}'s", own / peer, "", 1)]
    end

    def under_load
      deadline = Writer.now + (LOAD_SECONDS * 1e9)
      peer = median(@peer.paced(-> { Writer.now > deadline }).writes)
      small_ops = []
      writer = write_under_products { repeat_small_op(small_ops) }
      [figure("Writes a second under load", writer.rate, ""), figure("Writes under load", writer.writes.size, ""),
       figure("#{@name}, idle write from the reactor, median", peer, "ns"), *write_figures(writer, peer),
       figure("Unrelated 1 ms product, slowest of #{small_ops.size}", small_ops.max / 1e6, "ms", 20)]
    end

    def write_figures(writer, peer)
      [figure("Write under load, median", median(writer.writes), "ns"),
       figure("Write under load over #{@name}'s idle one", median(writer.writes).fdiv(peer), "", 2),
       figure("Write under load, 99th percentile", Writer.percentile(writer.writes, 99) / 1e3, "µs", 5),
       figure("Reactor lag, 99th percentile", Writer.percentile(writer.lags, 99) / 1e6, "ms", 5)]
    end

    def write_under_products(&)
      @buffer.fill!(1)
      corners = queue_products
      Writer.new(@buffer).paced(-> { corners.all?(&:ready?) }, &).tap do
        raise "a product saw a later write" unless corners.all? { |corner| corner.item == SIDE }
        raise "a write was lost" unless @buffer.eq(Writer::VALUE).sum.item == Writer::SPAN**2
      end
    end

    # From the call until the reactor hears of the result.
    def repeat_small_op(times)
      EventMachine.add_timer(SMALL_OP_EVERY) do
        began = Writer.now
        @small.matmul(@small).to_deferrable.callback do
          times << (Writer.now - began)
          repeat_small_op(times)
        end
      end
    end

    def timeouts
      corners = queue_products
      Array.new(ROUNDS) { elapsed { time_out { corners.each(&:wait) } } - (TIMEOUT * 1e9) }
    end

    def time_out(&)
      Timeout.timeout(TIMEOUT, &)
      raise "the products ended before the timeout"
    rescue Timeout::Error
      nil
    end
  end
end
