# frozen_string_literal: true

require_relative "generator"
require_relative "options"
require_relative "recording"
require_relative "replay"
require_relative "server"

module Realtime
  # Runs the server, then the replay, and turns the outcome into an exit status.
  module Command
    AGREED = 0
    DISAGREED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130

    class << self
      def run(arguments)
        options = Options.parse(arguments)
        serve_and_check(options.path ? Recording.new(options.path) : Generator.new(options.readings), options)
      rescue InputError, Belay::OutOfMemoryError => e
        warn "realtime: #{e.message}"
        BAD_INPUT
      rescue Interrupt
        warn "\nrealtime: interrupted"
        INTERRUPTED
      end

      private

      def serve_and_check(source, options)
        outcome = Server.new(options).run(source)
        raise InputError, source.damage || "#{source} holds no time,channel,value readings" if outcome.readings.zero?

        puts outcome.summary
        status = verdict(Replay.new(options, outcome).differences(source))
        raise InputError, source.damage if source.damage && status == AGREED

        status
      end

      def verdict(differences)
        if differences.empty?
          puts "The plain Ruby replay agrees."
          AGREED
        else
          puts "The plain Ruby replay DISAGREES in #{differences.size} places:", differences.first(10)
          DISAGREED
        end
      end
    end
  end
end
