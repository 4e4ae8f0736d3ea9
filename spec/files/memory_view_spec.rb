# frozen_string_literal: true

require "fiddle"
require_relative "files_helper"

RSpec.describe "MemoryView", default_float: :float32 do
  include FilesHelper

  def view_of(array, &) = Fiddle::MemoryView.export(array, &)

  # The fields of what a C extension gets for these flags, or nil.
  def requested(array, flags)
    call = lambda do |name, *arguments|
      types = [Fiddle::TYPE_VOIDP] * arguments.size
      Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], types, Fiddle::TYPE_CHAR, need_gvl: true).call(*arguments)
    end
    view = Fiddle::Pointer.malloc(256, Fiddle::RUBY_FREE)
    return if call.call("rb_memory_view_get", Fiddle.dlwrap(array), view, flags).zero?

    _, data, size, *, ndim, _, strides = view[0, 88].unpack("Q*")
    fields = { data:, bytes: Fiddle::Pointer.new(data)[0, size], strides: Fiddle::Pointer.new(strides)[0, 8 * ndim] }
    call.call("rb_memory_view_release", view)
    fields
  end

  it "describes every dtype that pack has a letter for", device: :cpu do
    letters = { bool: "C", int8: "c", int16: "s", int32: "l", int64: "q", uint8: "C", uint16: "S", uint32: "L",
                uint64: "Q", float32: "f", float64: "d" }
    letters.each do |dtype, format|
      size = [0].pack(format).size
      view_of(counting(3, 2).T.astype(dtype).T) do |view|
        expect(view).to have_attributes(format:, item_size: size, byte_size: 6 * size, ndim: 2, shape: [3, 2],
                                        strides: [2 * size, size], readonly?: true)
        expect(view[2, 1]).to eq(dtype == :bool ? 1 : 5)
      end
    end
  end

  answers([4, 1, 5, 2]) { view_of(grid.T[1..].flip(axis: 1)) { _1.to_s.unpack("q*") } }
  answers([0, 8]) { view_of(grid.sum) { [_1.ndim, _1.byte_size] } }
  answers([[0, 3], 0]) { view_of(grid[0...0]) { [_1.shape, _1.byte_size] } }
  answers([[0, 3, 1, 4, 2, 5], [8, 16]]) { requested(grid, 0x2c).values_at(:bytes, :strides).map { _1.unpack("q*") } }
  answers(nil) { requested(grid, 1) }
  refuses(ArgumentError) { view_of(grid.astype(:float16)) { nil } }
  refuses(ZeroDivisionError) { view_of(failing(20)) { nil } }

  it "is a snapshot, whatever is written and collected meanwhile" do
    [4, 4000].product([->(a) { a[1] = -1 }, ->(a) { a.add!(1) }, ->(a) { a[0..1].fill!(7) }]) do |size, write|
      source = counting(size)
      view_of(source) do |first|
        write.call(source)
        view_of(source) do |second|
          after = source.to_binary
          source.fill!(0).wait
          GC.start(full_mark: false)
          Belay.full([size], 3).wait
          expect([first.to_s, second.to_s, source.any?]).to eq([counting(size).to_binary, after, false])
          expect(after).to eq(counting(size).tap(&write).to_binary)
        end
      end
    end
  end

  context "on the CPU", device: :cpu do
    it "waits for the writes before it" do
      matrix = Belay.zeros(20, 20).tap { Load.fill(_1, 3, Latch.timed) }
      expect(view_of(matrix) { _1[19, 19] }).to be_within(0.01).of(3)
    end

    it "copies only if the array is written meanwhile" do
      source = Belay.ones(1 << 18)
      address = requested(source, 0)[:data]
      source[0] = 2
      view_of(source) do
        expect([requested(source, 0)[:data], requested(source[4..], 0)[:data]]).to eq([address, address + 16])
        source[0] = 3
        expect(requested(source, 0)[:data]).not_to eq(address)
      end
    end

    it "keeps the failed elements of an array that moves" do
      source = counting(100).tap { _1[0..1] = failing(2) }
      view_of(source[2..]) { source[99] = -1 }
      expect(source[98..]).to hold([98, -1])
      expect { source[0] }.to raise_error(ZeroDivisionError)
    end

    it "frees the old memory on release, and may be left to the collector or to exit" do
      expect(output_of(<<~RUBY)).to eq(%w[2 1])
        require "fiddle"
        megabytes = -> { Belay.wait_all || p(Belay.stats[:live_bytes] >> 20) }
        array = Belay.ones(1 << 18)
        Fiddle::MemoryView.export(array) { (array[0] = 2) && megabytes.call }
        megabytes.call
        100.times { Fiddle::MemoryView.new(array.add!(1)) }
        GC.start
        $kept = Fiddle::MemoryView.new(array)
      RUBY
    end

    it "copies a small slice, so that a write to the rest need not move the whole array" do
      expect(run_ruby(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => (12 << 20).to_s }).stdout).to eq("2.0\n")
        require "fiddle"
        array = Belay.ones(2 << 20).wait
        Fiddle::MemoryView.export(array[0...4]) { (array[-1] = 2) && p(array[-1]) }
      RUBY
    end
  end

  describe "Belay.from_memory_view" do
    it "copies another library's bytes" do
      pointer = Fiddle::Pointer.malloc(3, Fiddle::RUBY_FREE).tap { _1[0, 3] = "\1\2\3" }
      copy = Belay.from_memory_view(pointer)
      pointer[0] = 9
      expect(copy).to hold([1, 2, 3], :uint8)
    end

    it "copies arrays of every dtype and shape" do
      (ApiHelper::DTYPES.map { grid.astype(_1).T } + [grid.sum, grid[0...0], counting(2, 3, 4).freeze]).each do |source|
        expect(Belay.from_memory_view(source)).to hold(contents(source), source.dtype, source.shape)
      end
    end

    gives([[0, 1, 2], [3, 4, 5]]) { grid.tap { Belay.from_memory_view(_1).fill!(0) } }
    answers("cpu") { Belay.from_memory_view(grid, device: :cpu).device.to_s }
    refuses(TypeError, /"abc" does not export a MemoryView/) { Belay.from_memory_view("abc") }
    refuses(TypeError, /nil does not export/) { Belay.from_memory_view(nil) }
    refuses(TypeError, /does not export/) { Belay.from_memory_view(BasicObject.new) }
  end
end
