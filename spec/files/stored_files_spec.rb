# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "stored files" do
  include FilesHelper

  def values(name) = Belay.load(fixture(name)).transform_values { [_1.dtype, _1.to_a] }

  %w[belay.safetensors belay.npz belay.params numpy_stored.npz numpy_compressed.npz python_metadata.safetensors
     python_shards.index]
    .each do |name|
    it "loads #{name}" do
      expect(values(name))
        .to eq("grid" => [:float32, [[0, 1, 2], [3, 4, 5]]], "mask" => [:bool, [[false] * 3, [true] * 3]])
    end
  end

  gives([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]], :float32) { Belay.load(fixture("belay.npy")) }
  gives([[0, 1, 2], [3, 4, 5]], :int16) { Belay.load(fixture("numpy_fortran_big_endian.npy")) }

  gives([0.5, 448.0], :bfloat16) { Belay.load(fixture("python_float8.safetensors"))["w"] }
  gives([-2_678_400.0, 1_709_251_200.0], :float64) { Belay.load(fixture("numpy_months.npy")) }

  it "loads records" do
    at = { "time" => [:float64, [1_704_067_201.5, "NaN"]], "xy" => [:float32, [[1, 2], [3, 4]]] }
    records = { "id" => [:int16, [1, 2]], "name" => %w[é ab], "at" => at }
    expect(plain(Belay.load(fixture("numpy_records.npy")))).to eq(records)
    expect(plain(Belay.load(fixture("numpy_records.npz")))).to eq("records" => records, "tags" => %w[x yz])
  end

  it "loads version 1 of the Marshal payload, in every dtype" do
    loaded = Marshal.load(File.binread(fixture("belay_v1.marshal"))) # rubocop:disable Security/MarshalLoad
    expect(loaded.keys).to eq(ApiHelper::DTYPES)
    loaded.each { |dtype, array| expect(array).to hold(grid.astype(dtype).to_a, dtype) }
  end

  describe "of MXNet" do
    answers([]) { Belay.load(fixture("mxnet_none.params")) }
    gives(2.5, :float32, shape: []) { Belay.load(fixture("mxnet_v3.params")).first }
    gives([[], []], :float32, shape: [2, 0]) { Belay.load(fixture("mxnet_v3.params")).last }

    it "loads names" do
      expect(values("mxnet_named.params"))
        .to eq("arg:weight" => [:float32, [[1.5, -2], [3, 4]]], "größe" => [:int32, [7]])
    end

    it "loads each of its dtypes" do
      expect(Belay.load(fixture("mxnet_dtypes.params")).map { [_1.dtype, _1.to_a] })
        .to eq(%i[float32 float64 float16 uint8 int32 int8 int64].product([[4, 5, 6]]))
    end

    # "rows" was saved while it was being computed, so its header claims no stored row.
    it "loads sparse arrays as dense" do
      expect(values("mxnet_sparse.params").transform_values(&:last)).to eq(
        "csr" => [[0, 2, 0], [0, 0, 0], [3, 0, 4]], "rows" => [[0, 0], [5, 6], [0, 0], [7, 8]],
        "zero_csr" => [[0, 0, 0]] * 2, "zero_rows" => [[0, 0]] * 3
      )
    end

    it "writes the same bytes as MXNet" do
      %w[named dtypes none v3].map { fixture("mxnet_#{_1}.params") }.each do |original|
        expect(File.binread(saved(Belay.load(original), "a.params"))).to eq(File.binread(original))
      end
    end

    gives([7, 8], :int32) { load_bytes(params([0xF993FAC8, 1, 2, 2, 3, 4, 7, 8].pack("VVq<V5"))).first }
    gives([[7, 8]], :int32) { load_bytes(params([2, 1, 2, 1, 0, 4, 7, 8].pack("V*"))).first }

    it "gives an empty array for a record that holds none" do
      records = [[0], [0xF993FAC8, 0], [0xF993FAC9, 0, 0], [0xF993FACA, 0, -1]].map { _1.pack("V*") }
      expect(load_bytes(params(*records))).to match([hold([], :float32, [0])] * 4)
    end
  end

  describe "as other writers leave them" do
    let(:bytes) { npy("'|u1'", "(2,)", "\1\2") }

    gives([[1, 2]], :uint8) { load_bytes(npy_with("{u'shape':(1L,2L),\"descr\":u'u1','fortran_order':False}", "\1\2")) }
    gives([1, 2], :uint8) { load_bytes(bytes + npy("'|u1'", "()", "\3")) }
    gives(2) { load_bytes(npy("'|b1'", "(3,)", "\0\2\xff")).sum }
    gives(2) { load_bytes(npy("'|b1'", "(3,)", "\0\2\xff"), mmap: true).astype(:uint8).astype(:int64).sum }
    answers(["é"]) { load_bytes(zip(["\x82.npy", bytes])).keys }
    answers(["d/a", "b"]) { load_bytes(zip(["d/", ""], ["d/a.npy", bytes], ["__MACOSX/._a", "x"], ["b", bytes])).keys }
    answers(["a"]) { load_bytes("#{zip(["a.npy", bytes])[0...-2]}\2\0hi").keys }

    it "loads bfloat16 and unaligned data from safetensors" do
      header = { a: tensor("U8", [1], [0, 1]), b: tensor("BF16", [2], [1, 5]), c: tensor("F64", [], [5, 13]) }
      [false, true].product([*0..7]) do |mmap, padding|
        file = safetensors(JSON.generate(header) + (" " * padding), [7, 0x3fc0, 0xc000, 0.1].pack("Cv2E"))
        expect(load_bytes(file, mmap:).values).to match([hold([7]), hold([1.5, -2.0], :bfloat16), hold(0.1)])
      end
    end

    it "is not misled by a safetensors length that looks like another signature" do
      [0x112, 0x8b1f, 0x280, 0x804].each do |length|
        expect(load_bytes(safetensors(JSON.generate(a: tensor("U8", [], [0, 1])).ljust(length), "\5"))["a"]).to hold(5)
      end
    end
  end
end
