# frozen_string_literal: true

require_relative "mxnet_helper"

RSpec.describe MXNet::NDArray, :mxnet do
  let(:matrix) { nd.arange(6).reshape([2, 3]) }

  describe "creation" do
    it "gives float32 whatever the values are" do
      arrays = [nd.array([1, 2]), nd.array(1..2), nd.arange(1, 3), MXNet::NDArray([1, 2]), nd.full(2, [1, 2])]
      expect(arrays.map { [_1.dtype, _1.to_a] }).to all(eq([:float32, [1.0, 2.0]]))
    end

    it "takes a context and a dtype by position or by keyword" do
      context = MXNet.cpu(1)
      arrays = [nd.ones(2, context, :int8), nd.ones([2], ctx: context, dtype: "int8"),
                nd.full(2, 1, ctx: context, dtype: 5)]
      expect(arrays.map { [_1.context, _1.dtype, _1.to_a] }).to all(eq([context, :int8, [1, 1]]))
      expect([nd.zeros(2).to_a, nd.empty([2, 1]).shape]).to eq([[0, 0], [2, 1]])
    end

    it "fills out" do
      expect(nd.ones([2, 3], out: matrix)).to equal(matrix).and have_attributes(to_a: [[1] * 3] * 2)
    end

    it "copies and stacks arrays, which keep their dtype when alone" do
      source = nd.array([1, 2], dtype: :int32)
      copy = nd.array(source)
      stacked = nd.array([source, source])
      source[0] = 9
      expect([copy.dtype, copy.to_a, stacked.to_a]).to eq([:int32, [1, 2], [[1, 2], [1, 2]]])
    end

    it "never passes an Integer through Float" do
      large = (2**62) + 1
      array = nd.full(2, large, dtype: :int64)
      array[1] = large + 2
      expect([(array + 2).to_a, (array == large).to_a]).to eq([[large + 2, large + 4], [1, 0]])
      expect(nd.arange(large, large + 2, dtype: :int64).to_a).to eq([large, large + 1])
    end

    it "names what it refuses" do
      expect { nd.new }.to raise_error(NoMethodError)
      expect { nd.zeros(2, dtype: :bool) }.to raise_error(MXNet::Error, /no dtype :bool/)
      expect { nd.ones(2) * 1i }.to raise_error(TypeError, /no complex/)
      expect { nd.zeros(2, :cpu) }.to raise_error(TypeError, /MXNet::Context/)
      expect { nd.array([[1], [2, 3]]) }.to raise_error(MXNet::Error, /\[1\]/)
      expect { nd.arange(1, 5, step: 0) }.to raise_error(MXNet::Error, /by 0 has no end/)
      expect { nd.array(1..) }.to raise_error(ArgumentError, /no end/)
      expect { nd.full(3, 1, out: matrix) }.to raise_error(MXNet::Error, /shape/)
    end
  end

  describe "indexing" do
    it "never gives a number" do
      expect([matrix[1][2], matrix[1, 2], matrix[[-1, -1]]].map { [_1.shape, _1.as_scalar] }).to all(eq([[1], 5.0]))
    end

    it "gives views for a row, an element, a plain range and a reshape" do
      matrix[0][1][0] = 10
      matrix[1..][0, 0] = 30
      matrix[(0..1).step(1)][0, 0] = -1
      matrix.reshape([-1])[5] = 50
      expect(matrix.to_a).to eq([[-1, 10, 2], [30, 4, 50]])
    end

    it "gives copies for several axes, a stepped range and a transpose" do
      copies = [matrix[0..-1, 1], matrix[1, 1], matrix[(1..0).step(-1)], matrix.T, matrix.dup, matrix.clone,
                matrix[[0]]]
      expect(copies.take(3).map(&:to_a)).to eq([[1, 4], [4], [[3, 4, 5], [0, 1, 2]]])
      copies.each { _1[0..-1] = 9 }
      expect(matrix.to_a).to eq([[0, 1, 2], [3, 4, 5]])
    end

    it "assigns numbers, Arrays and arrays, through negative indices and ranges that end at the length" do
      matrix[-1, -1] = 9
      matrix[0...2, 0...1] = [[7], [8]]
      matrix[0, (1..).step(1)] = nd.array([5, 6], dtype: :int8)
      matrix[1, 1] += 0.5
      expect(matrix.to_a).to eq([[7, 5, 6], [8, 4.5, 9]])
    end

    it "changes nothing when it refuses", :unchecked do
      expect { matrix[2] }.to raise_error(IndexError)
      expect { matrix[0, 3] = 1 }.to raise_error(IndexError)
      expect { matrix[nd.array([0])] = 1 }.to raise_error(IndexError, /take/)
      expect { matrix[0] = [1, 2] }.to raise_error(MXNet::Error, /shape/)
      expect { matrix[0] = "1" }.to raise_error(TypeError)
      expect { nd.zeros(1, dtype: :int8)[0] = 300 }.to raise_error(MXNet::Error, /300/)
      expect(matrix.to_a).to eq([[0, 1, 2], [3, 4, 5]])
    end

    it "reshapes with 0 and -1, and to fewer elements but not to more" do
      expect([[0, -1, 1], [-1, 0], [2, 2]].map { matrix.reshape(_1).shape }).to eq([[2, 3, 1], [2, 3], [2, 2]])
      matrix.reshape([2, 2])[1, 1] = 9
      expect(matrix[1].to_a).to eq([9, 4, 5])
      expect { matrix.reshape([7]) }.to raise_error(MXNet::Error, /larger/)
      expect { matrix.reshape(6) }.to raise_error(TypeError)
    end
  end

  describe "reading" do
    it "gives a number only from shape [1]" do
      expect([matrix.sum.as_scalar, matrix.mean.to_f, matrix.mean.to_i]).to eq([15.0, 2.5, 2])
      expect { nd.ones([1, 1]).as_scalar }.to raise_error(TypeError, /\[1, 1\]/)
    end

    it "enumerates rows, and keeps Enumerable's methods for blocks" do
      expect(matrix.each_with_index.map { |row, at| [row.to_a, at] }).to eq([[[0, 1, 2], 0], [[3, 4, 5], 1]])
      expect(matrix.sum { _1.max.as_scalar }).to eq(7)
    end

    it "searches rows by their values" do
      vector = nd.array([3, 0.1, 3])
      expect([vector.include?(7), vector.member?(0.1), vector.count(3), vector.count(nil), vector.count])
        .to eq([false, true, 2, 0, 3])
      expect([matrix[1], matrix[1] * 2, matrix, 0].map { matrix.find_index(_1) }).to eq([1, nil, nil, nil])
      expect([vector.count { _1.to_f > 1 }, vector.find_index { _1.to_f < 1 }]).to eq([2, 1])
    end

    it "orders arrays of shape [1] by value, and no others" do
      losses = [2, 1, 3].map { nd.array([_1]) }
      expect([*losses.minmax, [*losses, 0].min, [2.5, *losses].sort[2]].map(&:to_f)).to eq([1, 3, 0, 2.5])
      expect(matrix.max_by(&:sum).to_a).to eq([3, 4, 5])
      expect { matrix.minmax }.to raise_error(ArgumentError, /comparison/)
    end

    it "describes itself" do
      expect([matrix.shape, matrix.size, matrix.length, matrix.ndim, matrix.rank]).to eq([[2, 3], 6, 6, 2, 2])
      expect(matrix.inspect)
        .to eq("\n[[0.0, 1.0, 2.0],\n [3.0, 4.0, 5.0]]\n<MXNet::NDArray 2x3 @#{MXNet.current_context}>")
    end

    it "goes to and from Numo" do
      begin
        require "numo/narray"
      rescue LoadError
        require_relative "../files/numo_stand_in"
      end
      matrix[0] = Numo::Int32[7, 8, 9]
      expect(matrix.to_narray).to be_a(Numo::SFloat).and have_attributes(to_a: [[7, 8, 9], [3, 4, 5]])
      expect(MXNet::NDArray(Numo::Int8[1, 2])).to have_attributes(dtype: :float32, to_a: [1, 2])
    end
  end

  describe "arithmetic" do
    it "changes the array through inplace" do
      view = matrix[1]
      results = %i[+ * - / %].zip([2, nd.array([2]), 2, 2, 4]).map do |name, other|
        matrix.inplace.public_send(name, other)
      end
      expect(results).to all(equal(matrix))
      expect(view.to_a).to eq([0, 1, 2])
      expect { view.inplace + matrix }.to raise_error(MXNet::Error, /cannot go in/)
    end

    it "gives through inplace what the operator gives, though the operand is the array or overlaps it" do
      %i[float16 float32 float64 int32].product(%i[+ - * /], [3, 0..3, 1..4]) do |dtype, name, other|
        whole = nd.array([7, -5, 3, 2, 9], dtype:)
        target = whole[0..3]
        operand = other.is_a?(Range) ? whole[other] : other
        expected = target.public_send(name, operand).to_a
        target.inplace.public_send(name, operand)
        expect(whole.to_a).to eq([*expected, 9])
      end
    end

    it "has named functions that take a number on either side" do
      row = matrix[0]
      expect([nd.sub(1, row), nd.divide(row, 2), nd.lesser(1, row), +row].map(&:to_a))
        .to eq([[1, 0, -1], [0, 0.5, 1], [0, 0, 1], [0, 1, 2]])
      expect([nd.maximum(1, 2), nd.minimum(1, 2)]).to eq([2, 1])
    end

    it "is unequal to other objects, and refuses them as operands" do
      expect([matrix == "a", matrix != "a"]).to eq([false, true])
      expect { matrix.as_type(:int8) + Float::NAN }.to raise_error(MXNet::Error, "int8 cannot hold NaN")
      expect { matrix + [1] }.to raise_error(TypeError, /Array/)
      expect { matrix + matrix.as_type(:int32) }.to raise_error(MXNet::Error, /float32 with int32/)
    end
  end

  describe "keywords" do
    it "may be text, nil or None" do
      expect(matrix.sum(axis: "(0, 1)", keepdims: "True", name: "total").to_a).to eq([[15]])
      expect([matrix.sort(axis: nil).shape, matrix.sort(axis: MXNet::None).shape]).to eq([[2, 3], [6]])
      expect(matrix.slice(begin: [MXNet::None, 1], end: [1, MXNet::None]).to_a).to eq([[1, 2]])
      expect(matrix[0].clip(a_min: "0.5", a_max: "1").to_a).to eq([0.5, 1, 1])
    end

    it "may choose a kernel or a storage, to no effect" do
      results = [nd.Dropout(matrix, cudnn_off: true), nd.dot(nd.array([[1, 0], [0, 1]]), matrix, forward_stype: :csr),
                 nd.Embedding(nd.arange(2), matrix, input_dim: 2, output_dim: 3, sparse_grad: false)]
      expect(results.map(&:to_a)).to all(eq(matrix.to_a))
    end

    it "are named when they are wrong", :unchecked do
      expect do
        matrix.sum(axes: 0)
      end.to raise_error(MXNet::Error, "sum: unknown keyword: :axes; it takes axis, keepdims, exclude, out")
      expect { matrix.sum(keepdims: 2) }.to raise_error(MXNet::Error, /keepdims must be true or false, not 2/)
      expect { matrix.sum(axis: 0.5) }.to raise_error(MXNet::Error, /axis must be an Integer/)
      expect { matrix.one_hot }.to raise_error(MXNet::Error, /missing keyword: :depth/)
      expect { matrix.sum(out: nd.zeros(2)) }.to raise_error(MXNet::Error, /\[1\].*\[2\]/)
    end
  end

  describe "an operator's inputs", :unchecked do
    it "may be nil only where they are optional" do
      expect([matrix.softmax(nil).shape, nd.FullyConnected(matrix, matrix, nil, num_hidden: 2, no_bias: true).shape])
        .to eq([[2, 3], [2, 2]])
      expect { nd.concat(matrix, nil, matrix) }.to raise_error(TypeError, /concat: .* not nil/)
      expect { nd.softmax(nil) }.to raise_error(TypeError, /softmax: .* not nil/)
      expect { nd.add_n(matrix, matrix.grad) }.to raise_error(TypeError, /add_n: .* not nil/)
    end

    it "are told apart from its keywords" do
      expect { nd.clip(matrix, 0, 1) }.to raise_error(TypeError, /clip: .*Integer.* a_min, a_max, out as keywords/)
      expect { nd.concat([matrix, matrix]) }.to raise_error(TypeError, /splat/)
      expect { nd.mp_sgd_update(matrix, matrix, matrix, lr: 1, rate: 1) }.to raise_error(MXNet::Error, /takes lr, wd/)
    end

    it "are checked before a range of axes is filled in" do
      expect { nd.reshape_like(matrix, matrix, lhs_begin: 2**59) }.to raise_error(MXNet::Error, /lhs_begin is out/)
    end

    it "keep their state when an update's out is refused" do
      state = nd.zeros([2, 3])
      expect { nd.sgd_mom_update(matrix, matrix, state, lr: 1, out: nd.zeros(2)) }.to raise_error(MXNet::Error, /go in/)
      expect(state.to_a.flatten).to all(eq(0))
    end
  end

  describe "conversion" do
    it "copies to dtypes, contexts and arrays" do
      other = nd.zeros([2, 3], MXNet.cpu(2), :int8)
      expect(matrix.copy_to(other)).to equal(other).and have_attributes(to_a: matrix.to_a)
      expect(matrix.as_in_context(MXNet.cpu(1))).to have_attributes(context: MXNet.cpu(1), to_a: matrix.to_a)
      expect([matrix.as_in_context(matrix.context), matrix.as_type(:float32, copy: false)]).to all(equal(matrix))
      expect { matrix.copy_to(nd.zeros(3)) }.to raise_error(MXNet::Error, /shape/)
    end

    it "shares storage with Belay both ways" do
      own = Belay.zeros([2, 2], dtype: :int32)
      wrapped = MXNet::NDArray(own.T)
      wrapped[0, 1] = 5
      matrix.to_belay[0, 0] = 7
      MXNet::NDArray(own[0, 0, :rest])[0] = 6
      expect([own.to_a, matrix[0, 0].to_f, wrapped.context]).to eq([[[6, 0], [5, 0]], 7, MXNet.current_context])
    end

    it "needs to be told the dtype for one that MXNet lacks" do
      expect { MXNet::NDArray(Belay.array([true])) }.to raise_error(MXNet::Error, /bool/)
      expect(MXNet::NDArray(Belay.array([true]), dtype: :uint8).to_a).to eq([1])
    end

    it "is marshalled, and reads its first format" do
      expect(Marshal.load(Marshal.dump(matrix))).to have_attributes(to_a: matrix.to_a, context: matrix.context)
      stored = File.binread(File.expand_path("../fixtures/mxnet/ndarray_v1.marshal", __dir__))
      expect(Marshal.load(stored)).to have_attributes(to_a: [[1, 2]], dtype: :int8) # rubocop:disable Security/MarshalLoad
    end
  end

  describe "files" do
    let(:folder) { Dir.mktmpdir }
    let(:path) { File.join(folder, "weights") }
    let(:fixtures) { File.expand_path("../fixtures/files", __dir__) }

    after { FileUtils.remove_entry(folder) }

    it "give a list even for one array, and Strings for names" do
      nd.save(path, matrix)
      expect(nd.load(path).map(&:to_a)).to eq([matrix.to_a])
      nd.save(path, { w: matrix, "b" => matrix[0] })
      expect(nd.load(path).transform_values(&:to_a)).to eq("w" => matrix.to_a, "b" => [0, 1, 2])
    end

    it "have libmxnet's very bytes" do
      %w[mxnet_dtypes.params mxnet_named.params mxnet_none.params].each do |name|
        nd.save(path, nd.load(File.join(fixtures, name)))
        expect(File.binread(path)).to eq(File.binread(File.join(fixtures, name)))
      end
    end

    it "raise MXNet::Error when missing or damaged" do
      expect { nd.load(path) }.to raise_error(MXNet::Error, /weights/)
      File.binwrite(path, File.binread(File.join(fixtures, "mxnet_named.params"), 40))
      expect { nd.load(path) }.to raise_error(MXNet::Error, /weights/)
      expect { nd.save(path, [1]) }.to raise_error(ArgumentError)
    end
  end
end
