# frozen_string_literal: true

# arrow_spec.rb runs these in a process of their own, since Python cannot be unloaded.
require "rspec/autorun"
require_relative "python"

Python.start

RSpec.describe "pyarrow" do
  def py(code) = Python.run(code)

  def imported(code, **options)
    address = py("#{code.sub(/.*\n?\z/) { "capsule = (#{_1}).__arrow_c_stream__()" }}\naddress_of(capsule)")
    Belay.from_arrow(Struct.new(:arrow_c_stream).new(address), **options)
  end

  # The text of a dtype and values, in which NaN equals itself.
  def shown(column)
    return column.transform_values { shown(_1) } if column.is_a?(Hash)

    column.is_a?(Belay::NDArray) ? "#{column.dtype} #{column.to_a}" : column
  end

  def read(...) = shown(imported(...))
  def give(array, code) = py("a = consume(#{(@stream = array.arrow_c_stream).to_i})\n#{code}")

  def live_bytes
    Belay.wait_all
    2.times { GC.start }
    Belay.stats.fetch(:live_bytes)
  end

  types = %w[bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64]

  describe "as the consumer" do
    types.each do |type|
      it "reads a vector of #{type}" do
        vector = (Belay.arange(21) % 3).astype(type.to_sym)[1..]
        expect(give(vector, "a.validate(full=True)\na.type == pa.type_for_alias('#{type}'), a.to_pylist()"))
          .to eq([true, vector.to_a])
      end
    end

    it "reads further axes as lists of fixed size" do
      [[2, 3], [0, 3], [2, 0], [2, 3, 4]].each do |shape|
        array = Belay.arange(shape.inject(:*)).reshape(shape.reverse).T
        type = shape.drop(1).reverse.inject("int64") { |inner, size| "fixed_size_list<item: #{inner}>[#{size}]" }
        expect(give(array, "a.validate(full=True)\na.type, a.to_pylist()")).to eq([type, array.to_a])
      end
    end

    it "keeps the values, with no copy, until another thread lets go of the last part" do
      before = live_bytes
      Thread.new do
        matrix = Belay.ones(1000, 1000, dtype: :float64)
        stream = matrix.arrow_c_stream
        expect(live_bytes - before).to be_between(8e6, 9e6)
        Thread.main[:stream] = stream
        nil
      end.join
      py("kept = [consume(#{Thread.main[:stream].to_i}).chunk(0).values]\nNone")
      Thread.main[:stream] = nil
      expect(live_bytes - before).to be_between(8e6, 9e6)
      expect(py("kept[0].unique().to_pylist()")).to eq([1])
      py("thread = threading.Thread(target=kept.clear)\nthread.start()\nthread.join()")
      expect(live_bytes - before).to be < 1e6
    end

    it "frees the values when it gives up after the schema" do
      before = live_bytes
      stream = Thread.new { Belay.ones(1 << 20).arrow_c_stream }.value
      expect { py("pa.RecordBatchReader._import_from_c(#{stream.to_i})") }.to raise_error(/non-struct type/)
      expect(live_bytes - before).to be < 1e6
      expect { Belay.from_arrow(stream) }.to raise_error(ArgumentError, /already been read or released/)
    end
  end

  describe "as the producer" do
    types.each do |type|
      it "gives #{type} in slices and batches, and with nulls" do
        values = Belay.array([1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 1]).astype(type.to_sym)
        py("a = pa.array(#{values.astype(:int8).to_a} + [None], 'int8').cast('#{type}')\nNone")
        expect(read("pa.chunked_array([a[:3], a[3:3], a[3:9], a[9:11]])")).to eq(shown(values))
        expect(read("pa.chunked_array([a[2:4], a[10:]])")).to eq("#{type[/float.*/] || "float64"} [0.0, 1.0, 1.0, NaN]")
      end
    end

    %w[string large_string string_view binary large_binary binary_view].each do |type|
      it "gives #{type}" do
        strings = ["é", nil, "", "twelve bytes", "more than twelve bytes"]
        expect(read(<<~PYTHON)).to eq(strings + strings.last(2))
          a = pa.array(["not in the slice at all", "é", None, "", "twelve bytes", "more than twelve bytes"], pa.#{type}())
          pa.chunked_array([a[1:], pa.concat_arrays([a[:1], a[4:]])[1:]])
        PYTHON
      end
    end

    {
      "column([None, None])" => "float64 [NaN, NaN]",
      "pa.chunked_array([], 'int16')" => "int16 []",
      "column([2**64 - 1], 'uint64')" => "uint64 [18446744073709551615]",
      "column([-2**53, None])" => "float64 [-9.007199254740992e+15, NaN]",
      "column([-3, None], 'int8')" => "float64 [-3.0, NaN]",
      "column([b'ab', None, bytes([255, 0])], pa.binary(2))" => ["ab", nil, "\xff\0".b],
      "pa.chunked_array([pa.array(a).dictionary_encode()[1:] for a in (['a', 'b', None], ['c', 'c'])])" =>
        ["b", nil, "c"],
      "pa.chunked_array([pa.DictionaryArray.from_arrays(pa.array([1, 0], 'uint8'), pa.array([0, 7, None])[1:])])" =>
        "float64 [NaN, 7.0]",
      "column([1704067201500, None], pa.timestamp('ms', 'Asia/Tokyo'))" => "float64 [1704067201.5, NaN]",
      "column([datetime.date(1969, 12, 31), None])" => "float64 [-86400.0, NaN]",
      "column([datetime.date(2024, 1, 1)], pa.date64())" => "float64 [1704067200.0]",
      "column([datetime.time(1)], pa.time32('s'))" => "float64 [3600.0]",
      "column([datetime.time(1)])" => "float64 [3600.0]",
      "column([datetime.timedelta(milliseconds=-250)])" => "float64 [-0.25]",
      "column([decimal.Decimal('-0.3'), None, decimal.Decimal('1e-30')])" => "float64 [-0.3, NaN, 1.0e-30]",
      "column([decimal.Decimal('19.99')], pa.decimal32(5, 2))" => "float64 [19.99]",
      "column([2**62 + 1], pa.decimal128(38, 0))" => "int64 [4611686018427387905]",
      "column([[9], [1, 2], [3, 4]])[1:]" => "int64 [[1, 2], [3, 4]]",
      "column([None, [1, None]], pa.large_list(pa.float32()))" => "float32 [[NaN, NaN], [1.0, NaN]]",
      "column([[9, 9], [1, 2], None], pa.list_(pa.int8(), 2))[1:]" => "float64 [[1.0, 2.0], [NaN, NaN]]",
      "column([[[1], [2]], [[3], [4]]])" => "int64 [[[1], [2]], [[3], [4]]]",
      "column([['a', 'b'], None])" => [%w[a b], [nil, nil]],
      "column([{'x': 0, 's': ''}, {'x': 1, 's': 'a'}, None])[1:]" => { "x" => "float64 [1.0, NaN]", "s" => ["a", nil] },
      "pa.concat_tables([pa.table({'名': [n], 'b': [{'c': [{'d': n}]}]}) for n in (1, 2)])" =>
        { "名" => "int64 [1, 2]", "b" => { "c" => { "d" => "int64 [[1], [2]]" } } },
      "pa.table({})" => {}
    }.each { |code, expected| it("gives #{code}") { expect(read(code)).to eq(expected) } }

    it "gives exact nanoseconds when asked" do
      table = "pa.table({name: pa.array([1704067201123456789], pa.timestamp('ns')) for name in 'ab'})"
      expect(read(table, dtypes: { "a" => :int64 }))
        .to eq("a" => "int64 [1704067201123456789]", "b" => "float64 [1704067201.1234567]")
      expect { read(table, dtypes: { "c" => :int64 }) }.to raise_error(ArgumentError, /"c"/)
    end

    {
      "pa.table({'id': [2**53 + 1, None]})" => /column "id": it has missing values.* digits of 9007199254740993/,
      "column([10**30], pa.decimal128(38, 0))" => /beyond int64/,
      "pa.table({'a': [[1], [2, 3]]})" => /column "a": it has lists of 1 and of 2 values/,
      "pa.table([[1], [2]], ['a', 'a'])" => /two columns named "a"/,
      "pa.table({'m': pa.array([[]], pa.map_(pa.int8(), pa.int8()))})" => /column "m": it has Arrow's format "\+m"/,
      "column(#{"[" * 19}#{"]" * 19})" => /nested more than 16/,
      "raw(pa.string(), 2, bytes([0, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0]), b'a')" => /offsets go backwards/,
      "raw(pa.string_view(), 1, bytes([99, *[0] * 15]), b'short')" => /outside its buffers/,
      "pa.chunked_array([pa.DictionaryArray.from_arrays([1], ['a'], safe=False)])" => /beyond the end/
    }.each do |code, cause|
      it("is refused #{code}") { expect { read(code) }.to raise_error(Belay::FormatError, cause) }
    end

    describe "of a reader" do
      before do
        py(<<~PYTHON)
          def reader(count, error=None):
              def batches():
                  for _ in range(count):
                      yield pa.record_batch({"a": pa.array(range(10000))})
                  if error:
                      raise error
              return pa.RecordBatchReader.from_batches(pa.schema({"a": "int64"}), batches())
          capsule = None
          gc.collect()
          before = pa.total_allocated_bytes()
          None
        PYTHON
      end

      after { expect(py("gc.collect()\npa.total_allocated_bytes() - before")).to eq(0) }

      it "gets every batch back" do
        expect(imported("reader(3)")["a"]).to eq(Belay.arange(10_000).tile(3))
      end

      it "has its error raised" do
        expect { read("reader(2, OSError('the disk has gone'))") }
          .to raise_error(Errno::EIO, /its producer failed: .*the disk has gone/)
      end

      it "is stopped at memory_limit" do
        limit = Belay.configure { break _1.memory_limit }
        Belay.configure { _1.memory_limit = 1 << 20 }
        expect { read("reader(10**9)") }.to raise_error(Belay::OutOfMemoryError, /memory_limit is 1048576/)
      ensure
        Belay.configure { _1.memory_limit = limit }
      end
    end
  end
end
