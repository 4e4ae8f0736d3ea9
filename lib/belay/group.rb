# frozen_string_literal: true

module Belay
  # One rank's place among processes that compute together. The extension defines rank, size and the collectives.
  class Group
    singleton_class.undef_method :new, :allocate

    # Forks count ranks, runs the block in each, and returns their values by rank.
    def self.launch(count, &block)
      raise ArgumentError, "a block is required" unless block

      Launch.new(Operations::Arguments.plain(count, "the number of ranks"), block).call
    end

    # Joins the ranks that mpirun started. Each of them must call it.
    def self.mpi
      Lifecycle.arm_mpi
      Native.join_mpi
    end

    def inspect = "#<Belay::Group rank #{rank} of #{size}>"
  end
end
