# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Belay.stream" do
  include ApiHelper

  def chunks(source, **options) = Belay.stream(source, rows: 2, **options).map { |chunk, offset| [chunk.to_a, offset] }

  answers([[[[0, 1], [2, 3]], 0], [[[4, 5]], 2]]) { chunks(counting(3, 2).to(:cpu)) }
  answers([[[[0, 3], [1, 4]], 0], [[[2, 5]], 2]]) { chunks(grid.T) }
  answers([[[1, 2], 0], [[3, 4], 2]]) { chunks(1..4) }
  answers([[[[1.0], [2.5]], 0], [[[3.0]], 2]]) { chunks([[1], [2.5], [3]], dtype: :float64) }
  answers([[[[0, 1, 2], [3, 4, 5]], 0]]) { chunks(grid.to(:cpu).each) }
  answers([[], []]) { [chunks([]), chunks(Belay.zeros(0, 3))] }
  answers(5) { Belay.stream(counting(5), rows: 2) { nil } }
  answers([SpecDevice::NAME]) { Belay.stream([[1]], rows: 1).map { |chunk, _| chunk.device.to_s.sub(/:0/, "") } }
  answers(["cpu"]) { Belay.stream(grid, rows: 9, device: :cpu).map { |chunk, _| chunk.device.to_s } }
  gives([[0, 1, 2], [3, 4, 5]]) { grid.tap { |a| Belay.stream(a, rows: 1) { |chunk, _| chunk.fill!(9) } } }

  refuses(ArgumentError, /rows must be at least 1/) { Belay.stream(grid, rows: 0) }
  refuses(TypeError, /rows/) { Belay.stream(grid, rows: 1.5) }
  refuses(TypeError, /Enumerable/) { Belay.stream(:rows, rows: 1) }
  refuses(Belay::ShapeError, /0-d/) { Belay.stream(grid.sum, rows: 1) }
  refuses(Belay::DeviceError, /tpu/) { Belay.stream(grid, rows: 1, device: :tpu) }
  refuses(Belay::ShapeError, /\[2\] follow rows of shape \[1\]/) { chunks([[1], [2], [3, 4]]) }
  refuses(Belay::DTypeError, /float64 follow rows of int64; pass dtype:/) { chunks([1, 2, 3.5]) }
  answers(%i[float64 float64]) { Belay.stream([0.5, 1], rows: 1).map { |chunk, _| chunk.dtype } }

  it "takes each row as it was when it was yielded" do
    [[0, 0], Belay.zeros(2, dtype: :int64)].each do |buffer|
      source = Enumerator.new { |rows| 3.times { |step| rows << buffer.tap { _1[0] = step } } }
      expect(chunks(source)).to eq([[[[0, 0], [1, 0]], 0], [[[2, 0]], 2]])
    end
  end

  # The signature checker would run through each of the next three sources.
  it "takes an endless source", :unchecked do
    expect(Belay.stream((0..).lazy, rows: 3).first(2).map { |chunk, at| [chunk[0], at] }).to eq([[0, 0], [3, 3]])
  end

  it "queues a chunk's upload before the block runs for the one before", :unchecked do
    events = []
    Belay.stream((0..2).lazy.map { |row| row.tap { events << :"read#{row}" } }, rows: 1) { |_, row| events << row }
    expect(events).to eq([:read0, :read1, 0, :read2, 1, 2])
  end

  it "yields the whole chunks that came before an error of the source's", :unchecked do
    seen = []
    source = Enumerator.new { |rows| rows << 1 << 2 << 3 << 4 << raise(IOError, "cut off") }
    expect { Belay.stream(source, rows: 2) { |chunk, _| seen << chunk.to_a } }.to raise_error(IOError, "cut off")
    expect(seen).to eq([[1, 2], [3, 4]])
  end

  it "stops at an error of the block's" do
    offsets = []
    expect { Belay.stream(1..9, rows: 2) { |_, offset| raise IOError if (offsets << offset).size == 2 } }
      .to raise_error(IOError)
    expect(offsets).to eq([0, 2])
  end
end
