# frozen_string_literal: true

module Belay
  class Contraction
    # Chooses the order in which to multiply terms, two at a time, so as to need few multiplications.
    class Order
      # Every order of so many terms is tried. With more, the cheapest pair that shares a label goes first.
      MOST_SEARCHED = 5
      # Pairs are sought among so many terms, so that planning takes time in proportion to their number.
      MOST_COMPARED = 16

      def initialize(lengths)
        @lengths = lengths
      end

      # For each step, the positions of its two terms and the labels that its result keeps. That becomes the last term.
      def steps(terms, output)
        uses = [output, *terms].flatten.tally
        terms = terms.dup
        Array.new(terms.size - 1) do
          positions = terms.size > MOST_SEARCHED ? cheapest_pair(terms) : search(terms, uses).last
          kept = contract(terms, positions, uses)
          [positions, (output & kept) | kept]
        end
      end

      private

      def pairs(terms) = [*0...terms.size.clamp(..MOST_COMPARED)].combination(2)
      def cost(left, right) = (left | right).reduce(1) { |product, label| product * @lengths[label] }

      def cheapest_pair(terms)
        sharing = pairs(terms).select { |first, second| terms[first].intersect?(terms[second]) }
        (sharing.empty? ? pairs(terms) : sharing).min_by { cost(*terms.values_at(*_1)) }
      end

      # The least cost of all the steps, and the pair that they begin with.
      def search(terms, uses)
        choices = pairs(terms).map do |positions|
          contract(rest = terms.dup, positions, remaining = uses.dup)
          [cost(*terms.values_at(*positions)) + search(rest, remaining).first, positions]
        end
        choices.min || [0]
      end

      # Replaces two terms with their product, and gives it. `uses` counts each label in the terms and the output.
      def contract(terms, positions, uses)
        right, left = positions.reverse.map { terms.delete_at(_1) }
        (left & right).each { uses[_1] -= 1 }
        terms.push((left | right).select { uses[_1] > 1 }).last
      end
    end
  end
end
