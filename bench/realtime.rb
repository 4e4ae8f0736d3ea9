# frozen_string_literal: true

# Writes from an EventMachine reactor into a buffer that heavy products are reading. `rake bench:realtime` runs it,
# and docs/performance.md gives the method.

require_relative "realtime/trial"

exit Targets.report(Latency::Trial.new.figures)
