# frozen_string_literal: true

module Belay
  # Feeds rows to a device in chunks, one chunk ahead of the block that uses them.
  class Stream
    MOST_AXES = 32

    def initialize(source, rows, device, dtype, options)
      raise TypeError, "rows must be an Integer" unless rows in Integer
      raise ArgumentError, "rows must be at least 1, not #{rows}" unless rows.positive?
      raise ArgumentError, "give dtype: or dtypes:, not both" if dtype && options.key?(:dtypes)

      @source = (source in NDArray | Enumerable) ? check_rows(source, options) : check_path(source)
      @options = options
      @rows = rows
      @device = Device.__send__(:at, device ? Native.open_device(device) : Native.default_device)
      @dtype = dtype
    end

    # Returns the number of rows.
    def each
      waiting = nil
      offset = 0
      each_upload do |following|
        yield waiting, offset if waiting
        offset += waiting.shape.first if waiting
        waiting = following
      end
      offset
    end

    private

    def check_rows(source, options)
      raise ArgumentError, "#{options.keys.first.inspect} is an option only for a table's path" if options.any?
      raise ShapeError, "a 0-d array has no rows to stream" if (source in NDArray) && source.ndim.zero?

      source
    end

    def check_path(source)
      return File.path(source).dup if Autoload.resolve { Input }.path?(source)

      raise TypeError, "the source must be a Belay::NDArray, an Enumerable of rows or a table's path"
    end

    # Ends with nil. So does a source that fails, before its error is raised, so that no whole chunk is lost.
    def each_upload
      is_reading = true
      each_chunk do |chunk|
        is_reading = false
        yield chunk
        is_reading = true
      end
    rescue StandardError
      yield nil if is_reading
      raise
    else
      yield nil
    end

    def each_chunk(&)
      if @source in String
        return Autoload.resolve { Tables }.each_chunk(@source, @rows, dtypes: @dtype, **@options, device: @device, &)
      end
      return each_batch(&) unless @source in NDArray

      (0...@source.shape.first).step(@rows) { |first| yield upload(@source[first...(first + @rows)]) }
    end

    def each_batch
      batch = []
      first = nil
      flush = lambda do
        rows = batch.slice!(0..)
        chunk = upload(rows.all?(NDArray) ? Belay.stack(rows) : rows)
        yield conform(chunk, *(first ||= [chunk.shape.drop(1), chunk.dtype]))
      end
      @source.each_entry { |row| flush.call if batch.push(capture(row, 0)).size == @rows }
      flush.call unless batch.empty?
    end

    # Every chunk is like the first. Among floats, a chunk that happens to hold only integers is no change of type.
    def conform(chunk, row_shape, dtype)
      shape = chunk.shape.drop(1)
      raise ShapeError, "rows of shape #{shape} follow rows of shape #{row_shape}" if shape != row_shape
      return chunk if chunk.dtype == dtype
      return chunk.astype(dtype) if dtype.match?(/float|complex/) && chunk.dtype.match?(/int|bool/)

      raise DTypeError, "rows of #{chunk.dtype} follow rows of #{dtype}; pass dtype: to give them all one"
    end

    # A source may fill one buffer again for each row.
    def capture(row, depth)
      return row.dup if row in NDArray
      return row unless (row in Array) && depth < MOST_AXES

      (row.first in Array | NDArray) ? row.map { |item| capture(item, depth + 1) } : row.dup
    end

    def upload(rows) = Belay.array(rows, dtype: @dtype, device: @device)
  end
end
