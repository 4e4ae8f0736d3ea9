# frozen_string_literal: true

# The peak memory of programs that go through gigabytes, each in a process of its own.
# `rake bench:memory` runs it.

require "rbconfig"
require "tmpdir"
require_relative "ring"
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
  IDLE = <<~RUBY
    200.times { |k| (Belay.ones(10_000_000 + (k * 200_000), dtype: :float32) + k).sum.item }
    GC.start
    sleep 3
  RUBY
  KEPT = <<~RUBY
    kept = Array.new(300) { (Belay.ones(1_000_000, dtype: :float32)[0...100_000] * 2).tap(&:sum) }
    Belay.wait_all
    print Belay.stats[:live_bytes].fdiv(kept.sum(&:nbytes))
  RUBY
  # Of the smaller file. The Parquet one has several row groups.
  STREAMED_ROWS = { "table.csv" => 200_000, "table.parquet" => 1_000_000 }.freeze

  class << self
    def figures
      PROGRAMS.map { |name, program| Targets::Figure.new(name, megabytes(program), "MB", LIMIT_MB) } +
        Ring::MEGABYTES.flat_map { |size| rings(size) } + STREAMED_ROWS.map { |name, rows| stream(name, rows) } +
        [Targets::Figure.new("After heavy work and 3 s, beyond idle", megabytes(IDLE, "VmRSS") - idle, "MB", 10),
         Targets::Figure.new("Live memory over that of 300 fused results that are kept", Float(run(KEPT)), "", 1.7)]
    end

    private

    def run(program)
      IO.popen([RbConfig.ruby, "-I", File.expand_path("../lib", __dir__), "-r#{__dir__}/ring", "-e", program], &:read)
    end

    def megabytes(program, field = "VmHWM")
      Integer(run("#{program}\nBelay.wait_all; print File.read('/proc/self/status')")[/^#{field}:\s*(\d+)/,
                                                                                      1]) * 1024 / 1e6
    end

    # One that has started its threads and paged in the same code, less its own ring.
    def idle = @idle ||= megabytes("ring = Ring.new(1); Ring::WRITES.each_key { ring.write(_1) && ring.statistic }") - 1

    def stream(name, rows)
      small, large = [rows, 10 * rows].map do |count|
        Dir.mktmpdir do |dir|
          run("Belay.write_table('#{dir}/#{name}', ('a'..'l').to_h { [_1, Belay::Random.uniform(#{count})] })")
          megabytes("raise unless Belay.stream('#{dir}/#{name}', rows: 4096) { |chunk, _| chunk.sum.item } == #{count}")
        end
      end
      Targets::Figure.new("Streaming a #{name} ten times as large: peak over the smaller's", large / small, "", 1.1)
    end

    def rings(size)
      programs = Ring::WRITES.to_h do |kind, name|
        [name, "#{20_000 / size}.times { ring.write(:#{kind}) && ring.statistic }"]
      end
      programs["rows during a save"] = <<~RUBY
        require "tmpdir"
        Dir.mktmpdir do |dir|
          save = Belay.save_async("\#{dir}/ring.npy", ring.array)
          ring.write(:row) && ring.statistic until save.ready?
        end
      RUBY
      programs.map do |name, program|
        peak = megabytes("ring = Ring.new(#{size})\n#{program}")
        Targets::Figure.new("#{size} MB ring, #{name}: peak beyond idle, over the ring",
                            (peak - idle) / size, "", 1.2)
      end
    end
  end
end

exit Targets.report(Footprint.figures)
