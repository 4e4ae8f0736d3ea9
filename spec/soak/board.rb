# frozen_string_literal: true

require "belay"

module Soak
  # One matrix that all actors write, each in its own patch, while another reads and rewrites all of it. A rewrite
  # changes no value, so a patch holds what it would alone, unless a write is lost or misplaced.
  class Board
    SLOTS = 16
    HEIGHT = 192
    WIDTH = 16
    ACROSS = SLOTS / 2

    def initialize
      @matrix = Belay.zeros([2 * HEIGHT, ACROSS * WIDTH], dtype: :float32)
    end

    # Patches lie side by side in the upper half, and have their columns interleaved in the lower.
    def patch(slot)
      place, half = slot.divmod(2)
      return @matrix[HEIGHT.., (place..).step(ACROSS)] if half == 1

      @matrix[...HEIGHT, (place * WIDTH)...((place + 1) * WIDTH)]
    end

    def stir(random)
      case random.rand(6)
      when 0 then @matrix.multiply!(1)
      when 1 then @matrix.T.then { Belay.maximum(_1, _1, out: _1) }
      when 2 then ((@matrix.tanh * 2) + 1).sum
      when 3 then @matrix.T.matmul(@matrix)
      when 4 then @matrix.sort(axis: 0)
      else Marshal.dump(@matrix)
      end
    end

    def clear = @matrix.fill!(0)
  end
end
