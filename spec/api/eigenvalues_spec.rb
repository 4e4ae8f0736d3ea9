# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Belay::Linalg.eig", device: :cpu do
  include ApiHelper

  def noise(*shape) = Belay::Random.new(shape.sum).normal(shape)
  def eye(n, k = 0) = Belay.eye(n, k:)
  def cycle(n) = eye(n).roll(1, axis: 0)
  def bell = (-Belay.linspace(0, 25, 30).square).exp
  def rotated(a) = Belay::Linalg.qr(noise(*a.shape)).first.then { _1.matmul(a).matmul(_1.T) }
  def miss(a, values, vectors) = (a.matmul(vectors) - (vectors * values)).abs.max.item / a.abs.max.item.next_float
  def eigvals(a) = Belay::Linalg.eigvals(a).to_a

  # Pairs that weak links join, on which the usual shifts make no progress.
  def linked_swaps(n, link) = eye(n).kron([[0, 1], [1, 0]]) + cycle(n).kron([[0, link], [0, 0]])

  def expect_eig(a)
    values, vectors = Belay::Linalg.eig(a)
    expect(miss(a, values, vectors)).to be <= 20 * a.shape.last * Float::EPSILON
    expect(Belay::Linalg.norm(vectors, axis: 0).to_a).to all(be_within(1e-14).of(1))
    expect(eigvals(a)).to eq(values.to_a)
  end

  {
    "noise" => -> { noise(150, 150) },
    "a symmetric matrix" => -> { noise(20, 20).then { _1 + _1.T } },
    "a skew-symmetric matrix" => -> { eye(21, 1) - eye(21, -1) },
    "zeros" => -> { eye(5) * 0 },
    "ones" => -> { Belay.ones(40, 40) },
    "a cycle" => -> { cycle(12) },
    "weakly linked swaps" => -> { linked_swaps(4, 1e-9) },
    "two weakly linked rotations" => -> { doubles([0, 1, 0, 0], [1, 0, 1e-8, 0], [0, -1e-8, 0, 1], [0, 0, 1, 0]) },
    "a Jordan block" => -> { eye(60) + eye(60, 1) },
    "a nilpotent matrix in another basis" => -> { rotated(eye(9, 1)) },
    "a matrix that fades into subnormal numbers" => -> { bell.outer(bell) },
    "huge numbers" => -> { noise(9, 9) * 1e300 },
    "tiny numbers" => -> { noise(9, 9) * 1e-300 }
  }.each do |kind, matrix|
    it "decomposes #{kind}, real or complex" do
      a = instance_exec(&matrix)
      [a, a * 1i, a + (a.flip(axis: 0) * 0.5i)].each { expect_eig(_1) }
      values = eigvals(a)
      expect(values.map(&:conj)).to all(satisfy { values.include?(_1) })
    end

    it "gives eigh's values in eigvalsh, for the lower triangle of #{kind}" do
      a = instance_exec(&matrix)
      wanted = Belay::Linalg.eigh(a).first
      expect((Belay::Linalg.eigvalsh(a) - wanted).abs.max.item).to be <= 1e-14 * wanted.abs.max.item
    end
  end

  it "reads the eigenvalues of a permuted triangle off its diagonal" do
    order = [3, 0, 5, 1, 4, 2]
    expect(eigvals((noise(6, 6).tril(-1) + (eye(6) * 2))[order][true, order])).to all(eq(2))
  end

  it "is as accurate on a badly scaled matrix as on a similar one that is not" do
    scales = 10.0**Belay.arange(-40, 41, 20)
    found, wanted = [noise(5, 5) * scales.outer(1 / scales), noise(5, 5)].map { eigvals(_1).sort_by(&:rect) }
    expect(found.zip(wanted).map { |x, y| (x - y).abs }).to all(be < 1e-13)
  end

  it "gives eigenvectors that hold, where those of the scaled matrix would not" do
    a = doubles([0, -1e-4, -1e-12], [-1e-10, -0.1, 0], [1, -1e-8, 0])
    expect(miss(a, *Belay::Linalg.eig(a))).to be < 1e-14
  end

  it "gives a real matrix's real eigenvalues real vectors, and a conjugate pair conjugate ones" do
    values, vectors = Belay::Linalg.eig(noise(9, 9))
    real, above = %i[eq gt].map { values.imag.public_send(_1, 0).nonzero.first }
    expect([real.size, above.size]).to all(be > 0)
    expect(vectors[true, real].imag.abs.max.item).to eq(0)
    expect(vectors[true, above + 1]).to eq(vectors[true, above].conj)
  end

  refuses(Belay::LinAlgError, /NaN or an infinity/) { eigvals([[1, Float::INFINITY], [0, 1]]) }
  refuses(Belay::ShapeError, /square/) { eigvals(grid) }
end
