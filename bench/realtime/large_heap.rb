# frozen_string_literal: true

require "belay/eventmachine"
require_relative "../ring"
require_relative "../targets"
require_relative "writer"

module Latency
  # A reactor in a large application, which writes each millisecond while z-scores run without pause.
  class LargeHeap
    OBJECTS = 5_000_000
    MEGABYTES = 100
    SECONDS = 60

    def initialize
      @heap = Array.new(OBJECTS / 1000) { Array.new(1000) { Object.new } }
      @ring = Ring.new(MEGABYTES)
      @analyses = 0
      # Ruby takes an object for old once it has survived three.
      3.times { GC.start }
    end

    def figures
      [*run("Large heap, no Belay", SECONDS / 4) { nil }.each { _1.limit = nil },
       *run("Large heap", SECONDS, -> { analyse }) { @ring.write(:row) },
       Targets::Figure.new("Large heap: analyses", @analyses, "")]
    end

    private

    def run(name, seconds, start = nil, &)
      @lags = []
      majors = GC.stat(:major_gc_count)
      EventMachine.run do
        EventMachine.add_timer(seconds) { EventMachine.stop }
        start&.call
        tick(&)
      end
      [Targets::Figure.new("#{name}: major collections", GC.stat(:major_gc_count) - majors, "", 0),
       Targets::Figure.new("#{name}: reactor lag, 99th percentile", Writer.percentile(@lags, 99) / 1e6, "ms", 5),
       Targets::Figure.new("#{name}: reactor lag, worst", @lags.max / 1e6, "ms", 25)]
    end

    def tick(&write)
      due = Writer.now + (Writer::TICK * 1e9)
      EventMachine.add_timer(Writer::TICK) do
        @lags << (Writer.now - due)
        write.call
        tick(&write)
      end
    end

    def analyse
      @ring.z_scores.to_deferrable.errback { |error| raise error }.callback do
        @analyses += 1
        analyse
      end
    end
  end
end
