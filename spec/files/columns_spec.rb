# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "loading records, strings, times and 8-bit floats" do
  include FilesHelper

  def loaded(name, **options) = plain(Belay.load(path(name), **options))

  it "gives NumPy's records as a Hash of columns" do
    python(<<~'PYTHON')
      np.save("simple", np.array([(1, 3.14), (2, 2.72), (3, 1.62)], [("i", "i8"), ("k", "f8")]))
      point = np.dtype([("x", ">i2"), ("y", "f8", (2,))], align=True)
      a = np.zeros((2, 2), np.dtype([("ok", "?"), (("a title", "it's \"é\"\\\n\x80"), ">U2"), ("points", point, (1,))], align=True))
      a["ok"][0, 1], a["a title"], a["points"]["x"].flat = True, [["a", "bc"], ["", "名"]], [1, -2, 3, 4]
      a["points"]["y"].flat = range(8)
      np.save("rows", a)
      np.save("columns", np.asfortranarray(a))
      np.savez("stored", a=a, b=a[:0])
      np.savez_compressed("compressed", a=a, b=a[:0])
      np.save("complex", np.array([1 + 2j, 3 - 1j]))
      np.save("complex_field", np.array([(1 + 2j,), (3 - 1j,)], [("z", ">c8")]))
      np.save("some", np.array((1, 2, 3), [("a", "u1"), ("b", "f8"), ("名", "u1")])[["a", "名"]])
    PYTHON
    name = "it's \"é\"\\\n\u0080"
    points = { "x" => [:int16, [[[1], [-2]], [[3], [4]]]], "y" => [:float64, counting(2, 2, 1, 2).to_a] }
    records = { "ok" => [:bool, [[false, true], [false, false]]], name => [%w[a bc], ["", "名"]], "points" => points }
    none = { "ok" => [:bool, []], name => [], "points" => { "x" => [:int16, []], "y" => [:float64, []] } }
    expect(loaded("simple.npy").to_a).to eq([["i", [:int64, [1, 2, 3]]], ["k", [:float64, [3.14, 2.72, 1.62]]]])
    expect([loaded("rows.npy"), loaded("columns.npy", mmap: true)]).to all(eq(records))
    expect([loaded("stored.npz", mmap: true), loaded("compressed.npz")]).to all(eq("a" => records, "b" => none))
    expect(loaded("complex.npy")).to eq([:complex128, [1 + 2i, 3 - 1i]])
    expect(loaded("complex_field.npy")).to eq("z" => [:complex64, [1 + 2i, 3 - 1i]])
    expect(loaded("some.npy")).to eq("a" => [:uint8, 1], "名" => [:uint8, 3])
  end

  it "takes apart records that are longer than any buffer", device: :cpu do
    count = 400_000
    bytes = npy("[('a', '>u4'), ('b', '|u1')]", "(#{count},)", Array.new(count) { [_1, _1].pack("NC") }.join)
    [load_bytes(bytes), load_bytes(zip(["r.npy", bytes]))["r"]].each do |columns|
      expect(columns).to eq("a" => Belay.arange(count), "b" => Belay.arange(count) % 256)
    end
  end

  it "gives NumPy's strings as Arrays" do
    python(<<~'PYTHON')
      np.savez("labels", x=np.eye(2), names=np.array(["cat", "dog"]))
      np.savez("all", one=np.array("Ā😀"), bytes=np.array([b"a\0b", b"\xff", "é".encode()]), turned=np.array([["a", "b"], ["c", "d"]]).T)
    PYTHON
    expect(loaded("labels.npz", mmap: true)).to eq("x" => [:float64, [[1, 0], [0, 1]]], "names" => %w[cat dog])
    expect(loaded("all.npz")).to eq("one" => "Ā😀", "bytes" => ["a\0b", "\xff".b, "é"], "turned" => [%w[a c], %w[b d]])
  end

  answers(["", ""]) { load_bytes(npy("'<U0'", "(2,)", "")) }

  it "gives times of every unit as NumPy converts them" do
    seconds, nanoseconds = JSON.parse(python(<<~PYTHON))
      from fractions import Fraction
      counts = np.array([-131, -1, 0, 1, 2, 54, 59, 130, 131])
      coarse = {unit: counts.astype(f"M8[{unit}]") for unit in "Y M 7M W D h 15m m s ms us ns".split()}
      coarse |= {"big": counts.astype(">M8[s]"), "span": counts.astype("m8[h]")}
      coarse["now"] = np.array([1704067201, 1704067202], "M8[s]").astype("M8[ns]") + [0, 123456789]
      far = {unit: (counts * 1001).astype(f"M8[{unit}]") for unit in "YM"}
      fine = {unit: counts.astype(f"M8[{unit}]") for unit in ("ps", "fs", "as")}
      np.savez("coarse", **coarse)
      np.savez("all", **coarse, **fine, **{"far " + unit: a for unit, a in far.items()})
      exact = {unit: a.astype(a.dtype.kind + "8[ns]").astype("i8").tolist() for unit, a in coarse.items()}
      seconds = {unit: [float(Fraction(n, 10**9)) for n in ns] for unit, ns in exact.items()}
      seconds |= {unit: (counts / 10.0**digits).tolist() for unit, digits in zip(fine, (12, 15, 18))}
      seconds |= {"far " + unit: a.astype("M8[s]").astype("i8").tolist() for unit, a in far.items()}
      print(json.dumps([seconds, exact]))
    PYTHON
    expect(loaded("all.npz", mmap: true)).to eq(seconds.transform_values { [:float64, _1] })
    expect(loaded("coarse.npz", dtypes: :int64)).to eq(nanoseconds.transform_values { [:int64, _1] })
    expect(loaded("coarse.npz", dtypes: { now: :int64 })).to include("now" => include(:int64), "s" => include(:float64))
  end

  describe "times" do
    def time(unit, count, **options) = load_bytes(npy("'<M8#{unit}'", "(1,)", [count].pack("q<")), **options)
    def event(dtypes) = load_bytes(npy("[('t', '<M8[s]'), ('n', '|u1')]", "(1,)", [3, 4].pack("q<C")), dtypes:)

    gives([ApiHelper::NAN], :float64) { time("[ns]", -(2**63)) }
    gives([ApiHelper::NAN], :float64) { time("", -(2**63)) }
    gives([3_000_000_000], :int64) { event("t" => :int64)["t"] }
    gives([4], :uint8) { event(:int64)["n"] }
    refuses(Belay::FormatError, /a time is missing/) { time("[ns]", -(2**63), dtypes: :int64) }
    refuses(Belay::FormatError, /not a whole number of nanoseconds in int64/) { time("[Y]", 300, dtypes: :int64) }
    refuses(Belay::FormatError, /not a whole number of nanoseconds/) { time("[ps]", 1001, dtypes: :int64) }
    refuses(ArgumentError, /dtypes names "n", which is not a column of times/) { event("n" => :int64) }
    refuses(ArgumentError, /dtype of times/) { event(:float32) }
  end

  describe "8-bit floats" do
    def widened(code, bytes)
      load_bytes(safetensors({ w: tensor(code, [bytes.size], [0, bytes.size]) }, bytes), mmap: true)["w"]
    end

    # The values of the bytes from 0 up, which rise by a step that doubles after each full set of fractions.
    def ladder(least, fractions, count)
      steps = Array.new(count - 1) { least * (2**[(_1 / fractions) - 1, 0].max) }
      steps.each_with_object([0.0]) { |step, values| values << (values.last + step) }
    end

    { "F8_E4M3" => [2**-9, 8, 448, ["NaN"]], "F8_E5M2" => [2**-16, 4, 57_344, [Float::INFINITY, *["NaN"] * 3]],
      "F8_E4M3FNUZ" => [2**-10, 8, 240, []], "F8_E5M2FNUZ" => [2**-17, 4, 57_344, []] }
      .each do |code, (least, fractions, greatest, special)|
      it "gives each #{code} exactly" do
        positive = ladder(least, fractions, 128 - special.size) + special
        negative = positive.map { _1 == "NaN" ? _1 : -_1 }
        negative[0] = "NaN" if special.empty?
        expect(positive[-1 - special.size]).to eq(greatest)
        expect(plain(widened(code, [*0..255].pack("C*"))).inspect).to eq([:bfloat16, positive + negative].inspect)
      end
    end

    it "gives each F8_E8M0 exactly" do
      expect(plain(widened("F8_E8M0", [*0..255].pack("C*")))).to eq([:bfloat16, [*(-127..127).map { 2.0**_1 }, "NaN"]])
    end

    it "widens an array that is read in several pieces", device: :cpu do
      wide = widened("F8_E4M3", "\x30\xb8\x7e".b * 1_500_001)
      expect(wide.to_binary == array([0.5, -1, 448], :bfloat16).to_binary * 1_500_001).to be(true)
    end
  end
end
