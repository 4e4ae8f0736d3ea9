# frozen_string_literal: true

require_relative "api_helper"

# The network operations on Ruby Floats.
module NetworkReference
  class << self
    def relu(x) = [x, 0.0].max
    def sigmoid(x) = 1 / (1 + Math.exp(-x))
    def silu(x) = x * sigmoid(x)

    def gelu(x, approximate: false)
      return x * Math.erfc(-x / Math.sqrt(2)) / 2 unless approximate

      x * sigmoid(2 * Math.sqrt(2 / Math::PI) * (x + (0.044715 * (x**3))))
    end

    def softmax(lane) = log_softmax(lane).map { Math.exp(_1) }

    def log_softmax(lane)
      greatest = lane.max
      logarithm = Math.log(lane.sum { Math.exp(_1 - greatest) })
      lane.map { _1 - greatest - logarithm }
    end

    def layer_norm(lane, weight = nil, bias = nil, eps: 1e-5)
      deviations = centred(centred(lane))
      spread = Math.sqrt((deviations.sum { _1 * _1 } / lane.size) + eps)
      deviations.each_with_index.map { |x, k| (x / spread * (weight ? weight[k] : 1)) + (bias ? bias[k] : 0) }
    end

    def linear(lane, weight, bias) = weight.zip(bias).map { |row, term| row.zip(lane).sum { |w, x| w * x } + term }
    def cross_entropy(rows, labels) = -rows.zip(labels).sum { |row, label| log_softmax(row)[label] } / rows.size

    private

    def centred(lane) = (lane.sum / lane.size).then { |mean| lane.map { _1 - mean } }
  end
end

