# frozen_string_literal: true

# Writes from an EventMachine reactor into a buffer that heavy work is reading, at several sizes and under overload.
# `rake bench:realtime` runs it, and docs/performance.md gives the method. Arguments name the parts to run.

require_relative "realtime/large_heap"
require_relative "realtime/overload"
require_relative "realtime/rounds"
require_relative "realtime/trial"

# The large heap comes last, since it would slow the others' collections.
parts = { "writes" => -> { Latency::Trial.new }, "rounds" => -> { Latency::Rounds },
          "overload" => -> { Latency::Overload.new }, "heap" => -> { Latency::LargeHeap.new } }
unknown = ARGV - parts.keys
abort "there is no part #{unknown.first}; choose among #{parts.keys.join(", ")}" if unknown.any?

chosen = ARGV.empty? ? parts : parts.slice(*ARGV)
exit Targets.report(chosen.values.flat_map { |part| part.call.figures })
