# frozen_string_literal: true

require_relative "program"
require_relative "saved"

module Soak
  # Small writes into a ring that temporaries, recordings and saves still refer to. The ring is large enough for an undo
  # log, and the log small enough to fill.
  class RingProgram < Program
    WIDTH = 32
    HEIGHTS = 3200..4800
    HELD = 4

    def initialize(seed)
      super
      @height = @random.rand(HEIGHTS)
      @list = Array.new(WIDTH) { @random.rand(100) }
      @saves = []
      plan(RingProgram.steps, 300..600)
      attempt(:make_arrays, @random.rand(ROLL))
    end

    def watched = @ring

    private

    def make_arrays
      @ring = Belay::Random.new(@roll).integers([@height, WIDTH], high: 100, dtype: :int8).astype(:float32)
      @temporaries = Array.new(HELD) { @ring - _1 }
      @recordings = Array.new(2) { record }
      @positions = Belay.array([3, 0, @height - 1, 7])
    end

    def arrays = { ring: [@ring], temporaries: @temporaries, saves: @saves }

    # Half are among a few, so that an element is written under several versions.
    def row = pick(2) == 0 ? pick(8) : pick(@height - 64)
    def column = pick(WIDTH)
    def window = [(0..), (5..), (..-2), (0..).step(2)][pick(4)]

    def record
      weights = Belay.ones(WIDTH, dtype: :float32).attach_grad
      [weights, Belay.record { (@ring * weights).sum }]
    end

    step :scalar_writes, calls: 1, weight: 120
    def write_element = @ring[row, column] = value

    step :row_writes, calls: 1, weight: 40
    def write_row = @ring[row, true] = @list

    step :row_writes, calls: 1, weight: 9
    def write_part_of_column = @ring[row.then { _1...(_1 + 64) }, column] = value

    step :row_writes, calls: 1, weight: 6
    def write_scattered_rows = @ring[@positions, true] = value

    step :row_writes, calls: 2, weight: 4
    def write_from_temporary = @ring[row, true] = @temporaries[pick(HELD)][pick(8), true]

    step :in_place, calls: 2, weight: 9
    def raise_row = @ring[row, true].add!(value)

    step :in_place, calls: 1, weight: 1
    def raise_ring = @ring.add!(1)

    # The temporary is fused, and so is computed only if it is read again.
    step :chains, calls: 4, weight: 9
    def keep_temporary
      temporary = @ring[window, true] - value
      @kept << temporary.square.sum(axis: 0).tap { @temporaries[pick(HELD)] = temporary }
    end

    step :late_reads, calls: 2, weight: 5
    def reduce_temporary = @kept << (@temporaries[pick(HELD)] * 2).sum(axis: 0)

    step :late_reads, calls: 1, weight: 1
    def read_temporary = read { @temporaries[pick(HELD)][pick(8), column] }

    step :late_reads, calls: 7, weight: 4
    def differentiate
      following = record
      weights, loss = @recordings.first
      loss.backward
      @recordings = [*@recordings.drop(1), following]
      @kept << weights.grad
    end

    step :saves, calls: 1, weight: 1
    def save = @saves << Saved.new(@ring)
  end
end