RSpec.describe "Networks", default_float: :float32 do
  include ApiHelper
  nan = Float::NAN
  inf = Float::INFINITY
  shape_error = Belay::ShapeError
  normalizations = %i[softmax log_softmax layer_norm]
  # A lane past 65,536 elements is cut into segments.
  long = 65_536 + 37

  let(:random) { Belay::Random.new(7) }

  def noise(*shape, dtype: :float32) = random.uniform(shape, low: -3, high: 3, dtype: :float64).astype(dtype)
  def floats(a) = a.astype(:float64).flatten.to_a
  def lanes(a, axis = -1) = floats(a.moveaxis(axis, -1)).each_slice(a.shape[axis]).to_a
  def kernels(&) = FusionClock.profile(&).entries.to_h { [_1.name, _1.runs] }

  # Errors count against each expected value, or against `floor` where that is larger.
  def expect_near(result, expected, floor:)
    tolerance = ApiHelper::TOLERANCES.fetch(result.dtype)
    misses = floats(result).zip(expected).reject do |found, wanted|
      wanted.finite? ? (found - wanted).abs <= tolerance * [wanted.abs, floor].max : found == wanted
    end
    expect([result.size, misses.first(3)]).to eq([expected.size, []])
  end

  def least_normal(dtype) = { float16: 2.0**-14, float64: Float::MIN }.fetch(dtype, 2.0**-126)

  # A probability is right to its last digits however small it is. The other results are differences of terms near 1.
  def check(name, a, **options)
    axis = options.fetch(:axis, -1)
    result = a.public_send(name, **options)
    expected = lanes(a, axis).flat_map { NetworkReference.public_send(name, _1, **options.except(:axis)) }
    expect(result.shape).to eq(a.shape)
    expect_near(result.moveaxis(axis, -1), expected, floor: name == :softmax ? least_normal(result.dtype) : 1)
    result
  end

  # Views with the shape [rows, columns].
  def views(rows, columns)
    [noise(columns, rows).T, noise(rows * 2, columns * 3)[(1..).step(2), (0..).step(3)], noise(rows, columns).flip,
     noise(rows, columns + 2)[true, 1...-1], *[[columns], [rows, 1]].map { noise(*_1).broadcast_to([rows, columns]) }]
  end

  describe "activations" do
    [[:relu, {}], [:sigmoid, {}], [:silu, {}], [:gelu, {}], [:gelu, { approximate: true }]].each do |name, options|
      ApiHelper::FLOATS.each do |dtype|
        it "#{name} #{options} keeps its relative accuracy far into the negative tail in #{dtype}" do
          a = Belay.linspace(-12, 12, 193, dtype:)
          result = a.public_send(name, **options)
          expected = floats(a).map { NetworkReference.public_send(name, _1, **options) }
          expect(result.dtype).to be(dtype)
          expect_near(result, expected, floor: least_normal(dtype))
        end
      end

      it "#{name} #{options} reads views, 0-d and empty arrays" do
        [*views(5, 33), array(-0.5), Belay.zeros(2, 0)].each do |a|
          result = a.public_send(name, **options)
          expect(result.shape).to eq(a.shape)
          expect_near(result, floats(a).map { NetworkReference.public_send(name, _1, **options) }, floor: 0)
        end
      end
    end

    gives([0.0, 1.0]) { array([-3e38, 3e38]).sigmoid }
    gives([-0.0, 1e300]) { doubles(-1e300, 1e300).silu }
    gives([-0.0, 1e300]) { doubles(-1e300, 1e300).gelu }
    gives([-0.0, 1e300]) { doubles(-1e300, 1e300).gelu(approximate: true) }
    gives([0, (2**63) - 1]) { array([-(2**63), (2**63) - 1]).relu }

    it "fuses them with their neighbours", :unchecked do
      a = noise(300, 300).wait
      expect(kernels { (a * 2).gelu.silu.sigmoid.relu.wait }).to eq("fused(* gelu silu sigmoid relu)" => 1)
    end
  end

  normalizations.each do |name|
    describe name.to_s do
      ApiHelper::FLOATS.product([1, 31, 32, 33, 1000]) do |dtype, length|
        it "normalises lanes of #{length} in #{dtype}" do
          expect(check(name, noise(3, length, dtype:)).dtype).to be(dtype)
        end
      end

      # The ramp gives each segment its own mean and greatest element.
      ApiHelper::FLOATS.each do |dtype|
        it "normalises a lane of #{long} in #{dtype}" do
          check(name, noise(long, dtype:).add!(Belay.linspace(-1, 1, long)))
        end
      end

      it("normalises many short lanes") { check(name, noise(2100, 3)) }
      it("reads views") { (views(9, 33) + views(33, 9)).each { check(name, _1) } }
      it("reads integers") { %i[int8 int16 int64].each { check(name, noise(2, 33, dtype: _1)) } }

      it "keeps long lanes apart, in a view too" do
        a = noise(long, 2).add!([0, 5]).T
        expect(a.public_send(name)).to eq(Belay.stack(a.each.map { _1.dup.public_send(name) }))
      end

      it "keeps the shape of an empty array" do
        [[0], [0, 3], [3, 0], [0, long], [2**40, 0]].each do |shape|
          expect(Belay.zeros(shape).public_send(name).wait).to have_attributes(shape:, dtype: :float32)
        end
      end

      it "spoils only the lane that holds a NaN or +Infinity" do
        [3, 33, long].product([nan, inf], [0, -1]) do |length, poison, position|
          a = noise(3, length)
          clean = a.public_send(name)
          a[1, position] = poison
          result = a.public_send(name)
          expect(result[1].isnan.all?).to be(true)
          expect(result[[0, 2]]).to eq(clean[[0, 2]])
        end
      end
    end
  end

  %i[softmax log_softmax].each do |name|
    describe name.to_s do
      (-4..3).each { |axis| it("normalises axis #{axis}") { check(name, noise(3, 33, 2, 5), axis:) } }

      [[1, 9], [31, 9], [32, 8], [33, 7], [1000, 2], [2100, 9]].each do |shape|
        it("normalises the columns of #{shape}") { check(name, noise(*shape), axis: 0) }
      end

      it("normalises more columns than a tile holds") { check(name, noise(2, 257, 65), axis: 1) }
      it("normalises 16-bit columns") { %i[float16 bfloat16].each { check(name, noise(33, 9, dtype: _1), axis: 0) } }
      it("normalises the columns of views") { views(33, 9).each { check(name, _1, axis: 0) } }
      it("takes huge logits") { [1e4, -1e4, 3e38, -3e38].each { check(name, noise(2, 33) + _1) } }
      it("takes huge float64 logits") { check(name, noise(2, 33, dtype: :float64) * 1e300) }

      it "passes over -Infinity, even a whole segment of it" do
        [3, 33, long].each { |length| check(name, noise(length).tap { _1[..(length * 2 / 3) - 1] = -inf }) }
      end

      it "gives NaN for a lane of nothing but -Infinity" do
        expect([1, 33, long].map { Belay.full(_1, -inf).public_send(name).isnan.all? }).to all(be(true))
      end
    end
  end

  describe "softmax and log_softmax" do
    gives(1.0, :float32, shape: []) { array(5.0).softmax }
    gives(0.0, :float32, shape: []) { array(5.0).log_softmax(axis: 0) }
    gives([], :float32, shape: [0, 9]) { Belay.zeros(0, 9).softmax(axis: 0) }
    gives([1.0, 0.0]) { array([3e38, -3e38]).softmax }
    gives([1.0, 0.0], :float16) { array([65_504, -65_504], :float16).softmax }
    gives([0.0, -20_000.0]) { array([1e4, -1e4]).log_softmax }
    answers([2.0**-17]) { Belay.zeros(2**17, dtype: :float16).softmax.to_a.uniq }
  end

  describe "layer_norm" do
    def check_affine(a, weight, bias)
      parameters = [weight, bias].map { _1 && floats(_1) }
      expected = lanes(a).flat_map { NetworkReference.layer_norm(_1, *parameters) }
      expect_near(a.layer_norm(weight, bias), expected, floor: 3)
    end

    ApiHelper::FLOATS.product([1, 31, 32, 33, 1000]) do |dtype, length|
      it "applies a weight, a bias or both to lanes of #{length} in #{dtype}" do
        a, weight, bias = [[2, length], [length], [length]].map { noise(*_1, dtype:) }
        [[weight, bias], [weight, nil], [nil, bias]].each { check_affine(a, *_1) }
      end
    end

    it("applies them to every segment of a long lane") { check_affine(noise(long), noise(long), noise(long)) }
    it("takes them as views") { check_affine(noise(2, 3, 33), noise(33).flip, noise(1).broadcast_to([33])) }
    it("adds eps to the variance") { [0, 1e-2, 10].each { check(:layer_norm, noise(2, 33), eps: _1) } }

    { float32: 1e6, float64: 1e14 }.to_a.product([3, 33, 1000, long]) do |(dtype, mean), length|
      it "finds a spread of 2 around #{mean} in #{length} #{dtype} elements" do
        check(:layer_norm, noise(length, dtype:) + mean)
      end
    end

    it "gives exactly the bias for a constant lane" do
      [1, 33, long].product([0.1, 3e38]) do |length, value|
        bias = noise(length)
        expect(Belay.full(length, value).layer_norm(noise(length), bias)).to eq(bias)
      end
    end

    gives([nan, nan]) { array([2.0, 2.0]).layer_norm(eps: 0) }
    gives([nan, nan]) { array([-inf, 2.0]).layer_norm }
    gives([-1.0, 1.0], :float16) { array([-60_000, 60_000], :float16).layer_norm }
    gives([-0.1, 0.1], :float64) { doubles(1, 3).layer_norm([0.1, 0.1], eps: 0) }
    gives([-1.0, 1.0], :float32) { array([1, 3], :float16).layer_norm(Belay.ones(2), eps: 0) }
  end

  describe "linear" do
    # The sum cancels, so its error goes by the size of its terms.
    def check_linear(a, weight, bias)
      result = a.linear(weight, bias)
      rows = lanes(weight)
      terms = bias ? floats(bias) : [0] * rows.size
      expect(result).to have_attributes(shape: [*a.shape[...-1], rows.size], dtype: a.dtype)
      expect_near(result, lanes(a).flat_map { NetworkReference.linear(_1, rows, terms) },
                  floor: 3 * Math.sqrt(a.shape.last))
    end

    ApiHelper::FLOATS.product([[1], [31], [5, 32], [2, 3, 33], [2, 1000]]) do |dtype, shape|
      it "maps #{shape} in #{dtype}, with and without a bias" do
        [noise(7, dtype:), nil].each { check_linear(noise(*shape, dtype:), noise(7, shape.last, dtype:), _1) }
      end
    end

    it("reads views") { views(5, 33).zip(views(4, 33).rotate) { |a, weight| check_linear(a, weight, noise(4).flip) } }

    # Rounding the product first would lose the 1 in 2,049.
    gives([1.0], :float16) { array([2048, 1], :float16).linear([[1, 1]], [-2048]) }
    gives([20_000.0], :float16) { array([100, 100], :int8).linear(array([[100, 100]], :int8)) }
    gives([1.1], :float64) { doubles(1).linear([[1]], [0.1]) }
    gives([2.0], :float64) { array([1.0]).linear([[1]], doubles(1)) }
    gives([], shape: [0, 2]) { Belay.ones(0, 3).linear(Belay.ones(2, 3), [1, 2]) }
    gives([[], []], shape: [2, 0]) { Belay.ones(2, 3).linear(Belay.ones(0, 3), []) }
  end

  describe "dropout" do
    before { Belay::Random.seed(3) }

    def mask = Belay.ones(200).dropout(0.5).to_a

    [0.01, 0.3, 0.5, 0.9].each do |p|
      it "drops #{p} of the elements, independently of their neighbours" do
        dropped = Belay.ones(200_000).dropout(p).eq(0)
        { dropped => p, dropped[(0..).step(2)] & dropped[(1..).step(2)] => p * p }.each do |events, chance|
          expect(events.mean.item).to be_within(5 * Math.sqrt(chance * (1 - chance) / events.size)).of(chance)
        end
      end
    end

    ApiHelper::FLOATS.each do |dtype|
      it "divides the rest by 1 - p in #{dtype}" do
        a = noise(500, dtype:)
        result = a.dropout(0.3)
        kept = result.ne(0)
        expect([result.dtype, kept.sum.item]).to match([dtype, be_between(300, 400)])
        expect_near(result[kept], floats(a[kept]).map { _1 / 0.7 }, floor: 0)
      end
    end

    it "draws a new mask at each call, and the same ones after the same seed" do
      runs = [3, 3, 4].map do |seed|
        Belay::Random.seed(seed)
        [mask, mask]
      end
      expect(runs[0]).to eq(runs[1])
      expect((runs[1] + runs[2]).uniq.size).to eq(4)
    end

    it "draws by position, whatever the layout" do
      views(9, 33).each do |view|
        results = [view, view.dup].map do |a|
          Belay::Random.seed(3)
          a.dropout(0.5)
        end
        expect(results.first).to eq(results.last)
      end
    end

    it "draws nothing when it refuses a call", :unchecked do
      first = mask
      Belay::Random.seed(3)
      expect { grid.dropout(2) }.to raise_error(ArgumentError)
      expect { grid.dropout(0.5, out: Belay.zeros(7)) }.to raise_error(shape_error)
      expect(mask).to eq(first)
    end

    answers([0.0, 6.0]) { Belay.full(200, 3).dropout(1/2r).to_a.uniq.sort }
    answers([0.0, 6.0]) { Array.new(40) { array(3.0).dropout(0.5).item }.uniq.sort }
    gives([], :float32, shape: [0, 3]) { Belay.zeros(0, 3).dropout(0.5) }
  end

  describe "cross_entropy" do
    def check_loss(logits, labels = random.integers(logits.shape[...-1], high: logits.shape.last))
      result = logits.cross_entropy(labels)
      expect(result).to have_attributes(shape: [], dtype: logits.dtype)
      expect_near(result, [NetworkReference.cross_entropy(lanes(logits), labels.flatten.to_a)], floor: 0)
      expect(logits.cross_entropy(contents(labels))).to eq(result)
    end

    ApiHelper::FLOATS.product([[5], [4, 1], [4, 31], [4, 32], [2, 3, 33], [3, 1000]]) do |dtype, shape|
      it("averages over the rows of #{shape} in #{dtype}") { check_loss(noise(*shape, dtype:)) }
    end

    it("takes #{long} classes") { check_loss(noise(1, long), array([long - 1])) }
    it("takes thousands of rows") { check_loss(noise(9000, 3)) }
    it("takes huge logits") { check_loss(noise(8, 33) * 1e30) }
    it("reads views of logits") { views(9, 33).each { check_loss(_1) } }

    it "reads labels of every integer dtype, and views of them" do
      ApiHelper::INTEGER_RANGES.each_key { check_loss(noise(2, 3, 6), counting(3, 2).astype(_1).T.flip) }
      check_loss(noise(4, 6), array([5]).broadcast_to([4]))
    end

    gives(0.0) { array([[0, -inf]]).cross_entropy([0]) }
    gives(inf) { array([[0, -inf]]).cross_entropy([1]) }
    gives(nan) { array([[0, 1], [0, nan]]).cross_entropy([0, 0]) }
    gives(nan, :float32) { Belay.zeros(0, 3).cross_entropy([]) }
    gives(60_000.0, :float16) { array([[6e4, -6e4]] * 2, :float16).cross_entropy([0, 1]) }

    refuses(IndexError, /label 3 .* 3 classes/) { grid.cross_entropy([0, 3]) }
    refuses(IndexError, /label -1 /) { grid.cross_entropy([-1, 0]) }
    refuses(IndexError, /label #{2**70} /) { grid.cross_entropy([0, 2**70]) }
    refuses(IndexError, /label 3 /) { grid[0].cross_entropy(3) }
    refuses(IndexError, /0 classes/) { Belay.zeros(1, 0).cross_entropy([0]) }

    in_each_engine do
      { 3 => :int64, -1 => :int8, -100 => :int64, (2**64) - 1 => :uint64 }.each do |label, dtype|
        it "fails at the read for the label #{label} in an NDArray", :unchecked do
          loss = grid.cross_entropy(array([0, label], dtype))
          message = /label #{label} .* 3 classes.*cross_entropy.*#{File.basename(__FILE__)}:#{__LINE__ - 1}/
          expect { loss.item }.to raise_error(IndexError, message)
        end
      end

      it "names the first bad label, and fails nothing but its output", :unchecked do
        labels = Belay.zeros(20_000, dtype: :int32).tap { _1[[5000, 19_000]] = [7, 8] }
        losses = Belay.ones(2)
        Belay.zeros(20_000, 2).cross_entropy(labels, out: losses[0, :rest])
        expect { losses[0] }.to raise_error(IndexError, /label 7 /)
        expect(losses[1]).to be(1.0)
      end
    end
  end

  unary = %i[relu sigmoid silu gelu] + normalizations
  # Each operation, as a function of a matrix. All but the last keep its shape.
  layers = {
    **unary.to_h { |name| [name, ->(a, **to) { a.public_send(name, **to) }] },
    softmax_of_columns: ->(a, **to) { a.softmax(axis: 0, **to) },
    affine_layer_norm: ->(a, **to) { a.layer_norm(a[0], a[-1], **to) },
    linear: ->(a, **to) { a.linear(a, **to) },
    affine_linear: ->(a, **to) { a.linear(a, a[0], **to) },
    dropout: ->(a, **to) { Belay::Random.seed(1).then { a.dropout(0.25, **to) } },
    cross_entropy: ->(a, **to) { a.cross_entropy(Belay.arange(a.shape[0]) % a.shape[1], **to) }
  }

  describe "out:" do
    # How to cut an input and an output of n by n from an array of n + 1 by n.
    overlaps = {
      "the input" => ->(base) { [base[1..]] * 2 }, "the input, transposed" => ->(base) { [base[1..], base[1..].T] },
      "the input, a row on" => ->(base) { [base[...-1], base[1..]] }
    }

    layers.except(:cross_entropy).each do |name, layer|
      overlaps.each do |overlap, cut|
        it "lets #{name} write over #{overlap}" do
          [5, 260].product(%i[float16 float32]) do |n, dtype|
            a, out = cut.call(noise(n + 1, n, dtype:))
            expected = layer.call(a.dup).wait
            expect(layer.call(a, out:)).to be(out).and eq(expected)
          end
        end
      end

      it "lets #{name} fill another array, of any float dtype" do
        a = noise(33, 33)
        ApiHelper::FLOATS.each do |dtype|
          out = Belay.full([3, 33, 33], 9, dtype:)
          layer.call(a, out: out[1])
          expect([out[1], out[[0, 2]].eq(9).all?]).to eq([layer.call(a).astype(dtype), true])
        end
      end
    end

    it "lets layer_norm write over its weight, and cross_entropy over a logit" do
      a, weight = Array.new(2) { noise(40) }
      expected = [a.layer_norm(weight), a.cross_entropy(3)].each(&:wait)
      expect([a.layer_norm(weight, out: weight), a.cross_entropy(3, out: a[3, :rest])]).to eq(expected)
    end
  end

  describe "the engine" do
    it "gives the same bits serially, and on one thread or two" do
      square = noise(300, 300)
      inputs = layers.values.product([square, square.T.astype(:float16)]) +
               layers.except(:linear, :affine_linear).values.product([noise(2, long), noise(long, 2)])
      results = [[:serial, 1], [:async, 1], [:async, 2]].map do |engine, threads|
        Belay.configure do |config|
          config.engine = engine
          config.threads = threads
        end
        inputs.map { |layer, a| layer.call(a).to_binary.hash }
      end
      expect(results).to all(eq(results.first))
    end

    layers.each do |name, layer|
      it "gives #{name} its input as it was at the call" do
        a = noise(260, 260)
        expected = layer.call(a).wait
        result = layer.call(a.multiply!(slow_true))
        a.fill!(0)
        expect(result).to eq(expected)
      end

      it "passes a failed input through #{name}", :unchecked do
        result = layer.call(counting(2, 2).div(array(0)))
        expect { result.to_a }.to raise_error(ZeroDivisionError)
      end
    end

    it "runs each normalisation as one kernel", :unchecked do
      [noise(4, 33), noise(300, 300), noise(300, 300).T, noise(2, long)].each(&:wait).each do |a|
        weight = noise(a.shape.last).wait
        expect(kernels { a.softmax.wait }).to eq("softmax" => 1)
        expect(kernels { a.log_softmax(axis: 0).wait }).to eq("log_softmax" => 1)
        expect(kernels { a.layer_norm(weight, weight).wait }).to eq("layer_norm" => 1)
      end
    end

    it "promotes as exp does, but for relu, which keeps the dtype" do
      ApiHelper::DTYPES.each do |dtype|
        a = Belay.ones(2, 2, dtype:)
        expected = layers.transform_values { a.exp.dtype }.merge(relu: dtype)
        expect(layers.transform_values { _1.call(a).wait.dtype }).to eq(expected)
      end
    end
  end

  describe "bad arguments" do
    refuses(TypeError, /approximate.*true or false.*:tanh/) { grid.gelu(approximate: :tanh) }
    refuses(IndexError, /axis 2.*2 axes/) { grid.softmax(axis: 2) }
    refuses(IndexError, /axis -3/) { grid.log_softmax(axis: -3) }
    refuses(TypeError, /axis.*Integer/) { grid.softmax(axis: [0, 1]) }
    refuses(TypeError, /axis.*Integer.*nil/) { grid.softmax(axis: nil) }
    refuses(IndexError, /axis 1.*0 axes/) { array(5.0).softmax(axis: 1) }
    refuses(IndexError, /axis 1.*1 axis/) { grid[0].softmax(axis: 1) }
    refuses(ArgumentError, /dim.*axis/) { grid.softmax(dim: 0) }
    refuses(Belay::DTypeError, /float64.*int64/) { grid.softmax(out: grid) }
    refuses(FrozenError) { grid.softmax(out: Belay.zeros(2, 3).freeze) }
    refuses(shape_error, /\[3\].*\[2, 3\]/) { grid[0].softmax(out: Belay.zeros(2, 3)) }
    refuses(Belay::OutOfMemoryError) { Belay.ones(1).broadcast_to([2**50]).softmax }
    refuses(shape_error, /layer_norm.*axis/) { array(1.0).layer_norm }
    refuses(shape_error, /weight.*\[3\].*\[2\]/) { grid.layer_norm([1, 2]) }
    refuses(shape_error, /bias.*\[3\].*\[1, 3\]/) { grid.layer_norm(nil, [[1, 2, 3]]) }
    refuses(ArgumentError, /eps.*-1/) { grid.layer_norm(eps: -1) }
    refuses(ArgumentError, /eps.*NaN/) { grid.layer_norm(eps: nan) }
    refuses(TypeError, /eps.*number/) { grid.layer_norm(eps: "1") }
    refuses(shape_error, /\[out, in\].*\[2, 3\] and \[3, 2\]/) { grid.linear(grid.T) }
    refuses(shape_error, /\[2, 3\] and \[3\]/) { grid.linear(grid[0]) }
    refuses(shape_error, /\[\] and \[1, 1\]/) { array(1.0).linear([[1]]) }
    refuses(shape_error, /bias.*\[2\].*\[3\]/) { grid.linear(grid, [1, 2, 3]) }
    refuses(TypeError, /nil/) { grid.linear(nil) }
    refuses(ArgumentError, /p must be from 0 to 1.*1\.5/) { grid.dropout(1.5) }
    refuses(ArgumentError, /-0\.1/) { grid.dropout(-0.1) }
    refuses(ArgumentError, /NaN/) { grid.dropout(nan) }
    refuses(TypeError, /p must be a number/) { grid.dropout(nil) }
    refuses(ArgumentError, /dropout/) { grid.dropout }
    refuses(shape_error, /\[2, 3\] and \[3\]/) { grid.cross_entropy([0, 1, 2]) }
    refuses(shape_error, /\[\] and \[\]/) { array(1.0).cross_entropy(0) }
    refuses(TypeError, /labels.*integers.*1\.0/) { grid.cross_entropy([0, 1.0]) }
    refuses(TypeError, /labels.*integers.*true/) { grid.cross_entropy([0, true]) }
    refuses(TypeError, /labels.*integers.*float32/) { grid.cross_entropy(Belay.zeros(2)) }
  end
end
