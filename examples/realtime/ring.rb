# frozen_string_literal: true

require "belay"

module Realtime
  # The ring buffer and its statistics, in Belay. Only `to_a` waits. NaN marks a missing reading.
  class Ring
    # Arrays on the CPU that may still be in the making: a z-score for each cell asked for, the channels'
    # correlation matrix, the flat position in it of the strongest pair, and the four numbers of a Drift.
    Analysis = Struct.new(:scores, :correlation, :strongest, :drift)

    # A GPU's first use waits for its driver, so this comes before the reactor starts.
    def initialize(rows, columns, device)
      @buffer = Belay.full([rows, columns], Float::NAN, dtype: :float64, device:)
      @rows = @columns = @newest = 0
    end

    def clear(row)
      @rows = row + 1 if row >= @rows
      @newest = row
      @buffer[row, true] = Float::NAN
    end

    def write(row, column, value)
      @columns = column + 1 if column >= @columns
      @buffer[row, column] = value
    end

    # Sees the buffer as it is now, whatever is written while the work runs.
    def analyse(rows, columns, span)
      z = z_scores(in_use)
      correlation = z.corrcoef(rowvar: false).reshape(@columns, @columns).nan_to_num
      results = [z[rows, columns], correlation, correlation.triu(1).abs.argmax, drifts(z, [span, @rows].min)]
      # Reading from a GPU waits for a download even when the array is ready, so the downloads are queued too.
      Analysis.new(*results.map { |array| array.to(:cpu) })
    end

    def snapshot = in_use.dup
    def to_a = in_use.to_a

    private

    def in_use = @buffer[0...@rows, 0...@columns]

    # Scaling to 0..1 first keeps huge, tiny and nearly constant channels accurate.
    # Missing readings and constant channels come out as NaN, and so score 0.
    def z_scores(values)
      low = values.nanmin(axis: 0)
      unit = (values - low) / (values.nanmax(axis: 0) - low)
      ((unit - unit.nanmean(axis: 0)) / unit.nanstd(axis: 0)).nan_to_num
    end

    # A drift is a run of `span` rows whose scores are far from 0 on average, even if no one of them is an anomaly.
    def drifts(scores, span)
      runs = scores.roll(-@newest - 1, axis: 0).rolling(span)
      means, deviations = [runs.mean, runs.std].map { |statistic| statistic[(span - 1)..].flip(axis: 0).T }
      largest = Belay.unravel_index(means.abs.argmax, means.shape)
      Belay.stack([*largest, means[*largest], deviations[*largest]])
    end
  end
end
