# frozen_string_literal: true

require_relative "intake"
require_relative "outcome"
require_relative "plain_ring"

module Realtime
  # Runs the same input through plain Ruby, one step at a time, and compares it with a live Outcome: every
  # reading's z-score, one coefficient and the drift of each analysis, and the final buffer and correlation matrix.
  class Replay
    TOLERANCE = 1e-8

    def initialize(options, outcome, start = Checkpoint.blank(options.window))
      @outcome = outcome
      @span = options.span
      @ring = PlainRing.new
      start.restore(@ring)
      @intake = Intake.new(@ring, options, start.progress) { |batch| check_analysis(batch) }
      @analyses = 0
      @unscored = []
      @differences = []
    end

    def differences(source)
      LineBuffer.each_line(source).each { |line| @intake.take(line) }
      @intake.flush
      check_totals
      check_final_state
      @differences
    end

    private

    def check_analysis(batch)
      finding = @outcome.findings[@analyses]
      @analyses += 1
      @unscored.concat(batch.readings.zip(batch.rows, batch.columns))
      return unless finding

      z = @ring.z_scores
      check_scores(finding, z)
      compare("correlation of analysis #{@analyses}", [finding.coefficient], [coefficient(z, finding.pair)])
      column, age, *moments = *finding.drift
      compare("drift of analysis #{@analyses}", moments, @ring.drift(z[column], age, @span))
    end

    # An analysis also scores the readings of those dropped just before it, which must still be in the ring.
    def check_scores(finding, z)
      scores = @unscored.map { |reading, row, column| z[column][row] if @ring.at(row, column) == reading.value }
      compare("z-scores of analysis #{@analyses}", finding.scores, scores)
      @unscored.clear
    end

    def coefficient(scores, pair)
      PlainRing.correlation(*scores.values_at(*pair)) if pair.max < scores.size
    end

    def check_totals
      compare("counts of readings, skipped lines, analyses and unscored readings",
              [@outcome.readings, @outcome.skipped, @outcome.findings.size, @unscored.size],
              [@intake.readings, @intake.skipped, @analyses, 0])
    end

    def check_final_state
      buffer = @outcome.buffer.flatten.map { |value| value unless value.nan? }
      compare("final buffer", buffer, @ring.to_a.flatten, tolerance: 0)
      compare("final correlation matrix", @outcome.correlation.flatten, correlation_matrix.flatten)
    end

    def correlation_matrix
      z = @ring.z_scores
      lower = z.each_index.map { |row| (0..row).map { |column| coefficient(z, [row, column]) } }
      z.each_index.map { |row| z.each_index.map { |column| lower[row][column] || lower[column][row] } }
    end

    def compare(what, live, plain, tolerance: TOLERANCE)
      at = (0...[live.size, plain.size].max).find { |index| !close?(live[index], plain[index], tolerance) }
      @differences << "#{what}, at #{at}: Belay gave #{live[at].inspect}, Ruby #{plain[at].inspect}" if at
    end

    def close?(live, plain, tolerance)
      live && plain ? (live - plain).abs <= tolerance : live == plain
    end
  end
end
