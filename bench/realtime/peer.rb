# frozen_string_literal: true

module Latency
  # The library whose scalar write is the yardstick: Numo, or else its predecessor, which Debian packages.
  module Peer
    # Its name, and one of its float32 matrices.
    def self.square(side)
      require "numo/narray"
      ["Numo", Numo::SFloat.ones(side, side)]
    rescue LoadError
      require "narray"
      ["NArray", NArray.sfloat(side, side).fill!(1)]
    end
  end
end
