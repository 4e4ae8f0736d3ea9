# frozen_string_literal: true

module Belay
  # The Ruby halves of `read_table`, `write_table` and streaming a file.
  module Tables
    # Unix seconds from the year 0 to 9999, which ISO 8601 can spell.
    SECONDS = -62_167_219_200...253_402_300_800
    NANOSECONDS = 1_000_000_000
    MISSING_TIME = -(2**63)

    class << self
      def each_chunk(path, rows, **options)
        reader = Native::TableReader.open(rows, path, **options)
        while (chunk = reader.read)
          yield chunk
        end
      ensure
        reader&.close
      end

      def write(path, table, **options)
        raise TypeError, "the table must be a Hash of columns by name" unless table in Hash

        packed = table.map { |name, column| with_rate(name, column) }
        Native.write_table(table.keys, packed.map(&:first), packed.map(&:last), path, **options)
      end

      def transcode((bytes, encoding))
        bytes.encode(Encoding::UTF_8, Encoding.find(encoding))
      rescue Encoding::InvalidByteSequenceError, Encoding::UndefinedConversionError => e
        raise FormatError, "cannot read the table: it is not in the encoding #{encoding} (#{e.message})"
      end

      private

      # The rate is the ticks in a second for times, and otherwise 0.
      def with_rate(name, column)
        return pack_times(name, column) if (column in Array) && column.any?(Time)

        [numbers?(column) ? pack(column) : column, 0]
      end

      def numbers?(column) = (column in Array) && column.any? { _1 in Numeric | Array | NDArray | true | false }

      # Floats are kept whole whatever `default_float` is. Beside one, or a gap, a large integer would be rounded.
      def pack(values)
        dtype = :float64 if values.flatten.any? { _1 in Float | nil }
        rounded = dtype && values.flatten.find { (_1 in Integer) && _1.to_f != _1 }
        raise RangeError, "float64 cannot hold #{rounded} exactly; write its column as Strings" if rounded

        Belay.array(values.map { (_1 in nil) ? Float::NAN : _1 }, dtype:, device: :cpu)
      end

      # Counts of the longest unit that loses nothing, and how many of it make a second.
      def pack_times(name, values)
        times = values.compact
        raise TypeError, "column #{name.inspect} has Times, so its other values must be nil" unless times.all?(Time)

        tick = [NANOSECONDS, 1_000_000, 1000, 1].find { |unit| times.all? { (_1.nsec % unit).zero? } }
        ticks = values.map { _1 ? ticks_of(_1, tick) : MISSING_TIME }
        [Belay.array(ticks, dtype: :int64, device: :cpu), NANOSECONDS / tick]
      end

      def ticks_of(time, tick)
        ticks = (time.to_i * (NANOSECONDS / tick)) + (time.nsec / tick)
        return ticks if SECONDS.cover?(time.to_i) && ticks.abs < -MISSING_TIME

        raise RangeError, "a table holds the years 0 to 9999, or 1678 to 2261 in a column with nanoseconds " \
                          "(round(6) drops them), not #{time.inspect}"
      end
    end
  end
end
