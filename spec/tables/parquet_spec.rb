# frozen_string_literal: true

require_relative "tables_helper"

RSpec.describe "exchanging Parquet with pyarrow" do
  include TablesHelper

  nan = Float::NAN
  before(:context) do
    @folder = Dir.mktmpdir("belay")
    stdout_of(FilesHelper::PYTHON, File.join(__dir__, "parquet_files.py"), chdir: @folder)
  end
  after(:context) { FileUtils.remove_entry(@folder) }

  def theirs(name, **options) = Belay.read_table(File.join(@folder, "#{name}.parquet"), **options)

  rows = 0...3000
  mixed = {
    id: rows.map { _1 * 1_000_003 }, small: rows.map { _1 % 7 }, x: rows.map { _1 / 8.0 },
    gaps: rows.map { _1 % 3 == 0 ? nan : _1.to_f }, flag: rows.map(&:odd?),
    name: rows.map { "名#{_1 % 50}" if _1 % 11 != 0 }, pair: rows.map { [_1.to_f, _1 % 13 == 0 ? nan : 0.5] }
  }
  %w[none snappy zstd gzip plain version2 deltas delta_lengths no_statistics].each do |name|
    it("reads a file written with #{name}") { expect(theirs(name)).to be_table(mixed) }
  end

  it "keeps each dtype" do
    wanted = ApiHelper::INTEGER_RANGES.transform_values(&:minmax)
    wanted.update(float16: [0.5, -2.0], float32: [0.5, -2.0], float64: [0.5, -2.0])
    expect(theirs("dtypes")).to be_table(wanted)
    expect(theirs("dtypes").values.map(&:dtype)).to eq(wanted.keys)
  end

  it "reads times, decimals, structs and bytes, and keeps large integers exact beside a gap" do
    expect(theirs("kinds")).to be_table(
      ms: [1_704_067_201.5, nan], ns: [1_704_067_201.0, -0.25], date: [1_704_067_200.0, nan], clock: [3723.5, 0.0],
      price: [-12.34, 0.1], huge: [(10**30).to_s, "1"], id: [((2**53) + 1).to_s, nil], count: [5.0, nan],
      nothing: [nan, nan], bytes: ["\xFF".b, ""], "point.x": [1, 2], "point.y": %w[a b], fixed: [[1, 2], [3, 4]]
    )
    expect(theirs("kinds", columns: "ns", dtypes: :int64)).to be_table(ns: [1_704_067_201_000_000_001, -250_000_000])
    expect(theirs("int96", dtypes: :int64)).to be_table(ns: [1_704_067_201_000_000_001, -250_000_000])
    expect(theirs("empty").transform_values { _1.is_a?(Array) ? _1 : _1.shape }).to eq("a" => [0], "b" => [])
  end

  it "reads durations as seconds, whatever their unit" do
    spans = %i[s ms us ns].to_h { [_1, [2.0, nan]] }
    expect(theirs("durations")).to be_table("lap.n": [1, 2], "lap.t": [1.0, -1.0], laps: [[1.0], [0.25]], **spans)
    expect(theirs("durations", columns: "lap.t", dtypes: :int64)).to be_table("lap.t": [10**9, -(10**9)])
  end

  it "reads or refuses a file whose Arrow schema has a character changed" do
    sound = File.binread(File.join(@folder, "durations.parquet"))
    outcomes = (sound.index("/////")...(sound.index("/////") + 600)).step(3).map do |at|
      Belay.read_table(StringIO.new(sound.dup.tap { _1[at] = "/Ag"[at / 3 % 3] })).size
    rescue Belay::FormatError => e
      e.message[/Arrow schema/]
    end
    expect(outcomes.uniq).to contain_exactly(7, "Arrow schema")
  end

  it "writes Times that pyarrow reads as timestamps" do
    written({ s: [Time.at(-1), nil], us: [Time.at(1, 2), nil], ns: [nil, Time.at(1, 2, :nsec)] }, "a.parquet")
    wanted = [["ms", -1000, nil], ["us", 1_000_002, nil], ["ns", nil, 1_000_000_002]]
    expect(JSON.parse(python(<<~PYTHON))).to eq(wanted)
      import pyarrow.parquet as pq
      columns = pq.ParquetFile("a.parquet").read().columns
      print(json.dumps([[c.type.unit, *c.cast("int64").to_pylist()] for c in columns if c.type.tz == "UTC"]))
    PYTHON
  end

  refuses(Belay::FormatError, /"ragged": its lists differ in length.*columns:/) { theirs("lists", columns: "ragged") }
  refuses(Belay::FormatError, /"gap": its lists differ/) { theirs("lists", columns: "gap") }
  refuses(Belay::FormatError, /lists of text/) { theirs("lists", columns: "words") }
  refuses(Belay::FormatError, /lists of lists/) { theirs("lists", columns: "nested") }
  refuses(Belay::FormatError, /Brotli; Belay reads snappy, zstd and gzip/) { theirs("brotli") }
  refuses(Belay::FormatError, /checksum/) { theirs("flipped") }
  refuses(Belay::FormatError, /"count": a value is missing/) { theirs("kinds", columns: "count", dtypes: :int64) }
  refuses(Belay::FormatError, /"name": it is text/) { theirs("snappy", dtypes: { name: :int64 }) }

  it "reads from an IO" do
    expect(File.open(File.join(@folder, "zstd.parquet")) { Belay.read_table(_1) }).to be_table(mixed)
  end

  it "writes what pyarrow reads" do
    table = ApiHelper::INTEGER_RANGES.to_h { |dtype, range| [dtype, array(range.minmax, dtype)] }
    ApiHelper::FLOATS.each { table[_1] = array([0.5, -2], _1) }
    table.update(bool: array([true, false]), text: ["=é", nil], matrix: grid.astype(:float32))
    written(table, "a.parquet")
    found = JSON.parse(python(<<~PYTHON))
      import pyarrow.parquet as pq
      table = pq.ParquetFile("a.parquet").read()
      print(json.dumps([[str(kind) for kind in table.schema.types], table.to_pydict()]))
    PYTHON
    others = ["halffloat", "float", "float", "double", "bool", "string", "list<element: float not null>"]
    expect(found).to match([ApiHelper::INTEGER_RANGES.keys.map(&:to_s) + others, be_table(table)])
  end
end
