# frozen_string_literal: true

require_relative "cuda_helper"

RSpec.describe "Arrays on a GPU", device: :cpu, default_float: :float32 do
  include ApiHelper

  def there = grid.to(:cuda)
  def places(*arrays) = arrays.map { _1.device.to_s }.uniq

  answers(["cuda:0"]) { places(*[:cuda, "cuda", "cuda:0", there.device].map { Belay.ones(1, device: _1) }) }
  answers(true) { Belay::Device.new(:cuda) == there.device && there.device != grid.device }
  answers(true) { there.then { _1.to("cuda:0").equal?(_1) } }
  answers("#<Belay::NDArray int64 [2] on cuda:0 [0, 3]>") { there[true, 0].inspect }
  refuses(Belay::DeviceError, /no cuda:99: CUDA finds .*cuda:0/) { grid.to("cuda:99") }

  describe "new arrays" do
    answers(["cuda:0"]) { places(Belay.zeros_like(there), Belay.array(there), there.dup, there.astype(:int8), there.T) }
    answers(["cpu"]) { places(Belay.array(there, device: :cpu), Belay.full(3, there[0], device: :cpu), there.to(:cpu)) }
    answers(["cuda:0"]) { places(there + [1, 2, 3], 1 - there, Belay.stack([[1, 2, 3], there[0]]), there[[0]]) }
    gives([[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]], :float16) { Belay.array(grid.T, dtype: :float16, device: :cuda) }
    gives([[7, 1], [0, 1]]) { counting(2).broadcast_to([2, 2]).to(:cuda).tap { _1[0, 0] = 7 } }
    gives([], shape: [0, 3]) { Belay.zeros(0, 3).to(:cuda).to(:cpu) }
  end

  describe "Belay.with_device" do
    def fresh = [Belay.ones(1), Belay.array([1]), Belay.add(1, 2), Belay.transpose([[1]]), Belay::Random.normal(1)]

    answers([["cuda:0"], ["cpu"]]) { [Belay.with_device(:cuda) { places(*fresh) }, places(*fresh)] }
    answers(["cpu"]) { Belay.with_device(:cuda) { places(Belay.ones(1, device: :cpu) + 1) } }
    answers(["cpu"]) { Belay.with_device(:cuda) { Belay.with_device(:cpu) { places(*fresh) } } }
    answers(["cpu"]) { Belay.with_device(:cuda) { Fiber.new { places(*fresh) }.resume } }
    answers(["cpu"]) { catch(:out) { Belay.with_device(:cuda) { throw :out } } || places(*fresh) }
  end

  describe "mixing devices" do
    mixed = /given arrays on (cpu and on cuda:0|cuda:0 and on cpu); move one with `to`/
    refuses(Belay::DeviceError, mixed) { grid + there }
    refuses(Belay::DeviceError, mixed) { there * grid.sum }
    refuses(Belay::DeviceError, mixed) { there.exp(out: Belay.zeros(2, 3, dtype: :float64)) }
    refuses(Belay::DeviceError, mixed) { there.add!(grid) }
    refuses(Belay::DeviceError, mixed) { there[counting(1)] }
    refuses(Belay::DeviceError, mixed) { Belay.concatenate([there, grid]) }
    refuses(Belay::DeviceError, mixed) { there.matmul(grid.T) }

    gives([[3, 4, 5], [3, 4, 5]]) { there.tap { _1[:rest] = grid[1] } }
    gives([[2.0, 1.0, 0.0], [0.0, 0.0, 0.0]]) { Belay.zeros(2, 3).tap { _1[0] = there[0].flip } }
    gives([[0, 1, 2], [0, 1, 2]]) { there.tap { _1[array([1])] = grid[0] } }
    gives([[0, 1, 2], [3, 9, 9]]) { grid.tap { _1[there.gt(3)] = 9 } }
    answers([true, true, false]) { [there == grid, grid.astype(:float32) == there, there + 1 == grid] }
  end

  describe "two GPUs", :two_gpus do
    gives([[0, 3], [1, 4], [2, 5]]) { there.T.to("cuda:1") }
    gives([[0, 1, 2], [0, 1, 2]]) { grid.to("cuda:1").tap { _1[1] = there[0] } }
    refuses(Belay::DeviceError, /on cuda:0 and on cuda:1/) { there + grid.to("cuda:1") }
  end

  it "captures an upload's source at the call" do
    bytes = [1, 2].pack("e*")
    x = Belay.from_binary(bytes, 2, device: :cuda)
    y = x * 10
    bytes.replace([8, 9].pack("e*"))
    x[:rest] = [3, 4]
    GC.start
    expect([y, x].map(&:to_a)).to eq([[10, 20], [3, 4]])
  end

  it "copies arrays of many staging pieces, while their sources are being overwritten", :unchecked do
    source = Belay::Random.new(1).integers((21 << 20) + 3, high: 256, dtype: :uint8)
    bytes = source.to_binary
    up = source.to(:cuda)
    source[-1] = source[0] = 0
    down = up.to(:cpu)
    up[0..8] = 0
    expect(down.to_binary == bytes).to be(true)
  end

  it "carries a failure from device to device" do
    failed = there.div(array([1, 0, 1]).to(:cuda)).to(:cpu).to(:cuda) + 1
    expect { failed.wait }.to raise_error(ZeroDivisionError, /div, queued at .*devices_spec.rb:#{__LINE__ - 1}/)
  end

  it "names the GPU's queues in a profile" do
    Dir.mktmpdir do |dir|
      Belay.profile("#{dir}/trace.json") { there.sum.item }
      expect(File.read("#{dir}/trace.json")).to include("cuda:0 upload", "cuda:0 compute", "cuda:0 download")
    end
  end
end
