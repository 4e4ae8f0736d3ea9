# frozen_string_literal: true

require "belay/mxnet"
require "json"
require "yaml"

RSpec.describe "arrays as text" do
  def load(text, **options) = YAML.safe_load(text, permitted_classes: [Belay::NDArray, MXNet::NDArray], **options)
  def facts(array) = [array.class, array.dtype, array.shape, array.device, array.to_binary]
  def round_trips(array) = expect(facts(load(array.to_yaml))).to eq(facts(array))

  let(:stored) { <<~YAML }
    --- !ruby/object:Belay::NDArray
    version: 1
    dtype: float32
    shape:
    - 1
    - 2
    values:
    - - 0.1
      - -.inf
  YAML

  describe "YAML" do
    it "is readable, and reads version 1" do
      array = Belay.array([[0.1, -Float::INFINITY]], dtype: :float32, device: :cpu)
      expect(array.to_yaml).to eq(stored)
      expect(facts(load(stored))).to eq(facts(array))
    end

    it "keeps the limits of each integer dtype, and bools" do
      [8, 16, 32, 64].each do |bits|
        round_trips(Belay.array([-(2**(bits - 1)), (2**(bits - 1)) - 1], dtype: :"int#{bits}"))
        round_trips(Belay.array([0, (2**bits) - 1], dtype: :"uint#{bits}"))
      end
      round_trips(Belay.array([true, false]))
    end

    { float16: 2, bfloat16: 2, float32: 4, float64: 8 }.each do |dtype, width|
      it "keeps the bits of #{dtype}" do
        noise = Belay.from_binary(Random.new(1).bytes(4000 * width), [4000], dtype:)
        round_trips(noise[noise.isfinite])
        round_trips(Belay.array([-0.0, Float::INFINITY, -Float::INFINITY, Float::NAN, 5e-324, 1e20], dtype:))
      end
    end

    it "keeps the shape of 0-d arrays, empty arrays and views" do
      [Belay.array(2.5), Belay.array(false), Belay.zeros(0), Belay.zeros(2**40, 0, 3), Belay.arange(6).reshape(2, 3).T]
        .each { round_trips(_1) }
    end

    it "works inside other data, with aliases only for an array that is there twice" do
      a = Belay.arange(3)
      expect(load({ "a" => a, "b" => [a.dup] }.to_yaml, symbolize_names: true)).to eq(a:, b: [a])
      first, second = load([a, a].to_yaml, aliases: true)
      expect(second).to eq(a).and equal(first)
    end

    it "needs the class to be permitted" do
      expect { YAML.safe_load(stored) }.to raise_error(Psych::DisallowedClass)
    end

    it "refuses damage", :unchecked do
      [["version: 1", "version: 2"], %w[float32 float31], %w[float32 int8], %w[float32 bool], ["- 2\n", "- 3\n"],
       ["- 2\n", "- x\n"], ["0.1", "x"], ["0.1", "true"], ["0.1", "[1]"], ["0.1", ""], [/values.*/m, ""],
       [/values.*/m, "values: &a [*a]"], ["shape", "device: 1\nshape"], [/\nversion.*/m, " {}"]].each do |damage|
        expect { load(stored.sub(*damage), aliases: true) }.to raise_error(Belay::FormatError), damage.inspect
      end
    end

    it "loads onto the CPU where the GPU is missing" do
      expect(load("#{stored}device: cuda:63\n").device.to_s).to eq("cpu")
    end

    it "raises the error of a failed array" do
      expect { Belay.arange(2).div(0).to_yaml }.to raise_error(ZeroDivisionError)
    end

    it "keeps an MXNet array, a device and an optimizer's state" do
      array = MXNet::NDArray.array([[1, 2]], dtype: :int8)
      expect(load(array.to_yaml)).to eq(array).and have_attributes(dtype: :int8, context: MXNet.cpu)
      expect(YAML.unsafe_load(Belay::Device.new.to_yaml)).to eq(Belay::Device.new)

      weight = Belay.ones(2).attach_grad
      Belay.record { weight.square.sum }.backward
      optimizer = Belay::Optimizer::Adam.new([weight]).step
      resumed = Belay::Optimizer::Adam.new([weight]).load_state(load(optimizer.state.to_yaml))
      expect(resumed.state).to eq(optimizer.state)
      expect(YAML.unsafe_load(optimizer.to_yaml).state).to eq(optimizer.state)
    end

    it "refuses a future" do
      Dir.mktmpdir do |dir|
        expect { Belay.save_async("#{dir}/a.npy", Belay.ones(1)).wait.to_yaml }.to raise_error(TypeError, /Future/)
      end
    end
  end

  describe "JSON" do
    it "has the values, through as_json too" do
      items = [Belay.array([[1, 2]]), Belay.array(2.5), MXNet::NDArray.array([1.5]), Belay::Device.new]
      expect([items.map(&:as_json), JSON.parse(JSON.generate(items))]).to all eq([[[1, 2]], 2.5, [1.5], "cpu"])
    end
  end

  describe "Ruby's conversions" do
    it "read one element, and refuse more" do
      conversions = [method(:Float), method(:Integer), ->(array) { format("%.1f", array) }]
      expect(conversions.map { _1.call(Belay.array([2.5])) }).to eq([2.5, 2, "2.5"])
      conversions.each { |convert| expect { convert.call(Belay.ones(2)) }.to raise_error(Belay::ShapeError) }
      expect { [Belay.ones(2)].pack("d*") }.to raise_error(TypeError)
    end
  end
end
