# frozen_string_literal: true

module Realtime
  # What one analysis found: a z-score per new reading, and the two columns that correlate most strongly.
  Finding = Struct.new(:scores, :pair, :coefficient)

  # Everything the live run produced. `buffer` and `correlation` are the final ones, as nested Arrays.
  Outcome = Struct.new(:readings, :skipped, :channels, :anomalies, :findings, :buffer, :correlation,
                       keyword_init: true)

  # Adds the closing lines of the output.
  class Outcome
    def summary
      "#{counted(readings, "reading")} on #{counted(channels.size, "channel")}, #{counted(skipped, "line")} skipped, " \
        "#{counted(findings.size, "analysis", "analyses")}, #{counted(anomalies, "anomaly", "anomalies")}.\n" \
        "#{strongest_pair}"
    end

    private

    def counted(number, one, many = "#{one}s") = "#{number} #{number == 1 ? one : many}"

    def strongest_pair
      last = findings.last
      return "No two channels are correlated in the last window." if last.pair.uniq.size < 2

      names = channels.values_at(*last.pair).join(" and ")
      format("Strongest correlation in the last window: %<names>s, %<r>+.3f.", names:, r: last.coefficient)
    end
  end
end
