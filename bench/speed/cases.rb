# frozen_string_literal: true

require_relative "inference_cases"
require_relative "product_cases"
require_relative "program_cases"
require_relative "signal_cases"
require_relative "statistics_cases"
require_relative "table_cases"
require_relative "training_cases"

module Speed
  # One piece of work, and how each library spells it.
  #
  # inputs::  the shape of each array, by its name in the code
  # locals::  plain numbers and lists, by their names in the code
  # setup::   each library's statement that makes the inputs ready, before the timing
  # npy::     the bytes of float64 in a file, which the code finds at +path+
  # table::   the name of a file that tables.py writes, which the code finds at +path+
  # writes::  the input that holds the result, when the code is an assignment
  # exact::   NumPy code for the right result, where the timed peers' own rounding is too coarse to judge by
  # target::  the most that Belay's time may be over the best peer's
  # bytes::   the memory traffic that the work needs, and +flops+ its arithmetic
  # pending:: how many writes to +a+ are queued while the code is timed
  # startup:: whether the code is timed once, in a new process
  Case = Struct.new(:name, :code, :inputs, :locals, :dtype, :positive, :writes, :exact, :target, :bytes, :flops,
                    :pending, :startup, :setup, :npy, :table, keyword_init: true) do
    def self.of(name, inputs = {}, dtype: "float32", locals: {}, **rest)
      new(name:, inputs:, dtype:, locals:, code: rest.slice(*LIBRARIES.keys), **rest.except(*LIBRARIES.keys))
    end
  end

  # Belay against itself: +large+ may take at most +limit+ times as long as +small+.
  Scaling = Struct.new(:name, :small, :large, :limit)

  # The work that is measured.
  module Cases
    class << self
      private

      def work(...) = Case.of(...)
      def arrays(names, *shape) = names.chars.to_h { |name| [name, shape] }
      def everywhere(code) = { belay: code, numpy: code, torch: code, numo: code }

      def unary(name)
        { belay: "a.#{name}", numpy: "np.#{name}(a)", torch: "a.#{name}()", numexpr: "evaluate('#{name}(a)')",
          numo: "Numo::NMath.#{name}(a)" }
      end

      def reduce(name, axis)
        { belay: "a.#{name}(axis: #{axis})", numpy: "a.#{name}(#{axis})", torch: "a.#{name}(#{axis})",
          numo: "a.#{name}(#{axis})", mxnet: "MXNet::NDArray.#{name}(a, axis: #{axis})" }
      end

      # The NaNs that the result begins with are sliced off, so that its sum can be compared.
      def rolling(name, belay, pandas)
        work("Rolling #{name} of 100, 1e6, float64", arrays("a", MILLION),
             dtype: "float64", target: 0.5, belay: "a.rolling(100).#{belay}[99..]",
             pandas: "a.rolling(100).#{pandas}.array[99:]")
      end

      def tenfold(name, names, belay)
        sizes = [10**7, 10**8].map { |size| work(name, arrays(names, size), belay:) }
        Scaling.new("#{name}, 1e8 against 1e7", *sizes, 15)
      end

      def backlog(name, belay, **rest)
        depths = [1000, 10**6].map { |pending| work(name, arrays("a", 1024, 1024), belay:, pending:, **rest) }
        Scaling.new("#{name} behind a million pending writes, against 1,000", *depths, 1.5)
      end
    end

    MILLION = 10**6
    LARGE = 16 * MILLION
    SQUARE = arrays("a", 4096, 4096)
    PLACE = { i: 180, j: 7 }.freeze

    ADD = { **everywhere("a + b"), numexpr: "evaluate('a + b')", mxnet: "a + b" }.freeze
    # A literal 0.5 would make numexpr compute in float64.
    CHAIN = { belay: "(a * b + c).tanh * 0.5 + a", numpy: "np.tanh(a * b + c) * 0.5 + a",
              torch: "(a * b + c).tanh() * 0.5 + a", numexpr: "evaluate('tanh(a * b + c) * half + a')",
              numo: "Numo::NMath.tanh(a * b + c) * 0.5 + a", mxnet: "MXNet::NDArray.tanh(a * b + c) * 0.5 + a" }.freeze
    DISTANCE = { belay: "(a - b).square.sum", numpy: "((a - b) ** 2).sum()", torch: "(a - b).square().sum()",
                 numexpr: "evaluate('(a - b) ** 2').sum()", numo: "(a - b).square.sum",
                 exact: "np.float32(((a - b) ** 2).sum(dtype=np.float64))" }.freeze
    SUM = { belay: "a.sum", numpy: "a.sum()", torch: "a.sum()", numo: "a.sum", mxnet: "MXNet::NDArray.sum(a)" }.freeze
    TRANSPOSE = { belay: "a.T.dup", numpy: "a.T.copy()", torch: "a.T.contiguous()", numo: "a.transpose.dup",
                  mxnet: "a.transpose" }.freeze
    # Numo has no BLAS of its own, and would take minutes.
    MATMUL = { belay: "a.matmul(b)", numpy: "a @ b", torch: "a @ b", mxnet: "MXNet::NDArray.dot(a, b)" }.freeze
    # Inputs run from -2 to 3, so these are among 100,000 rows.
    ROW_NUMBERS = { belay: "i = ((i + 2) * 19_999).astype(:int64).wait", torch: "i = ((i + 2) * 19_999).long()",
                    numpy: "i = ((i + 2) * 19_999).astype(np.int64)" }.freeze

    TARGETED = [
      work("`a[i, j] = 1.5`", arrays("a", 4096, 64),
           target: 0.8, locals: PLACE, writes: "a", **everywhere("a[i, j] = 1.5")),
      work("A row of 64 from an Array", arrays("a", 4096, 64),
           target: 0.3, locals: { **PLACE, row: Array.new(64) { |k| Math.sin(k) } }, writes: "a",
           belay: "a[i] = row", numpy: "a[i] = row", torch: "a[i] = torch.tensor(row)", numo: "a[i, true] = row"),
      work("`a + b`, 16", arrays("ab", 16), target: 0.8, **ADD),
      work("`a + b`, 1e4", arrays("ab", 10_000), target: 1.2, **ADD),
      work("`a + b`, 1e6, with `out:`", arrays("abc", MILLION),
           target: 1.1, belay: "a.add(b, out: c)", numpy: "np.add(a, b, out=c)", torch: "torch.add(a, b, out=c)",
           numexpr: "evaluate('a + b', out=c)"),
      work("`a + b`, 1.6e7", arrays("ab", LARGE), target: 0.8, bytes: 12 * LARGE, **ADD),
      work("`(a * b + c).tanh * 0.5 + a`, 1e6", arrays("abc", MILLION), target: 0.35, **CHAIN),
      work("`(a * b + c).tanh * 0.5 + a`, 1.6e7", arrays("abc", LARGE), target: 0.15, bytes: 16 * LARGE, **CHAIN),
      work("`(a - b).square.sum`, 1.6e7", arrays("ab", LARGE), target: 0.3, bytes: 8 * LARGE, **DISTANCE),
      work("`exp`, 1e6", arrays("a", MILLION), target: 0.7, **unary("exp"), mxnet: "MXNet::NDArray.exp(a)"),
      work("`sum`, 1.6e7", arrays("a", LARGE), target: 1.0, bytes: 4 * LARGE, **SUM),
      work("Row sums, 4096²", SQUARE, target: 1.0, bytes: 4 << 24, **reduce("sum", 1)),
      work("Column sums, 4096²", SQUARE, target: 1.0, bytes: 4 << 24, **reduce("sum", 0)),
      work("Row softmax, 4096 × 1024", arrays("a", 4096, 1024),
           target: 1.0, belay: "a.softmax", numpy: "softmax(a)", torch: "a.softmax(-1)",
           mxnet: "MXNet::NDArray.softmax(a)"),
      work("Transposed copy, 4096²", SQUARE, target: 0.35, bytes: 8 << 24, **TRANSPOSE),
      *[64, 256, 1024, 2048].map do |n|
        work("matmul, #{n}²", arrays("ab", n, n), target: 1.1, flops: 2 * (n**3), **MATMUL)
      end,
      work("`sort`, 1e6", arrays("a", MILLION),
           target: 1.2, belay: "a.sort", numpy: "np.sort(a)", torch: "a.sort().values", numo: "a.sort"),
      work("Stable `argsort`, 1e6", arrays("a", MILLION),
           target: 1.2, belay: "a.argsort", numpy: "a.argsort(stable=True)", torch: "a.argsort(stable=True)"),
      work("`topk`, 100 of 1e6", arrays("a", MILLION),
           target: 1.0, belay: "a.topk(100).each(&:wait).first", numpy: "topk(a, 100)[0]", torch: "a.topk(100).values"),
      work("`take`, 1e5 rows of 64", { "a" => [100_000, 64], "i" => [100_000] },
           target: 1.0, setup: ROW_NUMBERS, bytes: 512 * 100_000,
           belay: "a.take(i, axis: 0)", numpy: "a.take(i, 0)", torch: "a.index_select(0, i)"),
      rolling("mean", "mean", "mean()"),
      rolling("deviation", "std(ddof: 1)", "std()"),
      work("`solve`, 512², float64", { "a" => [512, 512], "b" => [512] },
           dtype: "float64", target: 1.5,
           belay: "Belay::Linalg.solve(a, b)", numpy: "np.linalg.solve(a, b)", torch: "torch.linalg.solve(a, b)"),
      # Each library reads the lower triangle alone. The vectors are computed, but their signs cannot be compared.
      work("`eigh`, 512², float64", arrays("a", 512, 512),
           dtype: "float64", target: 1.5, belay: "Belay::Linalg.eigh(a).each(&:wait).first",
           numpy: "np.linalg.eigh(a)[0]", torch: "torch.linalg.eigh(a)[0]"),
      *[TrainingCases, InferenceCases].flat_map(&:targeted),
      work("Loading 1 GB of npy",
           target: 1.0, npy: 10**9, bytes: 2 * (10**9), belay: "Belay.load(path)", numpy: "np.load(path)"),
      work("`require \"belay\"`", target: 0.3, startup: true, belay: "require 'belay'", numpy: "import numpy",
                                  torch: "import torch", numexpr: "import numexpr", numo: "require 'numo/narray'")
    ].freeze

    GENERAL = [
      work("`a + b`, 1,003", arrays("ab", 1003), **ADD),
      work("`a + b`, 100,003", arrays("ab", 100_003), **ADD),
      work("`a + b`, 3,000,017, float64", arrays("ab", 3_000_017), dtype: "float64", **ADD),
      work("The tanh chain, 777 × 1,291", arrays("abc", 777, 1291), **CHAIN),
      work("The tanh chain, 1e6, float64", arrays("abc", MILLION), dtype: "float64", **CHAIN),
      work("The tanh chain, 1.6e7, peers in place", arrays("abc", LARGE),
           belay: CHAIN[:belay], torch: "torch.add(a, (t := c.addcmul(a, b).tanh_()), alpha=0.5, out=t)",
           numpy: "np.add(np.multiply(np.tanh(np.add(t := a * b, c, t), t), 0.5, t), a, t)"),
      work("Squared distance, 1.6e7, peers by `dot`", arrays("ab", LARGE),
           **DISTANCE.slice(:belay, :exact), numpy: "(t := a - b) @ t", torch: "(t := a - b) @ t"),
      work("`(a * a + b * b).sqrt / (c.abs + 1)`, 5e6", arrays("abc", 5 * MILLION),
           belay: "(a * a + b * b).sqrt / (c.abs + 1)", numpy: "np.sqrt(a * a + b * b) / (abs(c) + 1)",
           torch: "(a * a + b * b).sqrt() / (c.abs() + 1)", numexpr: "evaluate('sqrt(a * a + b * b) / (abs(c) + 1)')",
           numo: "Numo::NMath.sqrt(a * a + b * b) / (c.abs + 1)"),
      work("2,000 × 1,500 plus a row", { "a" => [2000, 1500], "b" => [1500] }, **ADD.except(:mxnet)),
      work("2,000 × 1,500 plus a column", { "a" => [2000, 1500], "b" => [2000, 1] }, **ADD.except(:mxnet)),
      work("Every other element, added, 2e6", arrays("ab", 4 * MILLION),
           belay: "a[(0..).step(2)] + b[(1..).step(2)]", numpy: "a[::2] + b[1::2]", torch: "a[::2] + b[1::2]"),
      work("`a + b.T`, 2,000²", arrays("ab", 2000, 2000),
           belay: "a + b.T", numpy: "a + b.T", torch: "a + b.T", numo: "a + b.transpose"),
      work("Transposed copy, 3,001 × 1,777", arrays("a", 3001, 1777), **TRANSPOSE),
      *%w[float64 int32 float16].map do |dtype|
        work("Cast to #{dtype}, 4e6", arrays("a", 4 * MILLION),
             belay: "a.astype(:#{dtype})", numpy: "a.astype(np.#{dtype})", torch: "a.to(torch.#{dtype})")
      end,
      work("`a + b`, 4e6, float16", arrays("ab", 4 * MILLION), dtype: "float16", **ADD.slice(:belay, :numpy, :torch)),
      work("`a + b`, 4e6, bfloat16", arrays("ab", 4 * MILLION), dtype: "bfloat16", **ADD.slice(:belay, :torch)),
      work("`exp`, 1e6, float64", arrays("a", MILLION), dtype: "float64", **unary("exp")),
      work("`log`, 1e6", arrays("a", MILLION), positive: true, **unary("log")),
      *%w[tanh sin].map { |name| work("`#{name}`, 1e6", arrays("a", MILLION), **unary(name)) },
      work("`erf`, 1e6", arrays("a", MILLION), **unary("erf").except(:numpy, :numexpr)),
      work("`a ** b`, 1e6", arrays("ab", MILLION), positive: true, **everywhere("a ** b")),
      work("`sum`, 5,000,011, float64", arrays("a", 5_000_011), dtype: "float64", **SUM),
      work("`max`, 1.6e7", arrays("a", LARGE), belay: "a.max", numpy: "a.max()", torch: "a.max()", numo: "a.max"),
      work("Row argmax, 4096²", SQUARE, **reduce("argmax", 1).except(:numo, :mxnet)),
      work("Middle-axis sum, 200 × 300 × 250", arrays("a", 200, 300, 250), **reduce("sum", 1)),
      work("layer_norm, 4096 × 1024", { "a" => [4096, 1024], **arrays("wb", 1024) },
           belay: "a.layer_norm(w, b)", numpy: "layer_norm(a, w, b)", torch: "torch.layer_norm(a, (1024,), w, b)"),
      work("matmul, 1,001 × 777 × 513", { "a" => [1001, 777], "b" => [777, 513] },
           flops: 2 * 1001 * 777 * 513, **MATMUL),
      work("matmul, 1024², float64", arrays("ab", 1024, 1024), dtype: "float64", **MATMUL),
      work("matmul, 256 batches of 64²", arrays("ab", 256, 64, 64), flops: 512 * (64**3), **MATMUL.except(:mxnet)),
      work("`a.T.matmul(b)`, 1024²", arrays("ab", 1024, 1024),
           flops: 2 << 30, belay: "a.T.matmul(b)", numpy: "a.T @ b", torch: "a.T @ b"),
      *[ProductCases, SignalCases, StatisticsCases, TrainingCases].flat_map(&:general),
      *InferenceCases.layer_products(64, 784, 256),
      work("Matrix by vector, 4096²", { **SQUARE, "b" => [4096] }, bytes: 4 << 24, **MATMUL)
    ].freeze

    ANALYSIS = [SignalCases, StatisticsCases, ProductCases, TableCases].flat_map(&:targeted).freeze

    SCALING = [
      backlog("A write", "a[i, j] = 1.5", locals: PLACE),
      backlog("An operation", "a[i].sum.start", locals: PLACE),
      tenfold("`a + b`", "ab", ADD[:belay]),
      tenfold("The tanh chain", "abc", CHAIN[:belay]),
      tenfold("Squared distance", "ab", DISTANCE[:belay])
    ].freeze
  end
end
