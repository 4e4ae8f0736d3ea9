# frozen_string_literal: true

require_relative "../support/command_line"

module Realtime
  Options = Struct.new(:path, :device, :checkpoint, :window, :every, :span, :channels, :threshold, :rate, :readings,
                       :keep_stale, keyword_init: true)

  # The command line.
  class Options
    BANNER = <<~TEXT
      Usage: realtime.rb [options] [FILE]

      Streams FILE (time,channel,value lines, plain or gzip) or generated readings through a loopback server.
      With - as FILE it streams standard input, after reading it to its end.
      Exits with 0 if a plain Ruby replay agrees with the results, 1 if not, and 2 for an unusable option, device or file.

    TEXT
    COUNTS = {
      window: [2048, "Rows in the ring buffer, one for each distinct time"],
      every: [64, "New rows between analyses"],
      span: [32, "Rows in the rolling mean and deviation that show a drift"],
      channels: [256, "Columns in the ring buffer, one for each channel"],
      rate: [100_000, "Lines to send each second"],
      readings: [300_000, "Readings to generate when there is no FILE"]
    }.freeze
    THRESHOLD = 8.0

    def self.parse(arguments)
      given = {}
      path, *rest = CommandLine.parse(arguments, BANNER) { |parser| describe(parser, given) }
      raise InputError, "expected one file, got #{rest.size + 1}" unless rest.empty?
      raise InputError, "--readings is for generated input, and cannot go with a file" if path && given[:readings]

      new(**{ path:, device: "cpu", threshold: THRESHOLD }.merge(COUNTS.transform_values(&:first), given))
    end

    def self.describe(parser, given)
      parser.on("--device NAME", "Where the ring buffer lives: cpu, cuda or cuda:1 (cpu)") { given[:device] = _1 }
      parser.on("--checkpoint FILE", "A .safetensors file to resume from, and to save to each second") do |path|
        raise InputError, "--checkpoint must end in .safetensors" unless path.b.downcase.end_with?(".safetensors")

        given[:checkpoint] = path
      end
      parser.on_positive(:threshold, "Standard deviations that make an anomaly (#{THRESHOLD})") do |score|
        given[:threshold] = score
      end
      parser.on("--keep-stale", "Finish every analysis, even one that a newer has overtaken") do
        given[:keep_stale] = true
      end
      COUNTS.each { |name, (default, help)| parser.on_whole(name, "#{help} (#{default})") { given[name] = _1 } }
    end
    private_class_method :describe
  end
end
