# frozen_string_literal: true

require "tmpdir"
require_relative "../support/program"
require_relative "check"
require_relative "encoder"
require_relative "generator"
require_relative "options"
require_relative "row_file"

module NormalizeStream
  # Encodes, then checks, and turns the outcome into an exit status.
  module Command
    PROGRAM = Program.new("normalize_stream", to_lower: "--rows, --width or --batch")

    class << self
      def run(arguments) = PROGRAM.run { with_file(**Options.parse(arguments).to_h) }

      private

      def with_file(input:, column:, rows:, width:, seed:, **rest)
        return encode_and_check(RowFile.new(input, column), **rest) if input

        Dir.mktmpdir("normalize_stream") do |folder|
          path = Generator.new(rows:, width:, seed:).write(File.join(folder, "rows.parquet"))
          encode_and_check(RowFile.new(path, nil), **rest)
        end
      end

      def encode_and_check(file, device:, batch:)
        rows, width = file.shape
        amplitudes = Encoder.new(rows:, width:, device:).encode(file.path, batch:, columns: file.column).amplitudes
        puts "Normalised #{rows} x #{width} numbers into #{amplitudes.shape.join(" x ")} amplitudes " \
             "on #{amplitudes.device}, in batches of #{[batch, rows].min}."
        difference = Check.difference(file, amplitudes)
        puts difference ? "Plain Ruby DISAGREES at #{difference}" : "Plain Ruby agrees."
        difference ? Program::DISAGREED : Program::DONE
      end
    end
  end
end
