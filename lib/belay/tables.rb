# frozen_string_literal: true

module Belay
  # The Ruby halves of `read_table`, `write_table` and streaming a file.
  module Tables
    class << self
      def each_chunk(path, rows, **options)
        reader = Native::TableReader.open(rows, path, **options)
        while (chunk = reader.read)
          yield chunk
        end
      ensure
        reader&.close
      end

      def write(path, table)
        raise TypeError, "the table must be a Hash of columns by name" unless table in Hash

        Native.write_table(path, table.keys, table.values.map { |column| numbers?(column) ? pack(column) : column })
      end

      def transcode((bytes, encoding))
        bytes.encode(Encoding::UTF_8, Encoding.find(encoding))
      rescue Encoding::InvalidByteSequenceError, Encoding::UndefinedConversionError => e
        raise FormatError, "cannot read the table: it is not in the encoding #{encoding} (#{e.message})"
      end

      private

      def numbers?(column) = (column in Array) && column.any? { _1 in Numeric | Array | NDArray | true | false }

      # Floats are kept whole whatever `default_float` is. Beside one, or a gap, a large integer would be rounded.
      def pack(values)
        dtype = :float64 if values.flatten.any? { _1 in Float | nil }
        rounded = dtype && values.flatten.find { (_1 in Integer) && _1.to_f != _1 }
        raise RangeError, "float64 cannot hold #{rounded} exactly; write its column as Strings" if rounded

        Belay.array(values.map { (_1 in nil) ? Float::NAN : _1 }, dtype:, device: :cpu)
      end
    end
  end
end
