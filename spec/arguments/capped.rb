# frozen_string_literal: true

# Usage: ruby -Ilib -rbelay spec/arguments/capped.rb CAP MEGABYTES...
# Makes each kind of allocating call with only so much headroom left under a cap: memory_limit, cuda_memory_limit, AS or
# DATA. For each it prints the call, the headroom, how it ended, and whether the engine still computes under that cap.
require "tmpdir"
require_relative "memory/calls"
require_relative "memory/caps"

cap = ARGV.shift.to_sym
device = cap == :cuda_memory_limit ? :cuda : :cpu
table = AllocatingCalls::ON_ANY_DEVICE
table = table.merge(AllocatingCalls::ON_THE_CPU) if device == :cpu
table = table.merge(AllocatingCalls::OUTSIDE_ARRAYS) unless Caps::LIVE.key?(cap)
table = table.slice(*ENV["ONLY"].split.map(&:to_sym)) if ENV["ONLY"]

def outcome
  yield
  "worked"
rescue Belay::OutOfMemoryError, NoMemoryError => e
  e.class.name
ensure
  Caps.drain
end

$stdout.sync = true
Dir.mktmpdir("belay") do |folder|
  Dir.chdir(folder) do
    calls = AllocatingCalls.new(device)
    works = -> { Belay.with_device(device) { (Belay.ones(20_000) * 2).sum.item == 40_000 } }
    works.call
    table.to_a.product(ARGV) do |(name, call), megabytes|
      print "#{name} #{megabytes} "
      ending, still_works = Caps.with(cap, Integer(megabytes) << 20) do
        [outcome { Belay.with_device(device) { calls.run(call) } }, works.call]
      end
      puts "#{ending} #{still_works}"
    end
  end
end
