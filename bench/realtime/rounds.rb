# frozen_string_literal: true

require_relative "../ring"
require_relative "../stopwatch"
require_relative "../targets"

module Latency
  # Loops whose cost must not grow with the size of an array, or with a backlog.
  module Rounds
    TURNS = 9
    # A turn reads this much, so that a small ring's includes its share of collections.
    MEGABYTES_IN_A_TURN = 4000
    STEPS = 1_000_000

    class << self
      def figures = [*Ring::MEGABYTES.flat_map { |megabytes| writes(megabytes) }, tiny_steps]

      private

      def writes(megabytes)
        ring = Ring.new(megabytes)
        rounds = MEGABYTES_IN_A_TURN / megabytes
        Ring::WRITES.map do |kind, name|
          ratio = median_ratio(-> { rounds.times { ring.write(kind) && ring.statistic } },
                               -> { rounds.times { ring.statistic } })
          Targets::Figure.new("#{megabytes} MB: #{name} and the statistic, over the statistic", ratio, "", 1.15)
        end
      end

      # The product takes long enough for the steps to fill the queue, and its time counts.
      def tiny_steps
        square = Belay.ones(2048, 2048, dtype: :float32).wait
        ratio = median_ratio(-> { steps(square.matmul(square)[0, 0...100]) },
                             -> { steps(square.matmul(square)[0, 0...100].wait) }, 5)
        Targets::Figure.new("A million tiny steps behind an unready input, over a ready one", ratio, "", 1.5)
      end

      def steps(state)
        offset = Belay.ones(100, dtype: :float32)
        STEPS.times { state = (state * 0.99) + offset }
        raise "the steps ended at #{state[0]}" unless (state[0] - 100).abs < 0.01
      end

      def median_ratio(own, other, turns = TURNS)
        Array.new(turns) { Stopwatch.seconds(&own) / Stopwatch.seconds(&other) }.sort[turns / 2]
      end
    end
  end
end
