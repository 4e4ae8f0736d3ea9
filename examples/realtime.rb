#!/usr/bin/env ruby
# frozen_string_literal: true

# An EventMachine server takes `time,channel,value` lines and writes them into a ring buffer while Belay's
# workers compute z-scores and correlations over that same buffer. It never waits, locks or copies, yet
# each analysis sees the buffer as it was when queued: a plain Ruby replay checks that at the end.
#
# realtime/ring.rb holds the array code and realtime/receiver.rb the back-pressure. See --help for options.

lib = File.expand_path("../lib", __dir__)
$LOAD_PATH.unshift(lib) if File.exist?("#{lib}/belay/belay.#{RbConfig::CONFIG["DLEXT"]}")

require_relative "realtime/command"

exit Realtime::Command.run(ARGV)
