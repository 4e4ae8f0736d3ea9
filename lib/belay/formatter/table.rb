# frozen_string_literal: true

require "erb"

module Belay
  module Formatter
    # An array as an HTML table. Its last axis runs across, unless it is the only one, and all the others run down.
    class Table
      EDGE_ITEMS = 10

      def self.html(caption, rows)
        "<table><caption>#{ERB::Util.h(caption)}</caption>#{rows.map { "<tr>#{_1.join}</tr>" }.join("\n")}</table>"
      end

      def initialize(array)
        @array = array.ndim < 2 ? array[*[:new] * (1 - array.ndim), :rest, :new] : array
        *@outer, width = @array.shape
        @rows = shown(@outer.reduce(:*))
        @columns = shown(width)
      end

      # The cells of each row, headings included. The block spells a column's elements.
      def cells(&)
        indices = @rows.compact.map { index_of(_1) }
        body = read(indices).transpose.map(&).transpose.zip(indices).map do |texts, index|
          [cell("th", index.join(", ")), *with_gap(@columns, texts.map { cell("td", _1.strip) }, cell("td", "…"))]
        end
        [["", *@columns].map { cell("th", _1 || "…") }, *with_gap(@rows, body, [cell("th", "⋮")])]
      end

      private

      # Positions, with nil where some are left out.
      def shown(length)
        length > 2 * EDGE_ITEMS ? [*0...EDGE_ITEMS, nil, *(length - EDGE_ITEMS)...length] : [*0...length]
      end

      def index_of(row)
        @outer.reverse.map do |length|
          row, position = row.divmod(length)
          position
        end.reverse
      end

      def read(indices) = Belay.pause { indices.map { @array[*_1, @columns.compact].to_a } }
      def with_gap(positions, items, gap) = positions.map { _1 ? items.shift : gap }
      def cell(tag, text) = "<#{tag}>#{ERB::Util.h(text)}</#{tag}>"
    end
  end
end
