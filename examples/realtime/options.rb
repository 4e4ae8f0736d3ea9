# frozen_string_literal: true

require "optparse"
require_relative "input_error"

module Realtime
  Options = Struct.new(:path, :window, :every, :channels, :threshold, :rate, :readings, keyword_init: true)

  # The command line.
  class Options
    BANNER = <<~TEXT
      Usage: realtime.rb [options] [FILE]

      Streams FILE (time,channel,value lines, plain or gzip) or generated readings through a loopback server.
      Exits with 0 if a plain Ruby replay agrees with the results, 1 if not, and 2 for unusable input.

    TEXT
    SETTINGS = {
      window: [2048, "Times that the ring buffer holds"],
      every: [64, "Times between analyses"],
      channels: [256, "Most channels to follow"],
      threshold: [8.0, "Standard deviations that make an anomaly"],
      rate: [100_000, "Lines to send each second"],
      readings: [300_000, "Readings to generate when there is no FILE"]
    }.freeze
    LARGEST = 1_000_000_000

    def self.parse(arguments)
      options = new(**SETTINGS.transform_values(&:first))
      options.path, *rest = parser_for(options).parse(arguments)
      raise InputError, "expected one file, got #{rest.size + 1}" unless rest.empty?

      options
    rescue OptionParser::ParseError => e
      raise InputError, "#{e.message} (see --help)"
    end

    def self.parser_for(options)
      SETTINGS.each_with_object(OptionParser.new(BANNER)) do |(name, (default, help)), parser|
        parser.on("--#{name} N", default.class, "#{help} (#{default})") do |value|
          raise InputError, "--#{name} must be above 0 and at most #{LARGEST}" if value <= 0 || value > LARGEST

          options[name] = value
        end
      end
    end
    private_class_method :parser_for
  end
end
