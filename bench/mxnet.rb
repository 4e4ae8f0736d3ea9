# frozen_string_literal: true

# What the MXNet layer adds to Belay's own costs. `rake bench:mxnet` runs it.

require "belay/mxnet"
require_relative "stopwatch"
require_relative "targets"

# Each case is timed through the layer and on Belay, turn about, on the same elements.
module LayerCost
  WRITES = 200_000
  WRITE_LIMIT_NS = 1000
  RATIO_LIMIT = 1.1
  ROUNDS = 48
  LARGE = [4096, 4096].freeze
  # The shape of both operands, the layer's code, and Belay's if it is spelled differently.
  CASES = {
    "a + b, 4096²" => [LARGE, ->(a, b) { a + b }],
    "(a * b + a).tanh * 0.5" => [LARGE, ->(a, b) { ((a * b) + a).tanh * 0.5 }],
    "a.inplace + b" => [LARGE, ->(a, b) { a.inplace + b }, ->(a, b) { a.add!(b) }],
    "a[0..-1] = a - 0.1 * b" => [LARGE, ->(a, b) { a.tap { a[0..-1] = a - (0.1 * b) } }],
    "sum" => [LARGE, ->(a, _) { a.sum }],
    "nansum of rows" => [LARGE, ->(a, _) { a.nansum(axis: 0, exclude: true) }, ->(a, _) { a.nansum(axis: 1) }],
    "log_softmax, 4096 × 1024" => [[4096, 1024], ->(a, _) { a.log_softmax }],
    "sort, 1024²" => [[1024, 1024], ->(a, _) { a.sort }],
    "dot, 1024²" => [[1024, 1024], ->(a, b) { a.dot(b) }]
  }.freeze

  class << self
    def figures
      own = Belay.zeros(200, 200, dtype: :float32)
      writes = typical_times(-> { write_to(MXNet::NDArray(own)) }, -> { write_to(own) }).map { _1 * 1e9 / WRITES }
      [
        Targets::Figure.new("a[i, j] = x", writes.first, "ns", WRITE_LIMIT_NS),
        Targets::Figure.new("The same on Belay", writes.last, "ns"),
        *CASES.map { |name, parts| Targets::Figure.new(name, ratio(*parts), "× Belay", RATIO_LIMIT) }
      ]
    end

    private

    def write_to(array) = WRITES.times { |count| array[count % 200, 0] = 267.55 }

    def ratio(shape, layer, belay = layer)
      own = Array.new(2) { Belay::Random.normal(shape, dtype: :float32).wait }
      wrapped = own.map { MXNet::NDArray(_1.dup) }
      raise "the two results differ" unless layer.call(*wrapped).to_belay.flatten == belay.call(*own).flatten

      wrapped = own.map { MXNet::NDArray(_1) }
      typical_times(-> { layer.call(*wrapped).wait_to_read }, -> { belay.call(*own).wait }).reduce(:/)
    end

    # Lower quartiles, since the very best time is one that found a lucky buffer.
    # The codes take turns to go first, so that collections do not always fall to the same one.
    def typical_times(*codes)
      rounds = Array.new(ROUNDS) { |round| codes.rotate(round).map { Stopwatch.seconds(&_1) }.rotate(round) }
      rounds.transpose.map { _1.sort[ROUNDS / 4] }
    end
  end
end

exit Targets.report(LayerCost.figures)
