# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "exchanging files with NumPy and safetensors", device: :cpu do
  include FilesHelper

  let(:dtypes) { ApiHelper::DTYPES - [:bfloat16] }
  let(:arrays) do
    dtypes.to_h { [_1.to_s, (counting(2, 3, 4) % 7).astype(_1)] }
          .merge("scalar" => array(2.5, :float64), "empty" => Belay.zeros(0, 3, dtype: :float32), "größe/名" => grid.T)
  end

  # The same arrays in Python.
  let(:definition) { <<~PYTHON }
    arrays = {name: (np.arange(24).reshape(2, 3, 4) % 7).astype(name) for name in #{dtypes.to_json}}
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((0, 3), "f4")}
    arrays["größe/名"] = np.arange(6).reshape(2, 3).T.copy()
  PYTHON

  def described(array) = [array.dtype, array.shape, array.to_binary]
  def expected = arrays.transform_values { described(_1) }

  it "writes files that they read" do
    %w[npz safetensors].each { saved(arrays, "all.#{_1}") }
    arrays.each_value.with_index { |array, at| saved(array, "#{at}.npy") }
    saved({}, "none.npz")
    saved({ half: array([1.5, -2], :bfloat16) }, "half.safetensors")
    expect(python(definition + <<~PYTHON)).to eq("BF16 [2] c03f00c0\n")
      import io, zipfile
      singles = {name: np.load(f"{at}.npy") for at, name in enumerate(arrays)}
      for loaded in singles, np.load("all.npz"), st.load_file("all.safetensors"):
          assert set(loaded) == set(arrays)
          for name, array in arrays.items():
              np.testing.assert_array_equal(loaded[name], array, strict=True)
      assert list(np.load("all.npz")) == list(arrays) and not np.load("none.npz").files
      assert zipfile.ZipFile("all.npz").testzip() is None
      [(_, half)] = safetensors.deserialize(open("half.safetensors", "rb").read())
      print(half["dtype"], half["shape"], half["data"].hex())
    PYTHON
  end

  it "reads npy files of each version, order and byte order" do
    python(definition + <<~PYTHON)
      for at, array in enumerate(arrays.values()):
          for version, order, endian in (1, "C", "<"), (2, "F", "<"), (3, "C", ">"), (1, "F", ">"):
              with open(f"{at}-{version}{order}.npy", "wb") as file:
                  np.lib.format.write_array(file, array.astype(array.dtype.newbyteorder(endian), order), (version, 0))
    PYTHON
    expected.each_value.with_index do |wanted, at|
      %w[1C 2F 3C 1F].product([false, true]) do |kind, mmap|
        expect(described(Belay.load(path("#{at}-#{kind}.npy"), mmap:))).to eq(wanted)
      end
    end
  end

  it "reads stored, compressed, streamed and zip64 npz files, and safetensors with metadata" do
    python(definition + <<~PYTHON)
      import io, zipfile
      np.savez("stored.npz", **arrays)
      np.savez_compressed("compressed.npz", **arrays)
      st.save_file(arrays, "a.safetensors", metadata={"format": "np", "note": "é"})

      class Pipe(io.RawIOBase):
          data = b""
          def write(self, data):
              Pipe.data += bytes(data)
              return len(data)
      np.savez_compressed(Pipe(), **arrays)
      open("streamed.npz", "wb").write(Pipe.data)

      zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 1
      np.savez_compressed("zip64.npz", **arrays)
      assert b"PK\\6\\6" in open("zip64.npz", "rb").read()
      np.savez_compressed("zeros.npz", np.zeros(1 << 24, "u1"))
    PYTHON
    %w[stored.npz compressed.npz streamed.npz zip64.npz a.safetensors].product([false, true]) do |name, mmap|
      expect(Belay.load(path(name), mmap:).transform_values { described(_1) }).to eq(expected), name
    end
    expect(Belay.load(path("zeros.npz"), device: :cpu)["arr_0"]).to have_attributes(size: 1 << 24, any?: false)
  end

  it "names what it cannot read" do
    python(<<~PYTHON)
      import pickle, zipfile
      np.save("pickled", np.array([{}, None]))
      np.save("records", np.zeros(2, [("it's", "f4"), ("b", "O")]))
      np.savez("mixed", fine=np.zeros(2), label=np.zeros(2, "V3"))
      pickle.dump([1], open("list.pkl", "wb"))
      pickle.dump(np.ones(3), open("zero.pkl", "wb"), protocol=0)
      pickle.dump({"a": 1}, open("one.pkl", "wb"), protocol=1)
      with zipfile.ZipFile("bzip2.npz", "w", zipfile.ZIP_BZIP2) as archive:
          archive.write("pickled.npy")
    PYTHON
    {
      "pickled.npy" => /pickled Python objects/, "records.npy" => /field "b": it holds pickled/,
      "mixed.npz" => /member "label.npy": it holds raw bytes/,
      "list.pkl" => /a Python pickle/, "zero.pkl" => /a Python pickle/, "one.pkl" => /a Python pickle/,
      "bzip2.npz" => /zip method 12/
    }.each { |name, cause| expect { Belay.load(path(name)) }.to raise_error(Belay::FormatError, cause) }
  end
end
