# frozen_string_literal: true

require_relative "../../examples/train/table"

RSpec.describe Train::Table, :unchecked do
  def read(bytes, **options)
    Dir.mktmpdir("belay") do |dir|
      File.binwrite(path = File.join(dir, "rows.csv"), bytes)
      dataset = described_class.read(path, **options)
      dataset.features.to_a.zip(dataset.classes.values_at(*dataset.labels.to_a))
    end
  end

  rows = "1.5,2,été\n-3,4e2,winter\n5,6,été\n7,8,winter\n9,0,été\n"
  named = "sun,rain,season\n#{rows}"
  wanted = [[[1.5, 2], "été"], [[-3, 400], "winter"], [[5, 6], "été"], [[7, 8], "winter"], [[9, 0], "été"]]

  {
    "no header" => rows, "a header" => named, "the header that pandas makes up" => "0,1,2\n#{rows}",
    "gzip" => Zlib.gzip(named), "gzip in two members" => Zlib.gzip(named[0, 20]) + Zlib.gzip(named[20..]),
    "a byte order mark" => "\uFEFF#{rows}", "UTF-16" => "\uFEFF#{named}".encode("UTF-16LE"),
    "Windows line ends" => rows.gsub("\n", "\r\n"), "old Mac line ends" => rows.tr("\n", "\r").chomp,
    "semicolons" => named.tr(",", ";").sub("sun", "sun, hours"), "tabs" => rows.tr(",", "\t"),
    "quotes" => named.gsub(/[^,\n]+/) { "\"#{_1}\"" }, "spaces" => named.gsub(",", " , "),
    "blank rows and columns" => "\n#{named.gsub("\n", ",,\n,,,,\n")}\n\n",
    "the row numbers that pandas writes" => named.lines.zip(["", *0..4]).map { |line, at| "#{at},#{line}" }.join,
    "points that no digit follows" => rows.sub("2", "2.").sub("4e2", "4.e2"),
    "a title" => "Weather\n#{named}", "a title in a spreadsheet's first cell" => "Weather,,\n,,\n#{named}",
    "decimal commas" => rows.tr(",.", ";,"), "a label padded with NUL" => rows.sub("winter", "winter\0"),
    "dates for names" => "2020-01-01,2020-01-02,season\n#{rows}", "ranges for names" => "0-9,10-19,season\n#{rows}",
    "bools for names" => "true,false,season\n#{rows}",
    "UTF-16 in gzip" => Zlib.gzip("\uFEFF#{named}".encode("UTF-16LE")),
    "three decimals between semicolons" => rows.sub("1.5", "1.500").sub("4e2", "400").tr(",", ";"),
    "accents spelled two ways" => rows.sub("été", "été".unicode_normalize(:nfd))
  }.each do |form, bytes|
    it("reads a file with #{form}") { expect(read(bytes)).to eq(wanted) }
  end

  it "reads a header that names one column" do
    expect(read("sun,\n#{rows.gsub(/,[^,\n]*,/, ",")}")).to eq(wanted.map { |(sun, _), season| [[sun], season] })
  end

  it "gives the checksum that stored checkpoints have" do
    File.write(path = File.join(dir = Dir.mktmpdir("belay"), "a.csv"), "#{named}-0,0.30000000000000004,winter\n")
    expect(described_class.read(path).digest).to eq(446_623_519)
  ensure
    FileUtils.rm_rf(dir)
  end

  it "takes the labels from a column that is named or numbered" do
    moved = named.gsub(/^(.*),(.*)$/, '\2,\1')
    expect([read(moved, label: "season"), read(moved, label: "1")]).to all(eq(wanted))
  end

  it "leaves out columns, and counts blank ones when it numbers them" do
    wider = named.gsub(/^.*$/) { ",#{_1},note" }
    expect([read(wider, ignore: %w[note]), read(wider, label: "4", ignore: %w[5])]).to all(eq(wanted))
  end

  it "reads past a blank last column with no header, once told that it holds no labels" do
    trailing = rows.gsub("\n", ",,\n")
    expect([read(trailing, label: "3"), read(trailing, ignore: %w[4])]).to all(eq(wanted))
  end

  it "refuses to leave out every column but a blank one" do
    expect { read(rows.gsub("\n", ",\n"), ignore: %w[1 2 3], header: false) }
      .to raise_error(InputError, /has no column of features/)
  end

  it "refuses a name that several columns have" do
    expect { read(named.sub("sun", "season"), label: "season") }
      .to raise_error(InputError, /has several columns named season/)
  end

  it "warns of labels that differ only in case" do
    expect { read(rows + rows.upcase) }.to output(/"WINTER" \(row 7\) and "winter" \(row 2\) count as/).to_stderr
  end

  it("can be told of a header") { expect(read("2020,2021,season\n#{rows}", header: true)).to eq(wanted) }

  it "takes 1 and 1.0 for one class, and puts numbers in order" do
    File.write(path = File.join(dir = Dir.mktmpdir("belay"), "a.csv"), "1,10\n2,9.0\n3,9\n4,10.00\n5,9\n")
    expect(described_class.read(path)).to have_attributes(classes: %w[9 10], labels: Belay.array([1, 0, 0, 1, 0]))
  ensure
    FileUtils.rm_rf(dir)
  end

  {
    named.sub("4e2", "n/a") => 'row 2 of the data, column "rain": "n/a" is not a number',
    "\"two\nlines\",b,c\n\n#{rows.sub("4e2", "")}" => 'row 2 of the data, column "b": "" is not a number',
    rows.sub("1.5", "l.5") =>
      'line 1: column 1: "l.5" is neither a number nor a time with its year first; see --header',
    named.sub("4e2", "four") => 'line 3: column "rain": "four" is neither a number',
    rows.sub("4e2", "NaN") => 'row 2 of the data, column 2: "NaN" is not a number',
    rows.sub("4e2", "4e200") => 'row 2 of the data, column 2: "4e200" is too large',
    rows.sub("winter", "") => "row 2 of the data, column 3: the label is missing",
    "1,0,\n2,1,\n3,0,\n4,1,\n5,0,\n" => "column 3 is empty; if the labels are in column 2, give --label 2",
    named.gsub(/été|winter/, "") => 'row 1 of the data, column "season": the label is missing',
    rows.sub("5,6", "5,5,6") => "line 3: it has 4 fields and line 1 has 3",
    rows.sub("7", '"7') => "line 4: a quote is never closed",
    named.encode("ISO-8859-1") => "line 2: it is not UTF-8",
    Zlib.gzip(rows)[...-12] => "it is truncated",
    rows.tr(",", " ") => "needs a column of labels and one of numbers",
    rows.gsub(/,[^,]*$/, "") => "column 2 has 5 values in 5 rows, so it cannot hold the classes",
    rows.gsub("winter", "été") => "column 3 has 1 value",
    named.lines.first => "has 0 rows of data",
    "" => "has no rows"
  }.each do |bytes, message|
    it("says: #{message}") { expect { read(bytes) }.to raise_error(InputError, include("rows.csv: #{message}")) }
  end

  it "names a column that it lacks" do
    expect { read(named, label: "kind") }.to raise_error(InputError, /has no column kind; .* from 1 to 3/)
  end
end
