# frozen_string_literal: true

require "belay"

module NormalizeStream
  # Made-up rows, of which about half are too huge or too tiny to be squared. Every pass gives the same ones.
  class Generator
    include Enumerable

    EXPONENTS = (-310..308)

    def initialize(rows:, width:, seed:)
      @rows = rows
      @width = width
      @seed = seed
    end

    def each
      random = Random.new(@seed)
      @rows.times do
        scale = 10.0**random.rand(EXPONENTS)
        yield Array.new(@width) { random.rand(-1.0..1.0) * scale }
      end
    end

    # A matrix becomes a column of lists. Returns the path.
    def write(path)
      matrix = Belay.zeros([@rows, @width], dtype: :float64, device: :cpu)
      each_with_index { |row, number| matrix[number] = row }
      Belay.write_table(path, values: matrix)
    end
  end
end
