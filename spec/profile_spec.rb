# frozen_string_literal: true

require "json"
require "tmpdir"

RSpec.describe "Belay.profile" do
  let(:square) { Belay.ones(300, 300).wait }
  let(:path) { File.join(Dir.mktmpdir, "trace.json") }

  after { FileUtils.rm_rf(File.dirname(path)) }

  it "counts each run once, queued or inline, and only those of the block" do
    small = square[0, 0..3].dup.wait
    profile = Belay.profile do
      2.times { square.matmul(square) }
      3.times { small + small }
    end
    expect(profile.entries.to_h { [_1.name, _1.runs] }).to eq("matmul" => 2, "+" => 3)
    expect(profile.entries.map(&:seconds)).to all(be_positive)
    expect(profile.to_s.lines).to match([/runs.*total ms/, /\A +2 .* matmul$/, /\A +3 .* \+\z/]).or(
      match([/runs.*total ms/, /\A +3 .* \+$/, /\A +2 .* matmul\z/])
    )
  end

  it "writes complete events that name their thread and their call", :unchecked do
    square
    File.write(path, "x" * 100_000)
    Belay.profile(path) { square.matmul(square) }
    names, spans = JSON.parse(File.read(path)).fetch("traceEvents").partition { _1["ph"] == "M" }
    call = { "call" => "matmul, queued at #{__FILE__}:#{__LINE__ - 2}" }
    expect(spans).to all(include("ph" => "X", "name" => "matmul", "ts" => be >= 0, "dur" => be >= 0, "args" => call))
    expect(names.map { _1["tid"] }).to match_array(spans.map { _1["tid"] }.uniq).and(include(1))
  end

  it "stops tracing, and keeps an older trace, when the block raises" do
    File.write(path, "older")
    expect { Belay.profile(path) { raise KeyError } }.to raise_error(KeyError)
    expect([File.read(path), Belay.profile { nil }.entries]).to eq(["older", []])
  end

  it "refuses a bad path before running the block, a missing block, and nesting", :unchecked do
    expect { Belay.profile(File.join(path, "below")) { raise KeyError } }.to raise_error(SystemCallError)
    expect { Belay.profile(path) }.to raise_error(ArgumentError, /block/)
    expect { Belay.profile { Belay.profile { nil } } }.to raise_error(Belay::Error, /already/)
  end
end
