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

  it "has a row for each line and each combination of shapes", :unchecked do
    wide, narrow, row = [[3, 4], [2, 4], [4]].map { Belay.ones(_1, dtype: :int32).wait }
    profile = Belay.profile do
      [wide, narrow, wide].each { _1 + row }
      wide + row
    end
    rows = profile.to_s.lines(chomp: true).drop(1).map { _1.strip.split(/ {2,}/).values_at(0, 4, 5, 6) }
    first, second = [4, 3].map { "profile_spec.rb:#{__LINE__ - _1}" }
    expect(rows).to contain_exactly(["2", first, "[3, 4] [1, 4] -> int32 [3, 4]", "+"],
                                    ["1", first, "[2, 4] [1, 4] -> int32 [2, 4]", "+"],
                                    ["1", second, "[3, 4] [1, 4] -> int32 [3, 4]", "+"])
  end

  it "names each gradient step by its operation" do
    weight = Belay.ones(3, 2).attach_grad
    loss = Belay.record { Belay.ones(4, 3).matmul(weight).tanh.sum }.wait
    expect(Belay.profile { loss.backward }.entries.map(&:name)).to include("grad(matmul)", "grad(tanh)")
  end

  it "writes complete events that name their thread and their call", :unchecked do
    square
    File.write(path, "x" * 100_000)
    Belay.profile(path) { square.matmul(square) }
    names, spans = JSON.parse(File.read(path)).fetch("traceEvents").partition { _1["ph"] == "M" }
    call = { "call" => "matmul, queued at #{__FILE__}:#{__LINE__ - 2}",
             "shapes" => "#{square.shape} #{square.shape} -> #{square.dtype} #{square.shape}" }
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
