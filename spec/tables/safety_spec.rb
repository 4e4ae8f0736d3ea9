# frozen_string_literal: true

require_relative "tables_helper"

RSpec.describe "tables that are damaged, oversized or interrupted", :unchecked, device: :cpu do
  include TablesHelper

  def varint(number) = number.digits(128).then { |*low, high| [*low.map { _1 | 128 }, high].pack("C*") }
  def with_footer(footer) = ["PAR1", footer, footer.bytesize, "PAR1"].pack("a*a*Va*")
  def parquet(table) = File.binread(written(table, "t.parquet"))

  # The size that a snappy page's data begins with.
  def with_page_size(size)
    parquet(a: counting(4000)).tap { _1[_1.index(varint(32_000)), 5] = varint(size).ljust(5, "\0") }
  end

  let(:refused) do
    sound = parquet(a: counting(4000))
    {
      sound[0...-1] => /truncated/,
      sound.dup.tap { _1[-8, 4] = [(2**32) - 1].pack("V") } => /footer claims 4294967295 of its/,
      sound.sub("\x16".b + varint(8000), "\x16".b + varint(16_000)) => /claims 8000 rows/,
      sound.gsub("\x16".b + varint(8000), "\x16".b + varint(16_000)) => /pages do not have the values/,
      with_page_size(2**31) => /a page of \d+ bytes claims 2147483648/,
      with_footer("\x29\xFC".b + varint(2**30)) => /claims 1073741824 items/,
      with_footer("\x29\xFC".b + varint(9999) + ("\x48\x01a\x15\x02\0" * 9999)) => /schema is nested over 32 deep/,
      with_footer("\x1C" * 100_000) => /nested over 32 deep/,
      with_footer("\x49\xFC".b + varint(3_000_000) + ("\0" * 3_000_001)) => /over 1073741824 bytes to parse/,
      Zlib.gzip("a\n") + (Zlib.gzip("#{" " * 999}\n" * 1000) * 20_000) => /bytes of gzip inflate to over/,
      Zlib.gzip("a\n1\n") + (Zlib.gzip("1" * (1 << 20)) * 9000) => /line 3: the row is longer than 16777216 bytes/,
      Zlib.gzip("a\n\"") + (Zlib.gzip("1\n" * (1 << 19)) * 9000) => /line 2: .*a quote in it is never closed/,
      "a," * 70_000 => /over 65536 fields/,
      "a,b\n1,2\n3,4\n#{"1," * 1_000_000}" => /line 4: it has 65537 fields/
    }
  end

  it "refuses each under a cap on memory, and prints nothing" do
    refused.each_key.with_index { |bytes, at| file_of(bytes, at.to_s) }
    expect(output_here(<<~RUBY, timeout: 120)).to match([*refused.values, /a row is longer than/])
      Process.setrlimit(:DATA, 400 << 20)
      endless = Object.new.tap { |io| def io.read(count) = "1" * count }
      [*(0...#{refused.size}).map(&:to_s), endless].each do |source|
        Belay.read_table(source)
      rescue Belay::FormatError => e
        puts e.message
      end
    RUBY
  end

  it "reads or refuses Parquet with one bit flipped" do
    file_of(parquet(a: counting(2), b: %w[x y], c: grid), "sound")
    expect(output_here(<<~RUBY)).to match([/\A[1-9]\d+ refused\z/])
      require "stringio"
      sound = File.binread("sound")
      refused = (4...sound.size).step(3).count do |at|
        !Belay.read_table(StringIO.new(sound.dup.tap { _1.setbyte(at, _1.getbyte(at) ^ (1 << (at % 8))) }))
      rescue Belay::FormatError
        true
      end
      puts "\#{refused} refused"
    RUBY
  end

  it "counts arrays, text and an IO's bytes against memory_limit" do
    file_of("a\n#{"1\n" * 600_000}", "numbers")
    file_of("a\n#{Array.new(50_000) { "#{"x" * 80}#{_1}\n" }.join}", "text")
    expect(output_here(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => "4000000" }))
      ["numbers", "text", File.open("text")].each do |source|
        Belay.read_table(source)
      rescue Belay::Error => e
        puts "\#{e.class} \#{e.message}"
      end
    RUBY
      .to match([/OutOfMemoryError .*rows need 4800000 bytes/, /OutOfMemoryError .*text needs/,
                 /FormatError .*memory_limit/])
  end

  # Gigabytes of blank lines, none of which takes memory.
  let(:slow) { Zlib.gzip("a\n") + (Zlib.gzip(Array.new(9000) { "#{" " * (200 + (_1 * 7919 % 97))}\n" }.join) * 2000) }

  it "lets other threads run, stops at an interrupt, and goes on after a fork" do
    file_of(slow, "slow")
    expect(output_here(<<~RUBY)).to eq(["[1]", "stopped", "[1]"])
      Belay.write_table("t.parquet", a: [1])
      threads = -> { Dir.glob("/proc/self/task/*/comm").count { (File.read(_1) rescue "").include?("belay-load") } }
      reader = Thread.new { Belay.read_table("slow") rescue puts $!.message }
      sleep 0.01 until reader.stop? && (threads.call > 0 || !File.exist?("/proc/self"))
      Process.wait(fork { p Belay.read_table("t.parquet")["a"].to_a })
      reader.tap { _1.raise("stopped") }.join
      sleep 0.01 until threads.call == 0
      p Belay.read_table("t.parquet")["a"].to_a
    RUBY
  end

  refuses(Belay::CompileError, /read a file/) { Belay.compile { read("a\n1\n")["a"] }.call }
end
