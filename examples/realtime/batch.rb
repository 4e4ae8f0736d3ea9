# frozen_string_literal: true

module Realtime
  # Readings that no analysis has scored yet, and where they lie in the ring.
  class Batch
    attr_reader :readings, :rows, :columns

    # `cells` has the readings by row, then by column.
    def self.of(cells)
      new(cells, *cells.flat_map { |row, held| held.map { |column, reading| [reading, row, column] } }.transpose)
    end

    def initialize(cells, readings, rows, columns)
      @cells = cells
      @readings = readings
      @rows = rows
      @columns = columns
    end

    def +(other)
      both = cells.merge(other.cells) { |_, ours, theirs| ours.merge(theirs) }
      Batch.new(both, readings + other.readings, rows + other.rows, columns + other.columns)
    end

    # Whether a reading of the batch just before has left the ring: its row has a new time, or its cell a new value.
    def overwrites?(earlier)
      cells.any? do |row, held|
        before = earlier.cells[row]
        before && (before.first.last.time != held.first.last.time || before.keys.intersect?(held.keys))
      end
    end

    protected

    attr_reader :cells
  end
end
