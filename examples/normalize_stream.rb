#!/usr/bin/env ruby
# frozen_string_literal: true

# Streams a Parquet file of float lists to a device, divides each row by its L2 norm and pads it with zeros to a power
# of two: the amplitude encoding of a quantum state. The norms live in temporaries that are dropped while the device is
# still using them, and nothing waits for the device until the last batch is queued. Plain Ruby checks the result.
#
# normalize_stream/encoder.rb holds the array code. See --help for options.

require_relative "support/load_path"
require_relative "normalize_stream/command"

exit NormalizeStream::Command.run(ARGV)
