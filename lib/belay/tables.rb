# frozen_string_literal: true

module Belay
  # Turns what programs give `read_table`, `write_table` and `stream` into what the extension takes.
  module Tables
    # A little over the longest row of CSV.
    READ_BYTES = (16 << 20) + 2
    BINARY_SIGNATURES = ["PAR1".b, "\x1F\x8B".b].freeze

    class << self
      # The name that errors give it, and its bytes unless the extension is to open that name.
      def locate(source, encoding)
        name, bytes = Input.path?(source) ? [File.path(source), nil] : ["from the IO", slurp(source)]
        [name, encoding.nil? ? bytes : transcode(name, Native.inflate_table(name, bytes), encoding)]
      end

      def each_chunk(path, rows, encoding: nil, **options)
        reader = Native::TableReader.open(rows, *locate(path, encoding), **options)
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

      private

      def numbers?(column) = (column in Array) && column.any? { _1 in Numeric | Array | NDArray | true | false }

      # Beside a float or a gap, a large integer would be rounded.
      def pack(values)
        array = Belay.array(values.map { _1.nil? ? Float::NAN : _1 }, device: :cpu,
                                                                     dtype: (:float64 if values.any? { _1 in Float | nil }))
        rounded = values.find { (_1 in Integer) && _1.to_f != _1 } if array.dtype == :float64
        raise RangeError, "float64 cannot hold #{rounded} exactly; write its column as Strings" if rounded

        array
      end

      def slurp(io)
        raise TypeError, "the source must be a path or an IO" unless Input.responds?(io, :read)

        bytes = String.new
        while (piece = io.read(READ_BYTES)) && !piece.empty?
          check_length(bytes << piece.b)
          next if piece.bytesize < READ_BYTES || piece.b.match?(/[\r\n]/) || bytes.start_with?(*BINARY_SIGNATURES)

          raise FormatError, "cannot read from the IO: a row is longer than #{16 << 20} bytes"
        end
        bytes
      end

      def check_length(bytes)
        limit = Belay.instance_variable_get(:@configuration).memory_limit / 4
        return if bytes.bytesize <= limit

        raise FormatError, "cannot read from the IO: it has over #{limit} bytes, a quarter of memory_limit; give a path"
      end

      def transcode(name, bytes, encoding)
        bytes.start_with?("PAR1") ? bytes : bytes.encode(Encoding::UTF_8, encoding)
      rescue Encoding::InvalidByteSequenceError, Encoding::UndefinedConversionError => e
        raise FormatError, "cannot read #{name}: it is not in the encoding #{encoding} (#{e.message})"
      end
    end
  end
end
