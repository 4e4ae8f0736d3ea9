#!/usr/bin/env ruby
# frozen_string_literal: true

# An EventMachine server takes `time,channel,value` lines and writes them into a ring buffer while Belay's
# workers compute z-scores, correlations and drifts over that same buffer. It never waits or locks, yet
# each analysis sees the buffer as it was when queued: a plain Ruby replay checks that at the end.
#
# In realtime/, ring.rb holds the array code, analyst.rb the dropping of stale analyses, receiver.rb the
# back-pressure and keeper.rb the checkpoints. See --help for options.

require_relative "support/load_path"
require_relative "realtime/command"

exit Realtime::Command.run(ARGV)
