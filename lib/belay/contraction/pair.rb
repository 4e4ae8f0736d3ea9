# frozen_string_literal: true

module Belay
  class Contraction
    # The product of two arrays, summed over the shared labels that are not kept. Every other label must be kept.
    class Pair
      # The result's labels.
      attr_reader :term

      # The result's labels are in the order of `kept` where that costs nothing.
      def initialize(left, right, kept, lengths)
        @lengths = lengths
        @swaps = (kept - (left & right)).first(1).intersect?(right)
        left, right = right, left if @swaps
        larger = [left, right].max_by { size(_1) }
        summed = larger - kept
        @matmul = summed.any? && left.sort_by(&:to_s) != right.sort_by(&:to_s)
        @matmul ? plan_matmul(left, right, kept & left & right, summed) : plan_multiply(left, right, kept, larger)
      end

      def matmul? = @matmul

      def call(*arrays)
        arrays.reverse! if @swaps
        a, b = arrays.zip(@views).map { |array, (axes, shape)| array.transpose(*axes).reshape(shape) }
        return a.matmul(b).reshape(@shape) if @matmul

        @axes.empty? ? a * b : (a * b).sum(axis: @axes, dtype: a.dtype)
      end

      private

      def size(term) = @lengths.values_at(*term).reduce(1, :*)
      def view(term, groups) = [groups.flatten.map { term.index(_1) }, groups.map { size(_1) }]

      # The batch axes stay apart, since matmul takes them with any strides, and merging them could need a copy.
      def plan_matmul(left, right, batch, summed)
        rows = left - right
        columns = right - left
        @views = [view(left, [*batch.zip, rows, summed]), view(right, [*batch.zip, summed, columns])]
        @term = batch + rows + columns
        @shape = @lengths.values_at(*@term)
      end

      # A product and its sum fuse into one kernel, which reads both arrays where they lie.
      def plan_multiply(left, right, kept, larger)
        labels = (larger - kept).empty? ? kept : larger
        @views = [left, right].map { |term| view(term, labels.map { [_1] & term }) }
        @term = labels & kept
        @axes = (labels - kept).map { labels.index(_1) }
      end
    end
  end
end
