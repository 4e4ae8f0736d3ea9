# frozen_string_literal: true

module Realtime
  # The same ring buffer and statistics in plain Ruby: an Array per channel, with nil for a missing reading.
  class PlainRing
    def initialize
      @channels = []
      @rows = @newest = 0
    end

    def clear(row)
      @rows = row + 1 if row >= @rows
      @newest = row
      @channels.each { |values| values[row] = nil }
    end

    def write(row, column, value)
      (@channels[column] ||= Array.new(@rows))[row] = (value unless value.nan?)
    end

    # An Array of z-scores per channel.
    def z_scores = @channels.map { |values| standardize(values) }

    def at(row, column) = @channels[column][row]
    def to_a = @channels.transpose

    # The mean and the deviation of the run of one channel's scores that ends `age` rows before the newest.
    def drift(scores, age, span) = moments(scores.rotate(@newest + 1).reverse[age, span])

    def self.correlation(left, right)
      lengths = Math.sqrt(dot(left, left) * dot(right, right))
      lengths.zero? ? 0.0 : dot(left, right) / lengths
    end

    def self.dot(left, right) = left.each_index.sum { |row| left[row] * right[row] }

    private

    def standardize(values)
      low, high = values.compact.minmax
      return Array.new(@rows, 0.0) if low == high

      unit = values.map { |value| value && ((value - low) / (high - low)) }
      mean, deviation = moments(unit.compact)
      unit.map { |value| value ? (value - mean) / deviation : 0.0 }
    end

    def moments(values)
      mean = values.sum / values.size
      [mean, Math.sqrt(values.sum { |value| (value - mean) * (value - mean) } / values.size)]
    end
  end
end
