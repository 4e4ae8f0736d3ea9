# frozen_string_literal: true

require "json"
require "yaml"
require_relative "files_helper"

RSpec.describe "storing complex arrays" do
  include FilesHelper

  def sample(dtype) = array([[0.1 + 2i, -3i, 4], [Complex(-0.0, Float::INFINITY), 1e-30i, 5 - 6i]], dtype).T
  def described(array) = [array.dtype, array.shape, array.to_binary]

  %i[complex64 complex128].each do |dtype|
    it "keeps every bit of #{dtype} through Marshal, YAML and a MemoryView" do
      [sample(dtype), sample(dtype)[0, 0..0].reshape([]), sample(dtype)[0...0]].each do |values|
        copies = [Marshal.load(Marshal.dump(values)), Belay.from_memory_view(values),
                  YAML.safe_load(values.to_yaml, permitted_classes: [Belay::NDArray])]
        expect(copies.map { described(_1) }).to all(eq(described(values)))
      end
    end
  end

  answers([1.0 + 2.0i, 3.0 + 0.0i]) { Belay.stream([1 + 2i, 3], rows: 1).flat_map { |chunk, _| chunk.to_a } }
  answers([[0.1, 2.0]]) { YAML.safe_load(array([0.1 + 2i], :complex64).to_yaml.sub(/!\S+/, ""))["values"] }
  answers([1.5 - 2.0i]) { JSON.parse(array([1.5 - 2i]).to_json).map { Complex(_1) } }
  refuses(Belay::DTypeError, /no complex128.*npz/) { saved({ z: sample(:complex128) }, "z.safetensors") }
  refuses(Belay::DTypeError, /no complex dtypes/) { saved({ z: sample(:complex64) }, "z.params") }

  it "exchanges files with NumPy and safetensors", device: :cpu do
    arrays = { "single" => sample(:complex64), "double" => sample(:complex128) }
    saved(arrays, "ours.npz")
    saved(arrays.slice("single"), "ours.safetensors")
    python(<<~PYTHON)
      double = np.array([[0.1 + 2j, complex(0, -3), 4], [complex(-0.0, np.inf), 1e-30j, 5 - 6j]]).T
      arrays = {"single": double.astype("c8", order="C"), "double": double}
      for name, loaded in *np.load("ours.npz").items(), *st.load_file("ours.safetensors").items():
          np.testing.assert_array_equal(loaded, arrays[name], strict=True)
      np.savez("little.npz", **arrays)
      np.savez("big.npz", **{name: each.astype(each.dtype.newbyteorder(">")) for name, each in arrays.items()})
      st.save_file({"single": arrays["single"]}, "theirs.safetensors")
    PYTHON
    %w[ours.npz little.npz big.npz theirs.safetensors].product([false, true]) do |name, mmap|
      Belay.load(path(name), mmap:).each { |key, found| expect(described(found.dup)).to eq(described(arrays[key])) }
    end
  end
end
