# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe Belay::Linalg, default_float: :float32 do
  include ApiHelper

  linalg = described_class

  # Only the factorisations are under test, so their operands are made and their results are checked on the CPU.
  def noise(*shape) = Belay::Random.new(shape.sum).normal(shape, dtype: :float64, device: :cpu)
  def identity(n, m = n, **options) = Belay.eye(n, m, dtype: :float64, device: :cpu, **options)
  def transposed(a) = a.swapaxes(-1, -2).conj
  def complex_noise(*shape) = noise(2, *shape).then { _1[0] + (_1[1] * 1i) }
  def positive(*shape) = noise(*shape).then { _1.matmul(transposed(_1)) + identity(shape.last) }

  def results(name, *operands, **options)
    found = Belay.invoke(name, *operands.map { _1.to(SpecDevice::NAME) }, **options)
    expect([found].flatten.map { _1.device.to_s }).to all(start_with(SpecDevice::NAME))
    found.is_a?(Array) ? found.map { _1.to(:cpu) } : found.to(:cpu)
  end

  def expect_product(factors, wanted, scale: wanted.abs.max.item)
    tolerance = (factors.any? { _1.real.dtype == :float32 } ? 2.0**-23 : Float::EPSILON) * 20 * [*wanted.shape, 8].max
    product = factors.map { _1.astype(_1.dtype.start_with?("complex") ? :complex128 : :float64) }.reduce(:matmul)
    expect((product - wanted).abs.max.item).to be <= tolerance * scale
  end

  def expect_orthonormal(q) = expect_product([transposed(q), q], identity(q.shape.last))

  def expect_qr(a, **options)
    q, r = results(:qr, a, **options)
    expect_product([q, r], a)
    expect_orthonormal(q)
    expect(r).to eq(r.triu)
  end

  def expect_svd(a, **options)
    u, s, vt = results(:svd, a, **options)
    k = s.shape.last
    expect_product([u[:rest, ...k] * s[:rest, :new, true], vt[:rest, ...k, true]], a, scale: s.max.item)
    [u, transposed(vt)].each { expect_orthonormal(_1) }
    expect([s.min >= 0, s[:rest, 1..].le(s[:rest, ...-1]).all?]).to eq([true, true])
    expect_product([results(:svd, a, compute_uv: false)], s)
  end

  def expect_eigh(a)
    w, v = results(:eigh, a.tril)
    expect_product([v * w[:rest, :new, true], transposed(v)], a, scale: w.abs.max.item)
    expect_orthonormal(v)
    expect(w[:rest, 1..].ge(w[:rest, ...-1]).all?).to be(true)
    expect_product([results(:eigvalsh, a.triu, uplo: :upper)], w)
  end

  def expect_solutions(a, b)
    results(:solve, a, b).then { expect_product([a, _1], b, scale: _1.abs.max.item) }
    results(:inv, a).then { expect_product([a, _1], identity(a.shape.last), scale: _1.abs.max.item) }
    r = results(:qr, a, mode: :r)
    results(:solve_triangular, r, b, trans: :C).then { expect_product([transposed(r), _1], b, scale: _1.abs.max.item) }
  end

  # The orders are on both sides of each change of method, and the largest are cut up or get a thread of their own.
  %i[float32 float64].product([[1], [2], [2, 3, 9], [25], [64], [2, 65], [257]]) do |dtype, (*batch, n)|
    it "factors and solves #{dtype} #{[*batch, n, n]}" do
      a, b, symmetric = [noise(*batch, n, n), noise(n, n + 70), positive(*batch, n, n)].map { _1.astype(dtype) }
      expect_solutions(a, b)
      results(:cholesky, symmetric).then { expect_product([_1.tril, transposed(_1)], symmetric) }
      expect_eigh(a + transposed(a))
    end
  end

  [[:complex64, 2, 9], [:complex128, 1], [:complex128, 3, 2], [:complex128, 2, 33],
   [:complex128, 130]].each do |dtype, *batch, n|
    it "factors and solves #{dtype} #{[*batch, n, n]}" do
      a, b = [complex_noise(*batch, n, n), complex_noise(n, n + 70)].map { _1.astype(dtype) }
      expect_solutions(a, b)
      hermitian = a.matmul(transposed(a)) + identity(n).astype(dtype)
      results(:cholesky, hermitian, upper: true).then { expect_product([transposed(_1), _1.triu], hermitian) }
      expect_eigh(a + transposed(a))
      sign, logarithm = results(:slogdet, a)
      expect_product([sign * logarithm.exp], results(:det, a))
    end
  end

  [[1, 5], [3, 7, 4], [33, 34], [130, 100]].each do |shape|
    it "gives the QR, the SVD and the pseudo-inverse of complex #{shape}" do
      a = complex_noise(*shape)
      %i[reduced complete].each { |mode| expect_qr(a, mode:) }
      [true, false].each { |full_matrices| expect_svd(a, full_matrices:) }
      expect_product([a, results(:pinv, a), a], a)
    end
  end

  [[1, 5], [5, 1], [3, 7, 4], [33, 34], [300, 41], [100, 210], [130, 110]].each do |shape|
    it "gives the QR and the SVD of #{shape}" do
      %i[reduced complete].each { |mode| expect_qr(noise(*shape), mode:) }
      [true, false].each { |full_matrices| expect_svd(noise(*shape), full_matrices:) }
    end
  end

  {
    "zeros" => -> { identity(130) * 0 },
    "ones" => -> { (identity(130) * 0) + 1 },
    "rank 3" => -> { noise(130, 3).matmul(noise(3, 130)) },
    "magnitudes whose squares overflow" => -> { noise(9, 9) * 1e300 },
    "magnitudes whose squares underflow" => -> { noise(9, 9) * 1e-300 }
  }.each do |kind, matrix|
    it "factors a matrix of #{kind}" do
      instance_exec(&matrix).then { [_1, _1 + (_1.flip * 0.5i)] }.each do |a|
        expect_qr(a)
        expect_svd(a)
        expect_eigh(a + transposed(a))
      end
    end
  end

  it "keeps eigenvectors orthogonal where eigenvalues come in tight clusters" do
    positions = Belay.arange(210, dtype: :float64, device: :cpu) % 21
    [1e-4, 1e-9, 0].product(%i[float32 float64]) do |link, dtype|
      beside = identity(210, k: 1) * Belay.where(positions.eq(0), link, Belay.ones_like(positions))
      expect_eigh(((identity(210) * (positions - 10).abs) + beside + beside.T).astype(dtype))
    end
  end

  it "finds the eigenvalues of matrices that fade into subnormal numbers" do
    { float32: 8, float64: 25 }.to_a.product([20, 70, 200]) do |(dtype, width), n|
      bell = (-Belay.linspace(0, width, n, dtype:, device: :cpu).square).exp
      expect_eigh(bell.outer(bell))
    end
    expect(results(:eigh, identity(3) * [1e-200, 1, 2]).first.to_a).to eq([1e-200, 1, 2])
  end

  it "gives the SVD of graded bidiagonal matrices, on which divide and conquer goes wrong" do
    grades = 10**Belay::Random.new(1).integers([6, 200, 200], low: -20, high: 1, device: :cpu).astype(:float64)
    expect_svd(grades * (identity(200) + identity(200, k: 1)))
  end

  it "keeps a small difference between two long columns" do
    first, step = noise(100_000, 2).T.each.to_a
    a = Belay.stack([first, first + (step * 1e-10)], axis: 1)
    expect(results(:qr, a, mode: :r)[1, 1].abs).to be_within(1).percent_of(1e-10 * Math.sqrt(100_000))
    expect(results(:lstsq, a, a[true, 1], rcond: 1e-14).to_a).to match([0, 1].map { be_within(1e-4).of(_1) })
  end

  it "gives the least-squares solution of least norm" do
    a = noise(40, 3).matmul(noise(3, 7))
    x = results(:lstsq, a, noise(40, 2))
    expect_product([a.T, a, x], a.T.matmul(noise(40, 2)))
    expect_product([results(:svd, a).last[3..], x], identity(4, 2) * 0, scale: 1)
  end

  it "follows the swaps of every panel in a determinant" do
    rolled = [150, 151].map { identity(_1).roll(1, axis: 0) * 2 }
    expect(rolled.map { results(:det, _1).item }).to eq([-(2.0**150), 2.0**151])
  end

  it "reads views as it reads their copies" do
    a = positive(2, 12, 12).to(SpecDevice::NAME)
    views = [a.swapaxes(1, 2), a.flip, a[true, (0..).step(2), (0..).step(2)], a[1].broadcast_to([3, 12, 12])]
    views.product(%i[inv det cholesky qr svd eigh eig pinv]) do |view, name|
      expect(Belay.invoke(name, view)).to eq(Belay.invoke(name, view.dup))
    end
  end

  it "gives a matrix the same bits alone, in a batch, at any thread count and in either engine" do
    [noise(700, 3, 3), noise(3, 150, 150)].product(%i[inv eigh qr eigvals]) do |batch, name|
      runs = [[1, :async], [3, :async], [2, :serial]].map do |threads, engine|
        Belay.configure { |config| config.threads = threads }
        Belay.configure { |config| config.engine = engine }
        [results(name, batch)].flatten
      end
      expect(runs).to all(eq(runs.first))
      expect([results(name, batch[-1])].flatten).to eq(runs.first.map { _1[-1] })
    end
  end

  it "keeps its results apart, and lets out: be an operand" do
    q, r = linalg.qr(array([[2.0]]))
    q.fill!(7)
    expect(linalg.inv(r, out: r)).to hold([[0.5]])
    expect(q).to hold([[7.0]])
  end

  describe "shapes and dtypes" do
    answers([2, 4, 3, 5]) { linalg.solve(Belay.eye(3).broadcast_to([2, 1, 3, 3]), Belay.ones(4, 3, 5)).shape }
    answers([[0, 3, 3], [0, 2], [0, 2, 2]]) { linalg.svd(Belay.zeros(0, 3, 2)).map { _1.wait.shape } }
    answers([[2, 0], [2, 0, 0]]) { linalg.eigh(Belay.zeros(2, 0, 0)).map { _1.wait.shape } }
    answers([[3, 0], [0, 0]]) { linalg.qr(Belay.zeros(3, 0)).map { _1.wait.shape } }
    gives([]) { linalg.inv(Belay.eye(0)) }
    gives([[]]) { linalg.solve([[2]], [[]]) }
    gives([[1.0, 0.0], [0.0, 1.0]]) { linalg.qr(Belay.zeros(2, 0), mode: :complete).first }
    gives([1.0], :float64) { linalg.solve(Belay.eye(1), array([1], :int8)) }
    gives([[1.0]], :float64) { linalg.inv(array([[true]])) }
    gives([1.0], :float32) { linalg.solve(array([[1]], :float16), array([1], :bfloat16)) }
    gives([1.0], :bfloat16) { linalg.solve(array([[1.003]], :bfloat16), [1.003]) }
    answers(%i[float16 float16]) { linalg.eigh(array([[1]], :float16)).map(&:dtype) }

    refuses(Belay::ShapeError, /square.*\[2, 3\]/) { linalg.inv(grid) }
    refuses(Belay::ShapeError, /matrix.*\[3\]/) { linalg.svd(counting(3)) }
    refuses(Belay::ShapeError, /\[3\].*\[2, 2\]/) { linalg.solve(Belay.eye(2), counting(3)) }
    refuses(Belay::ShapeError, /\[3, 2, 1\]/) { linalg.solve(counting(2, 2, 2), counting(3, 2, 1)) }
    refuses(Belay::ShapeError, /lstsq/) { linalg.lstsq(counting(2, 2, 2), counting(2)) }
    refuses(Belay::ShapeError, /1 or 2 axes/) { linalg.norm(counting(2, 2, 2), 1) }
    refuses(ArgumentError, /vector.*:fro/) { linalg.norm(counting(2), :fro) }
    refuses(ArgumentError, /matrix.*3/) { linalg.norm(grid, 3) }
    refuses(ArgumentError, /NaN/) { linalg.norm(counting(2), Float::NAN) }
    refuses(ArgumentError, /:raw.*:complete/) { linalg.qr(grid, mode: :raw) }
    refuses(ArgumentError, /trans must be 0, 1 or 2/) { linalg.solve_triangular([[1]], [1], trans: 3) }
    refuses(Belay::LinAlgError, /singular/) { linalg.solve_triangular([[1, 1], [1, 0]], [1, 1]).wait }
    refuses(ArgumentError, /rcond must be 0 or more/) { linalg.pinv(grid, -1) }
    refuses(ArgumentError, /tol or rtol/) { linalg.matrix_rank(grid, 1, rtol: 1) }
    refuses(Belay::ShapeError, /square/) { linalg.matrix_power(grid, 2) }
    refuses(ArgumentError, /several/) { linalg.svd(grid, out: Belay.zeros(2)) }
  end

  in_each_engine do
    it "fails a singular matrix's inverse at the read, naming its line, and nothing else", :unchecked do
      line = __LINE__ + 1
      inverse = linalg.inv(array([[1, 2], [2, 4]]))
      expect { inverse.to_a }.to raise_error(Belay::LinAlgError, /singular.*inv.*linalg_spec.rb:#{line}\b/)
      expect(linalg.inv(array([[2]]))).to hold([[0.5]])
    end

    it "finds that equal rows are singular, though 49 times its reciprocal is not 1" do
      x = linalg.solve([[49, 49], [49, 49]], [1, 2])
      expect { x.wait }.to raise_error(Belay::LinAlgError, /singular/)
    end

    { inv: /singular/, cholesky: /not positive definite/ }.to_a.product([3, 400]) do |(name, cause), n|
      it "names the first matrix of order #{n} in a batch that has no #{name}" do
        result = Belay.invoke(name, (identity(n) * [[1, 1], [0, 0]].map { _1.zip.zip }).to(SpecDevice::NAME))
        expect { result.wait }.to raise_error(Belay::LinAlgError, /#{cause} at \[1, 0\] of the batch/)
      end
    end
  end

  [Float::NAN, Float::INFINITY].product([3, 140]) do |intruder, n|
    it "spreads or refuses #{intruder} at order #{n}" do
      a = positive(n, n).tap { _1[true, 1] = intruder }
      spread = [results(:inv, a), results(:det, a), *results(:qr, a)]
      expect(spread.map { _1.isfinite.all? }).to all(be(false))
      [*results(:eigh, a), *results(:svd, a), results(:cholesky, a), results(:lstsq, a, a)].each do |refused|
        expect { refused.wait }.to raise_error(Belay::LinAlgError, /NaN or an infinity/)
      end
    end
  end
end
