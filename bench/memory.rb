# frozen_string_literal: true

# The peak memory of programs that go through gigabytes and never call the collector, each in a process of its own.
# `rake bench:memory` runs it.

require "rbconfig"
require_relative "targets"

# Programs that raise unless they computed what they should.
module Footprint
  LIMIT_MB = 400
  PROGRAMS = {
    "2,000 dropped temporaries of 16 MB" => <<~RUBY,
      a = Belay.ones(4_000_000, dtype: :float32)
      2000.times { |k| raise unless (a + k)[-1] == k + 1 }
    RUBY
    "The same, never read" => <<~RUBY,
      a = Belay.ones(4_000_000, dtype: :float32)
      2000.times { |k| a + k }
    RUBY
    "5,000 unread additions of fresh 4 MB arrays" => <<~RUBY,
      total = Belay.zeros(1_000_000, dtype: :float32)
      5000.times { total += Belay.ones(1_000_000, dtype: :float32) }
      raise unless total.eq(5000).all?
    RUBY
    "The same, of random arrays" => <<~RUBY,
      total = Belay.zeros(1_000_000, dtype: :float32)
      5000.times { total += Belay::Random.uniform(1_000_000, dtype: :float32) }
      raise unless (total.mean.item - 2500).abs < 1
    RUBY
    "The same, in place" => <<~RUBY,
      total = Belay.zeros(1_000_000, dtype: :float32)
      5000.times { total.add!(Belay.ones(1_000_000, dtype: :float32)) }
      raise unless total.eq(5000).all?
    RUBY
    "200 saves of a 20 MB ring, each then written" => <<~RUBY,
      require "tmpdir"
      ring = Belay.zeros(5_000_000, dtype: :float32)
      Dir.mktmpdir do |dir|
        200.times { |k| Belay.save_async("\#{dir}/ring.npy", ring) && ring[0] = k }
        raise unless Belay.load("\#{dir}/ring.npy")[0] == 198
      end
    RUBY
    "3,000 results of 1 MB, each with a 5 ms callback" => <<~RUBY,
      a = Belay.ones(250_000, dtype: :float32)
      3000.times { |k| (a + k).on_ready { sleep 0.005 } }
    RUBY
    "10 million writes behind a slow reader" => <<~RUBY
      a = Belay.zeros(1024, 1024, dtype: :float32)
      product = Belay.zeros(1024, 1024, dtype: :float32)
      10_000_000.times do |k|
        300.times { a.matmul(a, out: product) } if k % 5_000_000 == 0
        a[(k >> 10) & 1023, k & 1023] = k >> 20
      end
      raise unless [a[0, 0], a[-1, -1]] == [9, 8]
    RUBY
  }.freeze
  PRINT_PEAK = 'Belay.wait_all; print File.read("/proc/self/status")[/^VmHWM:\s*(\d+)/, 1]'

  def self.peak_mb(program)
    command = [RbConfig.ruby, "-I", File.expand_path("../lib", __dir__), "-rbelay", "-e", program, "-e", PRINT_PEAK]
    Integer(IO.popen(command, &:read)) * 1024 / 1e6
  end

  def self.figures = PROGRAMS.map { |name, program| Targets::Figure.new(name, peak_mb(program), "MB", LIMIT_MB) }
end

exit Targets.report(Footprint.figures)
