# frozen_string_literal: true

require "stringio"
require_relative "files_helper"

RSpec.describe "checkpoints" do
  include FilesHelper

  describe "with metadata" do
    let(:metadata) { { "format" => "pt", "größe" => "a \"b\"\n\0" } }
    let(:file) { path("a.safetensors") }

    it "goes both ways with the safetensors package" do
      Belay.save(file, { w: grid }, metadata:)
      expect(JSON.parse(python(<<~PYTHON))).to eq([metadata, grid.to_a])
        with safetensors.safe_open("a.safetensors", "np") as file:
            print(json.dumps([file.metadata(), file.get_tensor("w").tolist()]))
            st.save_file({"w": np.ones(1)}, "b.safetensors", metadata=file.metadata())
      PYTHON
      expect(Belay.metadata(path("b.safetensors"))).to eq(metadata)
    end

    it "is saved as of the call, and read after earlier saves" do
      Latch.hold do |latched|
        Belay.save_async(file, latched, metadata: given = { step: +"1", mode: :train })
        given[:step] << "0"
      end
      expect(Belay.metadata(file)).to eq("step" => "1", "mode" => "train")
    end

    it "does not keep the arrays from loading if it is unsound" do
      file = file_of(safetensors({ __metadata__: { step: 1 } }))
      expect(Belay.load(file)).to eq({})
      expect { Belay.metadata(file) }.to raise_error(Belay::FormatError, /metadata "step" is not a string/)
    end

    answers([{}] * 4) { FilesHelper::FORMATS.map { Belay.metadata(fixture("belay.#{_1}")) } }
    answers({ "a" => "b" }) { Belay.metadata(StringIO.new(safetensors({ __metadata__: { a: "b" } }))) }
    answers(["metadata"]) { Belay.load(Belay.save(file, metadata: grid)).keys }
    refuses(TypeError, /in braces/) { Belay.save(file, w: grid, metadata:) }
    refuses(ArgumentError, /only a .safetensors file holds metadata/) { Belay.save(path("a.npz"), grid, metadata:) }
    refuses(TypeError, /metadata "step" must be a String/) { Belay.save(file, grid, metadata: { step: 1 }) }
    refuses(ArgumentError, /key "a" twice/) { Belay.save(file, grid, metadata: { a: "1", "a" => "2" }) }
    refuses(ArgumentError, /valid text/) { Belay.save(file, grid, metadata: { a: "\xff" }) }
  end

  describe "in shards" do
    let(:places) { { a: "one.safetensors", b: "two.safetensors" } }
    let(:arrays) { { "a" => grid, "b" => grid * 2 } }

    def index(weight_map = places, name = "model.safetensors.index.json")
      file_of(JSON.pretty_generate({ metadata: { total_size: 96 }, weight_map: }), name)
    end

    before do
      Dir.mkdir(path("inner"))
      arrays.zip(places.values) { |pair, name| Belay.save(path(name), [pair].to_h, metadata: { format: "pt" }) }
    end

    answers(true) { Belay.load(index) == arrays }
    answers(true) { Belay.load(file_of("\uFEFF#{File.read(index)}")) == arrays }
    answers(true) { Dir.chdir(dir) { Belay.load(File.basename(index)) } == arrays }
    answers({ "format" => "pt" }) { Belay.metadata(index) }

    it "maps them onto the device that is asked for" do
      mapped = Belay.load(index, mmap: true, device: :cpu)
      expect(mapped.values).to all(have_attributes(frozen?: true, device: Belay.ones(1, device: :cpu).device))
      expect(mapped.transform_values(&:to_a)).to eq(arrays.transform_values(&:to_a))
      expect(File.read("/proc/self/maps")).to include(*places.values.map { path(_1) }) if File.exist?("/proc/self/maps")
    end

    it "takes each array from where the index says, keeps those that it leaves out, and waits for saves" do
      Belay.save_async(path("two.safetensors"), a: grid * 0, b: grid * 2, c: grid * 3)
      expect(Belay.load(index)).to eq(**arrays, "c" => grid * 3)
    end

    it "follows the links of a Hugging Face cache" do
      FileUtils.mkdir_p([path("blobs"), snapshot = path("snapshots/main")])
      [File.basename(index), *places.values].each_with_index do |name, at|
        File.rename(path(name), path("blobs/#{at}"))
        File.symlink("../../blobs/#{at}", File.join(snapshot, name))
      end
      expect(Belay.load(File.join(snapshot, "model.safetensors.index.json"), mmap: true)).to eq(arrays)
    end

    it "reads nothing outside the index's folder" do
      File.symlink("../one.safetensors", path("inner/link"))
      File.symlink("..", path("inner/up"))
      ["../one.safetensors", path("one.safetensors"), "link", "up/one.safetensors"].each do |shard|
        expect { Belay.load(index({ a: shard }, "inner/index.json")) }
          .to raise_error(Belay::FormatError, /shard "#{shard}".* (not inside its|outside the index's) folder/)
      end
    end

    it "counts all shards against memory_limit before it reads any", device: :cpu do
      places.each { |name, shard| saved({ name => Belay.zeros(1 << 20, dtype: :uint8) }, shard) }
      Belay.configure { _1.memory_limit = 3 << 19 }
      expect { Belay.load(index) }.to raise_error(Belay::OutOfMemoryError, /need 2097152 bytes/)
    end

    it "names a shard that is damaged" do
      File.truncate(path("two.safetensors"), File.size(path("two.safetensors")) - 1)
      expect { Belay.load(index) }.to raise_error(Belay::FormatError, /shard "two.safetensors": array "b": it is trunc/)
    end

    refuses(Errno::ENOENT, /shard "three.safetensors"/) { Belay.load(index({ c: "three.safetensors" })) }
    refuses(Belay::FormatError, /has no array "b", though/) { Belay.load(index({ b: "one.safetensors" })) }
    refuses(Belay::FormatError, /shard "i": it is the index of a sharded/) { Belay.load(index({ a: "i" }, "i")) }
    refuses(Belay::FormatError, /its own path/) { Belay.load(StringIO.new(File.read(index))) }
    refuses(Belay::FormatError, /more than 4096 shards/) { Belay.load(index((0..4096).to_h { [_1, _1.to_s] })) }
    refuses(Belay::FormatError, /shard of "a" is not a string/) { Belay.load(index({ a: 1 })) }
    refuses(Belay::FormatError, /JSON header is damaged/) { load_bytes(File.read(index).chop) }

    it "refuses an index that is too long before it reads it" do
      File.truncate(file = index({ "a" * 256 => "one.safetensors" }), 1 << 27)
      expect { Belay.load(file) }.to raise_error(Belay::FormatError, /limit is 100000000/)
    end
  end
end
