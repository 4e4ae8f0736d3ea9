# frozen_string_literal: true

require "pathname"
require_relative "files_helper"

RSpec.describe "saving and loading" do
  include FilesHelper

  FilesHelper::FORMATS.each do |format|
    describe ".#{format}" do
      define_method(:reloaded) { |array, **options| only(Belay.load(saved(array, "a.#{format}"), **options)) }

      it "keeps the bits of every dtype" do
        bytes = Random.new(1).bytes(48)
        (ApiHelper::DTYPES - (format.start_with?("np") ? [:bfloat16] : [])).each do |dtype|
          original = Belay.from_binary(bytes[0, 6 * Belay.zeros(1, dtype:).nbytes], [2, 3], dtype:)
          expect(reloaded(original)).to have_attributes(dtype:, shape: [2, 3], to_binary: original.to_binary)
        end
      end

      it "keeps views, 0-d and empty arrays, and 32 axes" do
        views = [grid.T, grid[1], grid.flip, grid[0].broadcast_to([2, 3]), grid[1, 2, :rest], grid[0...0],
                 Belay.zeros(3, 0, 2), counting(*[1] * 31, 2), counting(100)[10..]]
        views.product([false, true]) do |view, mmap|
          expect(reloaded(view, mmap:)).to hold(contents(view), view.dtype, view.shape)
        end
      end

      it "goes by content, whatever the extension and its case" do
        File.rename(saved(grid, "A.#{format.upcase}"), renamed = path(format == "npy" ? "é.npz" : "é.npy"))
        expect(only(Belay.load(Pathname(renamed)))).to hold([[0, 1, 2], [3, 4, 5]], :int64)
      end

      it "reads an array of many pieces", device: :cpu do
        long = Belay.arange(2_500_001, dtype: :int32)
        expect(reloaded(long)).to eq(long)
      end

      next if format == "npy"

      it "maps some arrays of a file and reads the others, be they small or large", device: :cpu do
        [3, 100_001].each do |size|
          arrays = { "odd" => Belay.ones(size, dtype: :int8), "none" => counting(0), "long" => counting(size) }
          expect(Belay.load(saved(arrays, "a.#{format}"), mmap: true)).to eq(arrays)
        end
      end

      it "keeps a Hash's order, and gives its keys as UTF-8 Strings" do
        names = ["z", :größe, "é".encode("ISO-8859-1"), "a/\"b\\", "", "x.npy", "ü".b, "w".encode("UTF-16LE")]
        arrays = names.each_with_index.to_h { |name, at| [name, array([at], at.even? ? :int8 : :float64)] }
        loaded = Belay.load(Belay.save(Pathname(path("a.#{format}")), arrays))
        expect(loaded.keys).to eq(["z", "größe", "é", "a/\"b\\", "", "x.npy", "ü", "w"])
        expect(loaded.values).to eq(arrays.values)
      end
    end
  end

  answers(["arr_0"]) { Belay.load(saved(grid, "a.npz")).keys }
  answers(["arr_0"]) { Belay.load(saved(grid, "a.safetensors")).keys }
  answers([[[0, 1, 2], [3, 4, 5]]]) { Belay.load(saved(grid, "a.params")).map(&:to_a) }
  answers([[0], [0, 1]]) { Belay.load(saved([counting(1), counting(2)], "a.params")).map(&:to_a) }
  answers([{}, {}, []]) { %w[npz safetensors params].map { Belay.load(saved({}, "a.#{_1}")) } }
  answers(%w[w b]) { Belay.load(Belay.save(path("a.npz"), w: grid, b: grid)).keys }
  answers(SpecDevice::NAME[0, 3]) { Belay.load(saved(grid)).device.to_s[0, 3] }
  answers("cpu") { Belay.load(saved(grid), device: :cpu).device.to_s }
  gives([[9, 1, 2], [3, 4, 5]]) { Belay.load(saved(grid)).tap { _1[0, 0] = 9 } }

  refuses(ArgumentError, /a\.csv: its name must end in \.safetensors/) { saved(grid, "a.csv") }
  refuses(ArgumentError, /holds one array/) { saved({ a: grid }) }
  refuses(ArgumentError, /only a \.params file/) { saved([grid], "a.npz") }
  refuses(ArgumentError, /two arrays are named "a"/) { saved({ a: grid, "a" => grid }, "a.npz") }
  refuses(ArgumentError, /reserved/) { saved({ __metadata__: grid }, "a.safetensors") }
  refuses(ArgumentError, /NUL/) { saved({ "a\0b" => grid }, "a.npz") }
  refuses(ArgumentError, /longer than 65535/) { saved({ "a" * 70_000 => grid }, "a.params") }
  refuses(ArgumentError, /valid text/) { saved({ "\xff" => grid }, "a.npz") }
  refuses(ArgumentError, /null byte/) { Belay.save("a\0.npy", grid) }
  refuses(Belay::DTypeError, /NumPy has no bfloat16/) { saved(grid.astype(:bfloat16)) }
  refuses(TypeError, /at "b", not nil/) { saved({ a: grid, b: nil }, "a.npz") }
  refuses(TypeError, /at 0, not 1/) { saved([1, 2], "a.params") }
  refuses(ArgumentError, /would be skipped/) { saved({ "__MACOSX/a" => grid }, "a.npz") }
  refuses(TypeError, /name must be a String or a Symbol, not 1/) { saved({ 1 => grid }, "a.npz") }
  refuses(TypeError, /not 5/) { saved(5) }
  refuses(TypeError) { Belay.save(grid, path("a.npy")) }
  refuses(TypeError) { Belay.load(nil) }
  refuses(TypeError, /mmap must be true or false/) { Belay.load(saved(grid), mmap: "r") }
  refuses(ArgumentError, /valid keywords are :device, :mmap/) { Belay.load(saved(grid), mmap_mode: "r") }
  refuses(Belay::DeviceError) { Belay.load(saved(grid), device: :tpu) }
  refuses(Errno::ENOENT, /cannot load .*missing\.npy/) { Belay.load(path("missing.npy")) }
  refuses(Errno::ENOENT) { Belay.load("") }
  refuses(Errno::EISDIR) { Belay.load(dir) }

  it "refuses a file that does not fit in memory_limit, before allocating" do
    file = saved(%w[a b].to_h { [_1, Belay.zeros(1 << 20, device: :cpu, dtype: :float32)] }, "a.npz")
    Belay.configure { _1.memory_limit = 6 << 20 }
    expect { Belay.load(file) }.to raise_error(Belay::OutOfMemoryError, /its arrays need 8388608 bytes/)
  end

  it "works under GC.stress" do
    expect(output_here(<<~RUBY)).to eq(['{"é":[0,1],"b":[0,1,2]}', "[0,1]"])
      require "json"
      GC.stress = 1 # Minor collections only, which are far quicker.
      future = Belay.save_async("a.npz", "é" => Belay.arange(2), b: Belay.arange(3))
      puts Belay.load(future.value).to_json
      puts Belay.from_memory_view(Marshal.load(Marshal.dump(Belay.arange(2)))).to_json
    RUBY
  end

  it "passes 4 GiB in an npz file", :large, device: :cpu do
    zeros = Belay.load(File.open(path("zeros.npy"), "wb") do |file|
      file.write(npy("'|u1'", "(#{(2**32) + 8},)", ""))
      file.pwrite("\7", file.tap(&:flush).size + (2**32) + 7)
      file.path
    end, mmap: true)
    loaded = Belay.load(saved({ zeros:, after: grid }, "a.npz"), mmap: true)
    expect([loaded["zeros"].size, loaded["zeros"][-1], loaded["after"]]).to eq([(2**32) + 8, 7, grid])
    expect(python("print(np.load('a.npz')['after'].sum())")).to eq("15\n")
  end
end
