# frozen_string_literal: true

module Belay
  # Has Enumerable go by the values of arrays. Ruby takes any array as true, and hashes it by its identity.
  module BlockAnswers
    TESTS = %i[
      all? any? none? one? chunk_while count detect drop_while filter find find_all find_index partition reject select
      slice_after slice_before slice_when take_while
    ].freeze
    KEYS = %i[chunk group_by max_by min_by minmax_by sort_by to_set uniq].freeze

    class << self
      # The block to give Enumerable's method in place of the user's.
      def adapt(name, block)
        return (proc { |*row| key(row.size == 1 ? row.first : row) } if name in :uniq | :to_set) unless block

        case name
        when *TESTS then proc { |*row| truth(name, block.call(*row)) }
        when *KEYS then proc { |*row| key(block.call(*row)) }
        else block
        end
      end

      def key(value)
        return value.ndim.zero? ? value.item : value.to_a if value in NDArray

        (value in Array) && value.any?(NDArray) ? value.map { key(_1) } : value
      end

      private

      def truth(name, answer)
        return answer unless (answer in NDArray) && answer.dtype == :bool
        return answer.item if answer.ndim.zero?

        raise TypeError, "#{name}'s block gave bools of shape #{answer.shape}; end it with .any or .all"
      end
    end
  end
  private_constant :BlockAnswers
end
