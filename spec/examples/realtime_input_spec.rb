# frozen_string_literal: true

require_relative "../../examples/realtime/command"

RSpec.describe "the input of examples/realtime.rb" do
  def raise_input_error(message) = raise_error(InputError, a_string_including(message))

  describe Realtime::Parser do
    def readings(*lines)
      parser = Realtime::Parser.new
      lines.filter_map { |line| parser.parse(line.b) }.map { |reading| [reading.time, reading.channel, reading.value] }
    end

    {
      "spaces around fields" => [" 5 , a b , 1.5 "],
      "a BOM" => ["\uFEFF5,a b,1.5"],
      "quoted fields" => ['"5", "a b" ,"1.5"'],
      "trailing separators" => ["5,a b,1.5,,"],
      "blank and empty rows" => ["", " ", ",,", "5,a b,1.5"],
      "a header in any case" => ['"Time", Channel,VALUE', "5,a b,1.5"],
      "a header that reorders and adds columns" => ["value,note,time,channel", "1.5,,5,a b"],
      "a header with semicolons" => ["time;channel;value", "5;a b;1.5"],
      "a header with tabs" => ["time\tchannel\tvalue", "5\ta b\t1.5"],
      "a header with bars" => ["time|channel|value", "5|a b|1.5"]
    }.each do |form, lines|
      it("reads #{form}") { expect(readings(*lines)).to eq([[5, "a b", 1.5]]) }
    end

    it "keeps separators and doubled quotes inside quotes" do
      expect(readings('5,"a, ""b""",1')).to eq([[5, 'a, "b"', 1]])
    end

    it "takes both Unicode spellings of an accent for one channel" do
      expect(readings("5,caf\u00E9,1", "5,cafe\u0301,1")).to eq([[5, "caf\u00E9", 1]] * 2)
    end

    it "reads values in every decimal notation" do
      values = readings(*%w[+1 -.5 2. 2.e3 1E-2 010].map { |value| "5,a,#{value}" }).map(&:last)
      expect(values).to eq([1, -0.5, 2, 2000, 0.01, 10])
    end

    it "reads times exactly, and in UTC unless they name a zone" do
      times = { "1700000000000000001" => 1_700_000_000_000_000_001, "-0.1" => -1/10r, "1970-01-02" => 86_400,
                "1970-01-01 00:01" => 60, "1970-01-01T01:00:00.25+01:00" => 1/4r, "1970-01-01T00:00:07Z" => 7 }
      expect(readings(*times.keys.map { |stamp| "#{stamp},a,1" }).map(&:first)).to eq(times.values)
    end

    {
      "5,a" => "expected 3 fields", "5,a,1,5" => "got 4", "5;a;1" => 'separated by ",", got 1',
      "01/02/2024,a,1" => 'time "01/02/2024" is neither', "2023-02-29,a,1" => 'time "2023-02-29" is neither',
      "2024-01-01T00:00+99:99,a,1" => "is neither",
      "5,,1" => "channel is empty", "5,\e[31ma,1" => "control character", "5,\xFF,1" => "not valid UTF-8",
      "5,a," => 'value "" is not', "5,a,NaN" => 'value "NaN" is not', "5,a,0x10" => 'value "0x10" is not',
      '5,a,"1,5"' => 'value "1,5" is not', "5,a,-1e301" => "is beyond"
    }.each do |line, message|
      it("rejects #{line.inspect}") { expect { readings(line) }.to raise_input_error(message) }
    end
  end

  describe Realtime::LineBuffer do
    def lines(*chunks)
      buffer = chunks.inject(Realtime::LineBuffer.new, :<<).tap(&:finish)
      [].tap { |all| all << buffer.shift until buffer.empty? }
    end

    it "gives the same lines wherever the stream is cut" do
      text = "a\r\n\r\nb\rc\n\nd"
      cuts = [*1...text.size].combination(2).map { |i, j| lines(text[0...i], text[i...j], text[j..]) }
      expect(cuts.uniq).to eq([["a", "", "b", "c", "", "d"]])
    end

    it "keeps only enough of an endless line to reject it" do
      expect(lines(*["x" * 4096] * 10, "\nnext")).to eq(["x" * 1025, "next"])
    end
  end

  describe Realtime::Intake do
    let(:ring) { Realtime::PlainRing.new }
    let(:batches) { [] }
    let(:intake) do
      options = Realtime::Options.parse(%w[--window 3 --channels 2 --every 2])
      described_class.new(ring, options) { |batch| batches << batch.readings.map(&:value) }
    end

    def complaints(*lines) = lines.filter_map { |line| intake.take(line) }

    it "reuses the oldest row, and empties it first" do
      complaints("1,a,1", "1,b,2", "2,a,3", "3,b,4", "4,a,5")
      expect(ring.to_a).to eq([[5, nil], [3, nil], [nil, 4]])
    end

    it "puts a late reading in its row, and lets a repeated one replace the first" do
      expect(complaints("1,a,1", "2,a,2", "1,b,3", "2,a,4")).to be_empty
      expect(ring.to_a).to eq([[1, 3], [4, nil]])
    end

    it "hands each reading to one analysis" do
      complaints("1,a,1", "2,a,2", "2,b,3", "3,a,4", "4,a,5", "5,a,6")
      2.times { intake.flush }
      expect(batches).to eq([[1, 2, 3], [4, 5], [6]])
    end

    it "skips what does not fit, and names the option to raise" do
      expect(complaints("5,a,1", "6,b,1", "7,c,1", "7,a,1", "4,a,1"))
        .to match([match(/\Aline 3 skipped: channel c .* --channels/), match(/\Aline 5 skipped: time 4 .* --window/)])
      expect([intake.readings, intake.skipped]).to eq([3, 2])
    end

    ["aapl", "AAPL.", "\uFF21APL"].each do |name|
      it "keeps #{name.dump} apart from AAPL, and says so once" do
        expect(complaints("1,AAPL,1", "1,#{name},2", "2,#{name},3"))
          .to eq(["line 2: channel #{name} is kept apart from AAPL"])
        expect(ring.to_a).to eq([[1, 2], [nil, 3]])
      end
    end
  end

  describe Realtime::Recording do
    def recording(bytes)
      Tempfile.create("readings", binmode: true) do |file|
        file.write(bytes)
        file.flush
        Realtime::Recording.new(file.path)
      end
    end

    def damage(bytes) = recording(bytes).tap { |source| source.each_chunk(&:itself) }.damage

    it "names formats that it does not read" do
      { "\uFEFF1,a,1".encode("UTF-16LE") => "UTF-16", "PK\x03\x04" => "zip", "\xFD7zXZ\0" => "not by gzip" }
        .each { |bytes, message| expect { recording(bytes) }.to raise_input_error(message) }
    end

    it "names UTF-16 with no BOM, or inside gzip" do
      ["1,a,1".encode("UTF-16LE"), "1,a,1".encode("UTF-16BE"), Zlib.gzip("\uFEFF1,a,1".encode("UTF-16LE"))]
        .each { |bytes| expect { recording(bytes) }.to raise_input_error("UTF-16") }
    end

    it "ignores zeros after a gzip file, but nothing else" do
      padded = Zlib.gzip("1,a,1\n") + ("\0" * 9000)
      expect([damage(padded), damage("#{padded}x")]).to match([nil, include("truncated or damaged")])
    end

    it "notices a gzip file that is cut anywhere or fails its checksum" do
      whole = Zlib.gzip("1,a,1\n" * 50)
      corrupt = whole.dup.tap { |bytes| bytes.setbyte(-5, bytes.getbyte(-5) ^ 1) }
      expect(damage(whole)).to be_nil
      expect([corrupt, *(2...whole.size).map { |size| whole[0, size] }].map { |bytes| damage(bytes) })
        .to all(include("truncated or damaged"))
    end
  end

  describe Realtime::Options do
    it "reads numbers as decimals, with exponents" do
      expect(described_class.parse(%w[--window 010 --rate=1e6 --threshold 2.5 in.csv]))
        .to have_attributes(window: be(10), rate: be(1_000_000), threshold: 2.5, every: 64, path: "in.csv")
    end

    it "takes a file name in any encoding" do
      expect(described_class.parse(["caf\xE9.csv"]).path.b).to eq("caf\xE9.csv".b)
    end

    {
      "--window 0" => "from 1 to", "--rate 2e9" => "to 1000000000", "--every 1.5" => "whole number",
      "--threshold 0" => "above 0", "--threshold 1e999" => "finite",
      "--window ten" => "invalid argument", "--window" => "missing argument", "--speed 1" => "invalid option",
      "a.csv b.csv" => "expected one file", "--readings 5 a.csv" => "cannot go with a file"
    }.each do |line, message|
      it("rejects #{line}") { expect { described_class.parse(line.split) }.to raise_input_error(message) }
    end
  end

  describe Realtime::Replay do
    let(:options) { Realtime::Options.parse(%w[--window 8 --every 4 --keep-stale]) }
    let(:source) { Realtime::Generator.new(144) }
    let(:outcome) do
      result = nil
      expect { result = Realtime::Server.new(options).run(source) }.to output(/Listening/).to_stderr
      result
    end

    def differences = Realtime::Replay.new(options, outcome).differences(source)

    it("accepts the live outcome") { expect(differences).to be_empty }

    {
      "z-scores of analysis 2, at 5" => ->(live) { live.findings[1].scores[5] += 1e-6 },
      "z-scores of analysis 1, at 0" => ->(live) { live.findings[0].scores[0] = Float::NAN },
      "correlation of analysis 3" => ->(live) { live.findings[2].coefficient *= -1 },
      "drift of analysis 2, at 1" => ->(live) { live.findings[1].drift.deviation += 1e-6 },
      "counts of readings" => ->(live) { live.findings.pop },
      "final buffer, at 13" => ->(live) { live.buffer[1][1] = live.buffer[1][1].next_float },
      "final correlation matrix, at 1" => ->(live) { live.correlation[0][1] += 1e-6 }
    }.each do |place, spoil|
      it "notices a change in the #{place}" do
        spoil.call(outcome)
        expect(differences).to match([start_with(place)])
      end
    end
  end
end
