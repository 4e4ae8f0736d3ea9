# frozen_string_literal: true

module Belay
  module Formatter
    # Chooses the elements of an array that are shown, and reads no others.
    class Excerpt
      GAP = :gap
      SHOWN_IN_FULL = 1000
      EDGE_ITEMS = 3
      MAX_SHOWN = 2000

      def initialize(array)
        @array = array
        @runs = array.shape.map { |length| array.size > SHOWN_IN_FULL ? edges(length, EDGE_ITEMS) : [0...length] }
        array.shape.each_with_index { |length, axis| narrow(axis, length) }
      end

      # Nested Arrays, with GAP wherever items are left out.
      def read(index = [])
        axis = index.size
        return @array[*index].to_a if axis == @runs.size

        head, *rest = @runs[axis]
        rest.reduce(read([*index, head])) do |rows, run|
          run == GAP ? mark_gap(rows, axis) : join(rows, read([*index, run]), axis)
        end
      end

      private

      def edges(length, count)
        length > 2 * count ? [0...count, GAP, (length - count)...length] : [0...length]
      end

      # Edges alone do not bound an array of many axes, so an outer axis gives way: first to
      # its two ends, then to its first item.
      def narrow(axis, length)
        @runs[axis] = edges(length, 1) if shown > MAX_SHOWN
        @runs[axis] = [0...1, GAP] if shown > MAX_SHOWN && length > 1
      end

      def shown
        @runs.map { |runs| runs.grep(Range).sum(&:size) }.reduce(1, :*)
      end

      def mark_gap(rows, axis)
        axis.zero? ? [*rows, GAP] : rows.map { |row| mark_gap(row, axis - 1) }
      end

      def join(left, right, axis)
        axis.zero? ? left + right : left.zip(right).map { |a, b| join(a, b, axis - 1) }
      end
    end
  end
end
