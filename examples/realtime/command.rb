# frozen_string_literal: true

require_relative "../support/program"
require_relative "generator"
require_relative "options"
require_relative "recording"
require_relative "replay"
require_relative "server"

module Realtime
  # Runs the server, then the replay, and turns the outcome into an exit status.
  module Command
    PROGRAM = Program.new("realtime", to_lower: "--window or --channels")

    class << self
      def run(arguments)
        $stdout.sync = true # so that anomalies reach a pipe as they are found
        PROGRAM.run do
          options = Options.parse(arguments)
          serve_and_check(options.path ? Recording.new(options.path) : Generator.new(options.readings), options)
        end
      end

      private

      def serve_and_check(source, options)
        start = Keeper.start(options, source)
        announce(start.progress, source)
        server = Server.new(options, start)
        outcome = server.run(source)
        return nothing_new(source, start.progress) if outcome.readings.zero?

        puts outcome.summary
        warn(*outcome.caveat)
        server.save
        warn "Replaying the input in plain Ruby..."
        status = verdict(Replay.new(options, outcome, start).differences(source))
        raise InputError, source.damage if source.damage && status == Program::DONE

        status
      end

      def announce(progress, source)
        rows = progress.times.size
        warn "Resuming with #{rows} rows, at line #{progress.lines + 1} of #{source}" if rows.positive?
      end

      def nothing_new(source, progress)
        raise InputError, source.damage if source.damage
        raise InputError, "#{source} holds no time,channel,value readings" if progress.lines.zero?

        puts "No readings have been added since the checkpoint."
        Program::DONE
      end

      def verdict(differences)
        if differences.empty?
          puts "The plain Ruby replay agrees."
          Program::DONE
        else
          puts "The plain Ruby replay DISAGREES in #{differences.size} places:", differences.first(10)
          Program::DISAGREED
        end
      end
    end
  end
end
