# frozen_string_literal: true

module Realtime
  # What one analysis found: a z-score per new reading, the two columns that correlate most strongly, and a Drift.
  Finding = Struct.new(:scores, :pair, :coefficient, :drift)

  # The run of rows whose mean z-score is furthest from 0, in any column. It ends `age` rows before the newest.
  Drift = Struct.new(:column, :age, :mean, :deviation)

  # Everything the live run produced. `buffer` and `correlation` are the final ones, as nested Arrays.
  # `findings` has nil for each analysis that was dropped.
  Outcome = Struct.new(:readings, :skipped, :channels, :anomalies, :findings, :buffer, :correlation,
                       keyword_init: true)

  # Adds the closing lines of the output.
  class Outcome
    def summary
      "#{counted(readings, "reading")} on #{counted(channels.size, "channel")}, #{counted(skipped, "line")} skipped, " \
        "#{counted(findings.size, "analysis", "analyses")}, #{counted(anomalies, "anomaly", "anomalies")}.\n" \
        "#{strongest_pair}\n#{largest_drift}"
    end

    # A later window can give a reading another score, so the user must know.
    def caveat
      dropped = findings.count(nil)
      return if dropped.zero?

      "Dropped #{counted(dropped, "overtaken analysis", "overtaken analyses")} of #{findings.size}. Newer ones " \
        "scored those readings, which can change the anomalies found; --keep-stale drops none."
    end

    private

    def counted(number, one, many = "#{one}s") = "#{number} #{number == 1 ? one : many}"

    def strongest_pair
      last = findings.last
      return "No two channels are correlated in the last window." if last.pair.uniq.size < 2

      names = channels.values_at(*last.pair).join(" and ")
      format("Strongest correlation in the last window: %<names>s, %<r>+.3f.", names:, r: last.coefficient)
    end

    def largest_drift
      column, age, mean, deviation = *findings.last.drift
      figures = format("mean z = %<mean>+.2f, deviation %<deviation>.2f", mean:, deviation:)
      "Largest drift in the last window: #{channels[column]}, #{figures}, #{counted(age, "row")} ago."
    end
  end
end
