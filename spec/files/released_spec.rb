# frozen_string_literal: true

require "belay/mxnet"
require_relative "files_helper"

RSpec.describe "what was stored when float32 was the default" do
  include FilesHelper

  def fixture(name) = File.expand_path("../fixtures/released/#{name}", __dir__)
  def unmarshal(name) = Marshal.load(File.binread(fixture(name))) # rubocop:disable Security/MarshalLoad

  rounded = [0.10000000149011612, -2.5]

  %w[marshal safetensors npz params].each do |format|
    it "keeps each array's dtype and values in the #{format} format" do
      loaded = format == "marshal" ? unmarshal("arrays.marshal") : Belay.load(fixture("arrays.#{format}"))
      dtypes = ApiHelper::DTYPES - (format == "npz" ? [:bfloat16] : [])
      grids = dtypes.to_h { [_1.name, hold(grid.astype(_1).to_a, _1)] }
      expect(loaded).to match(grids.merge("default" => hold(rounded, :float32)))
    end
  end

  gives(rounded, :float32) { Belay.load(fixture("default.npy")) }
  gives(rounded, :float32) { unmarshal("mxnet.marshal").to_belay }
  gives(rounded, :float32) { MXNet::NDArray.load(fixture("mxnet.params")).fetch("w").to_belay }

  it "goes on with a generator's draws" do
    random = unmarshal("random.marshal")
    stored = Belay.load(fixture("random_draws.safetensors")).transform_values(&:to_a)
    expect(random.uniform(9, dtype: :float32)).to hold(stored["uniform"], :float32)
    # The last bits of a logarithm depend on the device and its instructions.
    expect(random.normal(9, dtype: :float32)).to hold(ApiHelper::About.new(stored["normal"]), :float32)
    expect(random.integers(9, high: 1000)).to hold(stored["integers"])
    expect(random.permutation(9)).to hold(stored["permutation"])
  end
end
