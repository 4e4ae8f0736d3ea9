# frozen_string_literal: true

require "csv"
require_relative "tables_helper"

RSpec.describe "Belay.write_table" do
  include TablesHelper

  nan = Float::NAN
  texts = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1", "a;=1", "'=1", "''", "'tis", "007", "1.5", "1,5",
           "NA", "true", "2024-01-01", "", " ", " x ", "\"", "a,b", "a\r\nb", "#", "sep=;", "PAR1",
           "\u{feff}", "名", "\0", nil, "01/02/2024", "9:30", "5%", "€5", "(5)", "＝1", "{\"a\":1}"]

  %w[csv tsv csv.gz parquet].each do |extension|
    context "with .#{extension}" do
      define_method(:round_trip) { |table| Belay.read_table(written(table, "t.#{extension}")) }

      it "gives back every float's bits" do
        floats = Random.new(1).bytes(16_000).unpack("E*").reject(&:nan?) + [0.1, -0.0, 1e23, 1.0, 5e-324, nan, 1 / 0.0]
        expect(round_trip(x: doubles(*floats))).to be_table(x: floats)
      end

      it "gives back the values of every dtype" do
        table = ApiHelper::INTEGER_RANGES.to_h { |dtype, range| [dtype, array(range.minmax, dtype)] }
        ApiHelper::FLOATS.each { table[_1] = array([0.1, -2], _1) }
        table.update(bool: array([true, false]), view: counting(2, 3)[true, 1], plain: [1, 2])
        expect(round_trip(table)).to be_table(table)
      end

      it "gives back text, as values and as names" do
        expect(round_trip(text: texts)).to be_table(text: texts)
        tables = [*texts.compact.map { { _1 => [_1, _1] } }, { a: [1], "b;c" => ["x;y"] }]
        tables.each { expect(round_trip(_1)).to be_table(_1) }
      end

      it "keeps rows in which all is missing" do
        expect(round_trip(a: [nil, "x"], b: [nil, :y])).to be_table(a: [nil, "x"], b: [nil, "y"])
        expect(round_trip(a: [nil, 1], b: [nan, 2])).to be_table(a: [nan, 1.0], b: [nan, 2.0])
      end

      it "gives back Times to the nanosecond" do
        file = written({ t: [Time.at(1_704_067_201, 7, :nsec, in: "+09:00"), Time.at(-0.25)] }, "t.#{extension}")
        expect(Belay.read_table(file, dtypes: :int64)).to be_table(t: [1_704_067_201_000_000_007, -250_000_000])
        expect(round_trip(t: [nil, Time.utc(9999, 12, 31)])).to be_table(t: [nan, 253_402_214_400.0])
      end

      it("writes a table with no rows") { expect(round_trip(a: Belay.zeros(0), b: [])).to be_table(a: [], b: []) }
    end
  end

  answers("id,x,name\n1,0.5,Ann\n2,NaN,\"B, C\"\n") do
    File.read(written({ id: [1, 2], x: [0.5, nil], name: ["Ann", "B, C"] }, "a.CSV"))
  end

  answers("x;name\n0,5;a.b\n") do
    File.read(Belay.write_table(path("t.csv"), { x: [0.5], name: ["a.b"] }, separator: ";", decimal: ","))
  end

  it "spells Times as Ruby does" do
    times = (0..9998).step(7).flat_map { [Time.utc(_1), Time.utc(_1, 3) - 1, Time.utc(_1 + 1) - 0.001r] }
    expect(File.readlines(written({ t: times }, "t.csv")).drop(1)).to eq(times.map { _1.strftime("%FT%T.%LZ\n") })
    expect(File.read(written({ t: [Time.at(0)] }, "t.csv"))).to eq("t\n1970-01-01T00:00:00Z\n")
  end

  it "writes no text that a spreadsheet would compute or turn into a number" do
    cells = CSV.read(written({ "=name" => texts }, "t.csv"), encoding: "UTF-8").flatten
    expect(cells.grep(/\A\s*[-=+@\d]|\A[\t\r]/)).to be_empty
    expect(cells).to include("'=name", "'=1+1", "'007", "'tis", "'€5", "'(5)", "'＝1")
  end

  it "writes a tight run of one value so that it is not taken for a gzip bomb" do
    file = written({ a: ["x" * 70_000] * 1100 }, "t.csv.gz")
    expect(Belay.read_table(file)["a"].size).to eq(1100)
  end

  it "waits for the arrays, and leaves the old file if one has failed" do
    file = written({ a: counting(2) * slow_true }, "t.csv")
    expect { written({ a: failing(2) }, "t.csv") }.to raise_error(ZeroDivisionError)
    expect([File.read(file), Dir.children(dir)]).to eq(["a\n0\n1\n", ["t.csv"]])
  end

  it "leaves the old file when the disk refuses the new one" do
    expect(output_here(<<~RUBY)).to eq(["Errno::EFBIG [1]"] * 2)
      trap(:XFSZ) {}
      Process.setrlimit(:FSIZE, 100_000)
      %w[t.csv t.parquet].each do |name|
        Belay.write_table(name, a: [1])
        Belay.write_table(name, a: Belay::Random.uniform(100_000))
      rescue SystemCallError => e
        puts "\#{e.class} \#{Belay.read_table(name)["a"].to_a}"
      end
    RUBY
    expect(Dir.children(dir)).to contain_exactly("t.csv", "t.parquet")
  end

  refuses(ArgumentError, /cannot write .*t.txt: its extension must be/) { written({ a: [1] }, "t.txt") }
  refuses(ArgumentError, /from 1 to 65536 columns/) { written({}, "t.csv") }
  refuses(ArgumentError, /two columns named "a"/) { written({ a: [1], "a" => [2] }, "t.csv") }
  refuses(ArgumentError, /valid text/) { written({ a: ["\xFF"] }, "t.csv") }
  refuses(ArgumentError, /use Parquet/) { written({ a: ["x" * (16 << 20)] }, "t.csv") }
  refuses(Belay::ShapeError, /"b" has 2 rows, and column "a" has 1/) { written({ a: [1], b: %w[x y] }, "t.csv") }
  refuses(Belay::ShapeError, /only Parquet holds a matrix/) { written({ a: grid }, "t.csv") }
  refuses(Belay::ShapeError, /has shape \[\]/) { written({ a: grid.sum }, "t.parquet") }
  refuses(Belay::DTypeError, /complex128/) { written({ a: array([1i]) }, "t.parquet") }
  refuses(RangeError, /cannot hold 9007199254740993/) { written({ a: [(2**53) + 1, nil] }, "t.csv") }
  refuses(RangeError, /years 0 to 9999/) { written({ a: [Time.utc(10_000)] }, "t.csv") }
  refuses(RangeError, /round\(6\)/) { written({ a: [Time.utc(2300), Time.at(0, 1, :nsec)] }, "t.parquet") }
  refuses(TypeError, /has Times/) { written({ a: [Time.at(0), 1] }, "t.csv") }
  refuses(ArgumentError, /need another separator/) { Belay.write_table(path("t.csv"), { a: [1] }, decimal: ",") }
  refuses(ArgumentError, /separator must be a comma/) { Belay.write_table(path("t.csv"), { a: [1] }, separator: ".") }
  refuses(ArgumentError, /unknown keyword/) { Belay.write_table(path("t.csv"), { a: [1] }, sep: ";") }
  refuses(TypeError, /a Hash/) { written([grid], "t.csv") }
  refuses(TypeError, /"a" must be a Belay::NDArray or an Array/) { written({ a: "text" }, "t.csv") }
end
