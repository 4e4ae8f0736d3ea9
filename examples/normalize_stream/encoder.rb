# frozen_string_literal: true

require "belay"
require_relative "../support/input_error"

module NormalizeStream
  # Fills an array on a device with unit rows, padded with zeros to a power of two. Only `amplitudes` waits.
  class Encoder
    def initialize(rows:, width:, device:)
      @width = width
      @amplitudes = Belay.zeros([rows, 1 << (width - 1).bit_length], dtype: :float64, device:)
      @peaks = Belay.zeros([rows, 1], dtype: :float64, device:)
    end

    # Queues the work for a table's path, an Enumerable of rows or an NDArray, and returns self.
    def encode(source, batch:, **options)
      device = @amplitudes.device
      count = Belay.stream(source, rows: batch, device:, dtype: :float64, **options) do |chunk, offset|
        span = offset...(offset + chunk.shape.first)
        check_fit(chunk, span)
        normalize(chunk, span)
      end
      raise InputError, "expected #{rows} rows, got #{count}" if count < rows

      self
    end

    # Rows are judged here, all at once, because a look at each batch would stall the stream.
    def amplitudes
      usable = @peaks.gt(0) & @peaks.isfinite
      refuse(usable.argmin.item) unless usable.all?
      @amplitudes
    end

    private

    def rows = @amplitudes.shape.first

    # With its largest magnitude scaled to 1, a row's sum of squares can neither overflow nor vanish.
    def normalize(chunk, span)
      peaks = chunk.abs.max(axis: 1, keepdims: true)
      scaled = chunk / peaks
      norms = scaled.square.sum(axis: 1, keepdims: true).sqrt
      scaled.divide(norms, out: @amplitudes[span, 0...@width])
      @peaks[span] = peaks
    end

    # Broadcasting would quietly stretch a single column or row to fit.
    def check_fit(chunk, span)
      raise InputError, "expected #{rows} rows, got more" if span.end > rows
      raise InputError, "row #{span.begin} is not a list of #{@width} numbers" if chunk.shape.drop(1) != [@width]
    end

    def refuse(row)
      fault = @peaks[row, 0].zero? ? "zero" : "not finite"
      raise InputError, "row #{row} cannot be normalised: its norm is #{fault}"
    end
  end
end
