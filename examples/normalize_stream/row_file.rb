# frozen_string_literal: true

require "belay"
require_relative "../support/input_error"

module NormalizeStream
  # The rows of a table file: one of its columns, or all of them side by side.
  class RowFile
    include Enumerable

    ROWS_PER_READ = 256

    attr_reader :path, :column, :shape

    # Reads it through once, since the result's size must be known before the first row is encoded.
    def initialize(path, column)
      @path = path
      @column = column
      width = nil
      @shape = [chunks.each { |chunk, _| width = chunk.shape.last }, width]
      raise InputError, "#{path} has no rows" unless width
    rescue Belay::FormatError, Belay::DTypeError, ArgumentError, SystemCallError => e
      raise InputError, e.message.sub("columns:", "--column")
    end

    def each(&) = chunks.each { |chunk, _| chunk.to_a.each(&) }

    private

    def chunks = Belay.stream(path, rows: ROWS_PER_READ, columns: column, dtype: :float64, device: :cpu)
  end
end
