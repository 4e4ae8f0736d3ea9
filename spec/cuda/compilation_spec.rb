# frozen_string_literal: true

require_relative "cuda_helper"

RSpec.describe "Compiling kernels", :simulated, default_float: :float32 do
  include CudaHelper

  around { |example| Dir.mktmpdir("belay") { |dir| (@cache = "#{dir}/cache") && example.run } }

  def files = Dir["#{@cache}/*"]
  def run_sum(**env) = simulate("report (Belay.ones(3, device: :cuda) + 1).sum.item", BELAY_CACHE_DIR: @cache, **env)

  it "keeps them on disk, and compiles a damaged one again" do
    expect(run_sum).to eq([6])
    compiled = files.to_h { [_1, [File.binread(_1), File.stat(_1).ino]] }
    expect([compiled.size, run_sum, files.map { File.stat(_1).ino }]).to eq([3, [6], compiled.values.map(&:last)])
    File.binwrite(files[0], "")
    File.binwrite(files[1], File.binread(files[1]).sub("ret;", "trap"))
    expect([run_sum, files.map { File.binread(_1) }]).to eq([[6], compiled.values.map(&:first)])
  end

  it "does without a cache that cannot be written" do
    File.write(@cache, "not a folder")
    expect(run_sum).to eq([6])
  end

  it "shares one kernel between constants, and between the layouts of small arrays" do
    simulate("a = Belay.ones(4, 4, device: :cuda); [a + 1, a + 2.5, a.T + 3, a[1] + 4].each(&:wait)")
    expect([named(/cuModuleLoadData/).size, named(/Launch/).size]).to eq([2, 5])
  end

  it "prefers a cubin, and falls back to PTX if the driver refuses that" do
    expect(run_sum(CUDA_SIM_CAPABILITY: "8.0")).to eq([6])
    expect(named(/cuModuleLoadData/).map(&:result)).to eq([209, 0] * 3)
    expect(files.count { File.binread(_1, 4) == "\x7FELF" }).to eq(3)
  end

  it "assembles every template for sm_80 and sm_90, with no register spilled" do
    simulate(File.read(File.expand_path("programs/every_kernel.rb", __dir__)), BELAY_CACHE_DIR: @cache)
    kernels = files.map { Assembly.new(_1) }
    templates = Dir["#{Subprocess::ROOT}/kernels/*.cu"].map { File.basename(_1, ".cu") }
    expect(kernels.map(&:name).uniq).to match_array(templates)
    expect(kernels.flat_map(&:problems)).to eq([])
    wide = kernels.select { _1.ptx.match?(/(ld|st)\.global\.(v4\.[bfsu]32|v2\.[bfsu]64)/) }.map(&:name)
    expect(wide).to include("map", "reduce", "normalize", "gather_scatter", "random_floats")
  end
end
