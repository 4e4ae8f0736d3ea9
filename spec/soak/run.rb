# frozen_string_literal: true

require "tmpdir"
require_relative "pipeline"
require_relative "report"
require_relative "settings"

# The soak test. Seeded programs run all at once, under every kind of disturbance, and an oracle replays each alone.
# The seed fixes the programs and the disturbances. It cannot fix how threads interleave.
module Soak
  # Goes on until the time is up and the operations are reached, and then judges the whole.
  class Run
    # A short run gets this many rounds for an ingredient that chance has left out.
    ROUNDS_FOR_INGREDIENTS = 40
    SECONDS_BETWEEN_LINES = 60

    def initialize(settings)
      @settings = settings
      @report = Report.new
    end

    # Returns the faults.
    def call
      puts "Soak with SOAK_SEED=#{@settings.seed} on Ruby #{RUBY_VERSION}"
      Dir.mktmpdir { follow(Pipeline.new({ **@settings.to_environment, "TMPDIR" => _1 }, @settings.patience)) }
      puts @report.summary(elapsed), @report
      @report.faults
    rescue Pipeline::Broken => e
      ["#{e.message}, after #{@report.rounds} rounds and #{@report.operations} operations"]
    end

    private

    def follow(pipeline)
      @began = now
      lines = 0
      pipeline.each do |round|
        @report << round
        pipeline.stop if enough?
        puts @report.summary(elapsed) if lines < (lines = elapsed.div(SECONDS_BETWEEN_LINES))
      end
    end

    def enough?
      elapsed >= @settings.seconds && @report.operations >= @settings.operations && @report.measurable? &&
        (@report.missing.empty? || @report.rounds >= ROUNDS_FOR_INGREDIENTS)
    end

    def elapsed = now - @began
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end

if $PROGRAM_NAME == __FILE__
  $stdout.sync = true
  settings = Soak::Settings.new(ENV)
  faults = Soak::Run.new(settings).call
  abort "Soak FAILED with SOAK_SEED=#{settings.seed}: #{faults.join("; ")}" if faults.any?
  puts "Soak passed"
end
