# frozen_string_literal: true

require_relative "../support/command_line"

module NormalizeStream
  Options = Struct.new(:device, :input, :column, :rows, :width, :batch, :seed, keyword_init: true)

  # The command line.
  class Options
    BANNER = <<~TEXT
      Usage: normalize_stream.rb [options]

      Streams a Parquet file of float lists to a device, and there normalises them and pads them to a power of two.
      Without --input it first writes generated rows to a temporary file.
      Exits with 0 if plain Ruby agrees with the result, 1 if not, and 2 for an unusable option, device, file or row.

    TEXT
    # The default, the least value and the help.
    NUMBERS = {
      rows: [2000, 1, "Rows to generate"],
      width: [300, 1, "Numbers in a row, before padding"],
      batch: [256, 1, "Rows in each upload"],
      seed: [1, 0, "Seed of the generated rows"]
    }.freeze

    def self.parse(arguments)
      given = NUMBERS.transform_values(&:first)
      extra, = CommandLine.parse(arguments, BANNER) { |parser| describe(parser, given) }
      raise InputError, "unexpected argument: #{extra} (see --help)" if extra

      device = given.delete(:device) || (Belay.cuda_count.positive? ? :cuda : :cpu)
      new(device: Belay::Device.new(device), **given)
    end

    def self.describe(parser, given)
      parser.on("--device NAME", "cpu, cuda or cuda:1 (a GPU if there is one)") { given[:device] = _1 }
      parser.on("--input FILE", "A file of your own, in place of generated rows") { given[:input] = _1 }
      parser.on("--column NAME", "Its column of lists (all its columns)") { given[:column] = CommandLine.utf8(_1) }
      NUMBERS.each do |name, (default, least, help)|
        parser.on_whole(name, "#{help} (#{default})", within: least..CommandLine::LARGEST) { given[name] = _1 }
      end
    end
    private_class_method :describe
  end
end
