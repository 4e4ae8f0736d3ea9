# frozen_string_literal: true

require "pathname"
require_relative "tables_helper"

RSpec.describe "Belay.read_table of CSV" do
  include TablesHelper

  nan = Float::NAN

  describe "as people save it" do
    let(:clean) { "id,city,price\n1,Köln,2.5\n2,Oslo,-10.25\n" }

    table = { id: [1, 2], city: %w[Köln Oslo], price: [2.5, -10.25] }
    reads(table) { clean }
    reads(table) { clean.chomp }
    reads(table) { "\u{feff}#{clean}" }
    reads(table) { clean.gsub("\n", "\r\n") }
    reads(table) { clean.tr("\n", "\r") }
    reads(table) { clean.tr(",", "\t") }
    reads(table) { clean.tr(",", "|") }
    reads(table) { clean.tr(",", ";") }
    reads(table) { clean.tr(",.", ";,") }
    reads(table) { clean.tr(",.", "\t,") }
    reads(table) { "sep=;\r\n#{clean.tr(",.", ";,")}" }
    reads(table) { clean.gsub(",", " , ") }
    reads(table) { clean.gsub("\n", ",\n") }
    reads(table) { clean.gsub(/(\d)\n/, "\\1,\n") }
    reads(table) { clean.sub("\n", ",\n") }
    reads(table) { clean.gsub(/[^,\n]+/, '"\0"') }
    reads(table) { clean.gsub(/[^,\n]+/, ' "\0" ') }
    reads(table) { "\n#{clean.gsub("\n", "\n\n,,\n  \n")}" }
    reads(table) { "Prices\n#{clean}" }
    reads(table) { "Prices,,\n,,\n#{clean}" }
    reads(table) { "Prices, 2024\nIn euros\n\n#{clean.tr(",.", ";,")}" }
    reads(table) { "Report;March 2024;\n;;\n#{clean.tr(",.", ";,")}" }
    reads(table) { "Station,Oslo,\nYear,2024,\n\n#{clean}" }
    reads(table, header: 1..2) { "Prices\n#{clean.sub("\n", "\n,,EUR\n")}" }
    reads(table) { "Exported by Ann, May\n#{clean}" }
    reads(table) { "# a, b, c, d\n#{clean}" }
    reads(table, header: 1) { "One, two, three\n#{clean}" }
    reads(table) { Zlib.gzip(clean) }
    reads(table) { Zlib.gzip(clean[0, 9]) + Zlib.gzip(clean[9..]) }
    reads(table, separator: ":") { clean.tr(",", ":") }
    reads(table, encoding: "Windows-1252") { clean.encode("Windows-1252") }
    reads(table, encoding: Encoding::UTF_16) { Zlib.gzip("\u{feff}#{clean}".encode("UTF-16LE")) }
    reads({ value: [1, 2] }) { "Readings\n\nvalue\n1\n2\n" }
    reads({ a: [], b: [] }) { "a,b\n" }

    it "takes a Pathname, a File, a pipe or a StringIO" do
      file = file_of(clean)
      IO.pipe do |reader, writer|
        writer.write(Zlib.gzip(clean)) && writer.close
        sources = [Pathname(file), reader, StringIO.new(clean)]
        expect(sources.map { Belay.read_table(_1) } << File.open(file) { Belay.read_table(_1) }).to all(be_table(table))
      end
    end
  end

  describe "types" do
    answers(%i[int64 float64 bool uint64]) { read("a,b,c,d\n1,1.0,TRUE,#{2**63}\n").values.map(&:dtype) }
    reads({ a: [1.0, *[nan] * 9], b: [0] * 10 }) do
      "a,b\n1,0\n,0\n#{%w[NA n/a NaN null None #N/A <NA> \\N].join(",0\n")},0"
    end
    reads({ a: ["NA", nil, "x"], b: [1.0, nan, 0.0] }) { "a,b\nNA,true\n,NA\nx,false\n" }
    reads({ a: [1e-7, 0.5, 5.0, 3.0, -0.0, -Float::INFINITY, 5e-324] }) { "a\n1E-7\n.5\n5.\n+3\n-0.0\n-inf\n5e-324" }
    reads({ a: ["x,y", "say \"hi\"", "two\r\nlines", " z ", "5\" pipe"] }, separator: ",") do
      "a\n\"x,y\"\n\"say \"\"hi\"\"\"\n\"two\r\nlines\"\n\" z \"\n5\" pipe\n"
    end

    reads({ id: [(2**53) + 1, -(2**63)] }) { "id\n9007199254740993\n-9223372036854775808\n" }
    reads({ id: [(2**64) - 1, 1] }) { "id\n18446744073709551615\n1\n" }
    reads({ id: %w[18446744073709551616 1] }) { "id\n18446744073709551616\n1\n" }
    reads({ id: %w[9223372036854775808 -1] }) { "id\n9223372036854775808\n-1\n" }
    reads({ id: ["9007199254740993", nil], b: [1, 2] }) { "id,b\n9007199254740993,1\n,2\n" }
    reads({ id: %w[9007199254740993 1.5] }) { "id\n9007199254740993\n1.5\n" }
    reads({ zip: %w[00501 10001], phone: %w[+4915112345678 1], hash: %w[12e45678 1] }) do
      "zip,phone,hash\n00501,+4915112345678,12e45678\n10001,1,1\n"
    end

    it "parses every float as Ruby does" do
      random = Random.new(1)
      texts = Array.new(20_000) { format("%.#{random.rand(1..18)}f", random.rand(-1.0..1.0) * (10**random.rand(0..9))) }
      expect(read("a\n#{texts.join("\n")}")["a"].to_a).to eq(texts.map { Float(_1) })
    end

    it "shares frozen UTF-8 Strings between rows" do
      expect(read("a\nx\ny\nx\n")["a"]).to all(be_frozen.and(have_attributes(encoding: Encoding::UTF_8)))
    end
  end

  describe "times" do
    reads({ t: [1_704_067_201.0] * 4 }) do
      "t\n2024-01-01T00:00:01Z\n2024-01-01 01:00:01+01:00\n2023-12-31T18:30:01-0530\n2024-01-01 00:00:01 UTC\n"
    end
    reads({ t: [1_709_164_800.0, nan, 1_709_199_000.0, -0.25] }) do
      "t\n2024-02-29\nNA\n2024/02/29 9:30\n1969-12-31T23:59:59.75"
    end
    reads({ t: [1_704_067_201_123_456_789] }, dtypes: { t: :int64 }) { "t\n2024-01-01T00:00:01.123456789Z\n" }
    reads({ a: %w[01/02/2024], b: %w[2023-02-29], c: %w[2024-13-01] }) { "a,b,c\n01/02/2024,2023-02-29,2024-13-01\n" }
    reads({ t: %w[2024-01-01T00:00Z 2024-01-01T00:00] }) { "t\n2024-01-01T00:00Z\n2024-01-01T00:00\n" }
    explains(/line 2: column "t": int64 cannot hold its time/, dtypes: :int64) { "t\n9999-01-01\n" }
    explains(/line 2: column "t": float32 cannot hold its time/, dtypes: :float32) { "t\n2024-01-01\n" }

    it "knows every day of four centuries" do
      days = Array.new(1500) { Time.utc(1800) + (_1 * 97 * 86_400) }
      expect(read("t\n#{days.map { _1.strftime("%F") }.join("\n")}")["t"].to_a).to eq(days.map(&:to_f))
    end
  end

  describe "decimal marks" do
    reads({ a: [1234.5, 2000.0] }) { "a\n\"1,234.5\"\n\"2,000\"\n" }
    reads({ a: [1234.5, 2000.0], b: [1, 2] }) { "a;b\n1.234,5;1\n2.000;2\n" }
    reads({ a: [-1234.5], b: [57_000] }) { "a;b\n\u22121\u202f234,5;57\u00a0000\n" }
    reads({ a: [1.234], b: [2.5] }) { "a;b\n1,234;2,5\n" }
    reads({ a: [1.234], b: [1] }) { "a,b\n1.234,1\n" }
    reads({ a: [1234], b: [1] }, decimal: ".") { "a,b\n\"1,234\",1\n" }
    reads({ a: [1.234], b: [1] }, decimal: ",") { "a,b\n\"1,234\",1\n" }
    reads({ a: ["1,5"], b: ["101,102,103"] }) { "a,b\n\"1,5\",\"101,102,103\"\n" }
    reads({ a: ["10.100.200.101"], b: [1] }) { "a\tb\n10.100.200.101\t1\n" }
    explains(/line 3: "1,234" in column "a" could have .* pass decimal:/) { "a,b\n9,0.5\n\"1,234\",2.5\n" }
    explains(/line 2: "1,234" in column "a"/) { "a;b\n1,234;1\n" }
    explains(/line 2: "1.234" in column "a"/) { "a;b\n1.234;2,5\n" }
  end

  describe "headers" do
    reads({ "0" => [1, 4], "1" => [2.5, 5.0] }) { "1,2.5\n4,5\n" }
    reads({ "0" => %w[a 1] }, header: false) { "a\n1\n" }
    reads({ "0" => [0], "a" => [7] }) { ",a\n0,7\n" }
    reads({ "2020" => [1], "2021" => [2] }, header: true) { "2020,2021\n1,2\n" }
    explains(/line 1: it could be names or data.*pass header:/) { "2020,2021\n1,2\n" }
    explains(/line 1: it could be names or data/) { "17,AAPL,104\n18,AMZN,57\n" }
    explains(/line 2: .*header on line 1; pass header: 1 .* 0..1 .* 0..0 /) { "id,mass\n,kg\n1,2\n" }
    explains(/line 4: .*header on line 2; pass header: 3 .* 1..3 /, header: 1) { "T\na,b\nx,y\ns,m\n1,2\n" }
    explains(/line 2: it has text above numbers/, columns: [0]) { "Price,Price,\nlow,high,size\n1,2,3\n" }
    explains(/line 4: it has text above numbers/) { "Station,Oslo\nYear,2024\n\nday,rain\n1,2\n" }
    reads({ a: %w[x y], b: %w[A1 17] }, header: 0...1) { "a,b\nx,A1\ny,17\n" }
    reads({ a: %w[x y], b: %w[A1 17] }, dtypes: { b: :string }) { "a,b\nx,A1\ny,17\n" }
    reads({ a: [1, 2], b: %w[A1 17] }) { "a,b\n1,A1\n2,17\n" }
    reads({ a: [] }, header: 0..(2**62)) { "a\n1\n" }
    explains(/fewer than 200 rows/, header: 0..500) { "a\n#{"1\n" * 999}" }
    refuses(ArgumentError, /one line or several/) { read("a\n1\n", header: 1..0) }
    reads({ PAR1: [1], PAR2: [2] }) { "PAR1,PAR2\n1,2\n" }
    reads({ BZh: [1] }) { "BZh\n1\n" }
    explains(/columns 0 and 2 are both named "a"; give columns: by position/) { "a,b,a\n1,2,3\n" }
    reads({ "b" => [2], "2" => [3] }, columns: [:b, 2]) { "a,b,a\n1,2,3\n" }
  end

  describe "faults" do
    explains(/line 4: it has 1 field and line 1 has 2, split at ','/) { "a,b\n\"1\n\",2\n3\n4,5\n" }
    explains(/line 2: it has 3 fields and line 1 has 2/) { "a,b\n1,2,3\n4,5,6\n" }
    explains(/line 2: it has 3 fields and line 1 has 2/) { "a,b\nu,v,w\nx,y,z\n" }
    explains(/line 2: it has 2 fields and line 1 has 1.*separator:/) { "price\n1,5\n2,5\n" }
    explains(/line 2: a quote is never closed/) { "a,b\n1,\"x\n2,y\n" }
    explains(/line 2: text follows the quote/) { "a,b\n1,\"x\n2,\"y\"\n" }
    explains(/line 2: it is not UTF-8; pass encoding:/) { "a\nK\xF6ln\n" }
    explains(/UTF-16; pass encoding:/) { "a\n1\n".encode("UTF-16") }
    refuses(Belay::FormatError, /not in the encoding US-ASCII/) { read("a\nK\xF6ln\n", encoding: "US-ASCII") }
    explains(/it is empty/) { "\n\n" }
    explains(/Excel workbook/) { zip(["xl/workbook.xml", "<a/>"]) }
    explains(/Excel workbook/, encoding: "UTF-16") { zip(["xl/workbook.xml", "<a/>"]) }
    explains(/Excel workbook/) { "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0" }
    explains(/Feather/) { "ARROW1\0\0\xFF" }
    explains(/bzip2/) { "BZh91AY&SY\xC1\x80" }
    explains(/bzip2/, encoding: "ISO-8859-1") { "BZh91AY&SY\xC1\x80" }
    explains(/Parquet compressed with gzip/) { Zlib.gzip(File.binread(written({ a: [1] }, "t.parquet"))) }
    explains(/JSON/) { "{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n" }
    explains(/Git LFS pointer/) { "version https://git-lfs.github.com/spec/v1\n" }
    explains(/HTML/) { "<!DOCTYPE html>\n<title>404</title>" }
    explains(/truncated/) { Zlib.gzip("a\n#{"1\n" * 99}")[0...-6] }
    explains(/damaged/) { Zlib.gzip("a\n1\n").tap { _1.setbyte(-6, ~_1.getbyte(-6)) } }
  end

  describe "options" do
    reads({ c: [3], a: [1] }, columns: %w[c a]) { "a,b,c\n1,2,3\n" }
    reads({ a: [7], b: %w[1.50], c: [2] }, dtypes: { "a" => :uint8, b: :string, c: :int32 }) { "a,b,c\n007,1.50,2.0\n" }
    reads({ a: [2.0**53] }, dtypes: :float64) { "a\n9007199254740993\n" }
    answers([:float32]) { read("a\n1\n", dtypes: :float32).values.map(&:dtype) }
    explains(/line 3: column "a": int8 cannot hold 128/, dtypes: :int8) { "a\n1\n128\n" }
    explains(/line 2: column "a": int64 cannot hold 1.5/, dtypes: :int64) { "a\n1.5\n" }
    explains(/line 2: column "a": a value is missing/, dtypes: :int64) { "a\nNA\n" }
    explains(/line 3: column "a": "x" is neither a number/, dtypes: :float64) { "a;b\n1,5;1\nx;2\n" }
    refuses(ArgumentError, /no column "x", only \["a"\]/) { read("a\n1\n", columns: ["x"]) }
    refuses(ArgumentError, /dtypes: names "x"/) { read("a\n1\n", dtypes: { x: :int8 }) }
    refuses(ArgumentError, /"a" twice/) { read("a\n1\n", columns: ["a", 0]) }
    refuses(ArgumentError, /separator must be one ASCII/) { read("a\n1\n", separator: ", ") }
    refuses(Belay::DTypeError, /cannot be complex64/) { read("a\n1\n", dtypes: :complex64) }
    refuses(ArgumentError, /unknown encoding name/) { read("a\n1\n", encoding: "Klingon") }
    refuses(TypeError) { Belay.read_table(5) }
    refuses(Errno::ENOENT, /cannot read .*none.csv/) { Belay.read_table(path("none.csv")) }
  end

  # These span several blocks, of which a sample leaves out those in the middle.
  describe "a long file" do
    let(:rows) { Array.new(70_000) { "#{_1},#{_1 * 2}" } }

    def changed(row) = "a,b\n#{rows.tap { _1[40_000] = row }.join("\r\n")}\r\n"

    answers([80_000, 139_998]) { read(changed("0,80000"))["b"][[40_000, -1]].to_a }
    answers([0.0, 0.5]) { read(changed("0,0.5"))["b"][[0, 40_000]].to_a }
    answers(%w[0 x 139998]) { read(changed("0,x"))["b"].values_at(0, 40_000, -1) }
    answers(%w[0 007]) { read(changed("0,007"))["b"].values_at(0, 40_000) }
    answers([39_999, 40_001]) { read(changed(","))["a"][39_999..40_000].to_a }
    explains(/line 40002: it has 1 field/) { changed("5") }
    explains(/line 40002: "1.234"/, dtypes: :float64) { changed("5,1.234").tr(",", ";") }
    explains(/line 40002: "1,234"/) { changed("5,\"1,234\"") }

    it "makes one String of a text that all its blocks repeat" do
      names = Array.new(100_000) { %w[north south east].push(nil)[_1 % 4] }
      found = read("name,n\n#{names.map { "#{_1},1\n" }.join}")["name"]
      expect([found, found.uniq(&:object_id).size]).to eq([names, 4])
    end

    it "keeps quoted line ends together, at any number of threads" do
      notes = Array.new(40_000) { "#{"\n" * (_1 % 5)}\"#{_1}\"," }
      file = file_of("id,note\n#{notes.each_with_index.map { |note, id| "#{id},\"#{note.gsub('"', '""')}\"\n" }.join}")
      [1, 3].each do |threads|
        Belay.configure { _1.threads = threads }
        expect(Belay.read_table(file)).to be_table(id: 0...notes.size, note: notes)
      end
    end
  end
end
