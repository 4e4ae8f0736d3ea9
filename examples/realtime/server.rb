# frozen_string_literal: true

require "socket"
require_relative "analyst"
require_relative "console"
require_relative "feeder"
require_relative "intake"
require_relative "keeper"
require_relative "meter"
require_relative "receiver"
require_relative "ring"

module Realtime
  # The live run: one reactor holds the server, the client that feeds it, and the status line.
  class Server
    HOST = "127.0.0.1"

    def initialize(options, start = Checkpoint.blank(options.window))
      @rate = options.rate
      @console = Console.new
      @ring = Ring.new(options.window, options.channels, options.device)
      start.restore(@ring)
      @resumed = start.progress.lines
      @keeper = Keeper.new(options.checkpoint, @console)
      @meter = Meter.new(@ring)
      @analyst = Analyst.new(@ring, options, @console)
      # A checkpoint is saved only once its anomalies have been printed, so that a kill can lose none.
      @intake = Intake.new(@meter, options, start.progress) do |batch|
        @analyst.analyse(batch, @keeper.prepare { checkpoint })
      end
      @pauses = 0
    end

    # Returns the Outcome once the source has been sent and analysed.
    def run(source)
      @source = source
      EventMachine.run do
        @feeder = EventMachine.connect(HOST, listen, Feeder, source, @rate, @resumed)
        @meter.watch_reactor
        EventMachine.add_periodic_timer(@console.status_interval) { show_status }
      end
      show_status
      outcome
    ensure
      @console.close
    end

    def save = @keeper.save { checkpoint }

    def take(line)
      complaint = @intake.take(line)
      @console.notice(complaint) if complaint
    end

    def count_pause = @pauses += 1

    # Half a line from a damaged file, or at Ctrl-C, could pass for a reading with another value.
    def cut_short? = !@feeder.done? || !@source.damage.nil?

    def finish
      @intake.flush
      @analyst.when_idle { EventMachine.stop }
    end

    private

    # Takes one connection, since the replay knows of one source, on a port that the system picks.
    def listen
      listener = EventMachine.start_server(HOST, 0, Receiver, self) { EventMachine.stop_server(listener) }
      port, = Socket.unpack_sockaddr_in(EventMachine.get_sockname(listener))
      @console.notice("Listening on #{HOST}:#{port}, fed from #{@source}")
      port
    end

    def checkpoint = Checkpoint.new(@ring.snapshot, @intake.progress)

    def show_status
      dropped = "#{@analyst.dropped} dropped" if @analyst.dropped.positive?
      @console.status([@meter.status, *dropped, "#{@pauses} pauses"].join(" | "))
    end

    def outcome
      Outcome.new(readings: @intake.readings, skipped: @intake.skipped, channels: @intake.channels,
                  anomalies: @analyst.anomalies, findings: @analyst.findings,
                  buffer: @ring.to_a, correlation: @analyst.correlation.to_a)
    end
  end
end
