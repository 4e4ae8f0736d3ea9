# frozen_string_literal: true

# Belay::Linalg. Its matrices are either far from singular or exactly so, since in between no two libraries agree.
module Differential
  # The generators' shared steps.
  class Dice
    def matrix_dtype = chance(0.75) ? pick(:float32, :float64) : any_dtype
    def rank = chance(0.04) ? int(20..140) : pick(length, length, int(1..19))
    def batch(size) = size > 19 ? pick([], [], [2]) : Array.new(pick(0, 0, 1, 2)) { length }
    def square_shape = rank.then { mistake? ? pick([_1], [_1, _1 + 1]) : [*batch(_1), _1, _1] }
    def oblong_shape = [rank, rank].then { mistake? ? [_1.first] : [*batch(_1.max), *_1] }
    def finite(shape, dtype = matrix_dtype) = array(shape, dtype, kind: :finite)

    # One element of each column outweighs the rest, on the diagonal unless +pivots+. Sometimes a column is all zero.
    def dominant(shape, pivots: true, zeroed: (int(0..shape.last.to_i) if chance(0.2)))
      dtype = matrix_dtype
      return finite(shape, dtype) if shape.size < 2

      rows = pivots ? shuffle([*0...shape[-2]]) : [*0...shape[-2]]
      array(shape, dtype, kind: :finite) { |*, i, j| j == zeroed ? 0 : entry(dtype, rows[j] == i, shape.last(2).max) }
    end

    # Sometimes one element is not finite.
    def spoil(matrix, intruders = NONFINITE)
      is_spoiled = FLOATS.key?(matrix.dtype) && matrix.values.any? && chance(0.1)
      matrix.values[int(0...matrix.values.size)] = pick(*intruders) if is_spoiled
      matrix
    end

    # Whether elimination meets a NaN or a zero column first is up to the library.
    def system_matrix
      chance(0.3) ? dominant(square_shape) : spoil(dominant(square_shape, zeroed: nil), [Float::NAN])
    end

    def right_side(matrix, leading)
      rows = or_mistaken(matrix.shape[-2] || 1)
      shape = chance(0.4) ? [rows] : [*leading, rows, length]
      chance(0.1) && shape.sum < 20 ? literal(shape) : finite(shape, pick(matrix.dtype, matrix_dtype))
    end

    private

    def entry(dtype, heavy, size)
      return heavy ? real(1.0..2.0) : real(-0.5..0.5) / Math.sqrt(size) if FLOATS.key?(dtype)
      return entry(:float64, heavy, size) + (entry(:float64, false, size) * 1i) if COMPLEX.key?(dtype)
      return heavy ? 1 : 0 if dtype == :bool

      heavy ? int(60..100) : int(0..1)
    end
  end

  generator(%w[inv det slogdet]) { call(system_matrix) }
  generator("solve") { system_matrix.then { call(_1, right_side(_1, within(_1.shape[0...-2]))) } }

  # The matrices are not symmetric, so reading the wrong triangle shows.
  generator("cholesky") { call(spoil(dominant(square_shape, pivots: false)), **some(upper: chance(0.8))) }
  generator(%w[eigh eigvalsh]) { call(spoil(finite(square_shape)), **some(uplo: pick(:L, :U))) }

  generator("qr") { call(spoil(finite(oblong_shape), [Float::NAN]), **some(mode: pick(:reduced, :complete, :r))) }
  generator("svd") { call(spoil(finite(oblong_shape)), **some(full_matrices: chance(0.3), compute_uv: chance(0.5))) }

  generator("lstsq") do
    a = dominant(Array.new(mistake? ? 3 : 2) { rank })
    call(spoil(a), right_side(a, []), **some(rcond: 1e-4))
  end

  generator("solve_triangular") do
    a = dominant(square_shape, pivots: false)
    options = some(lower: true, unit_diagonal: a.dtype.match?(/float|complex/), trans: pick(0, 1, 2, :N, :T, :C))
    call(a, right_side(a, within(a.shape[0...-2])), **options)
  end

  generator("pinv") { call(spoil(dominant(oblong_shape)), 1e-4) }
  generator("matrix_rank") { call(spoil(dominant(oblong_shape)), **pick({}, {}, { tol: 0.01 }, { rtol: 1e-3 })) }
  generator("matrix_power") { call(dominant(square_shape), int(-3..6)) }
  generator("eigvals") { call(spoil(finite(square_shape))) }

  # Blocks of two keep the eigenvalues apart, so that the vectors can be inverted. Every other one has a complex pair.
  generator("eig") do
    shape = square_shape
    dtype = float_dtype.then { _1.end_with?("16") ? :float32 : _1 }
    matrix = array(shape, dtype, kind: :finite) do |*, i, j|
      (entry(dtype, false, shape.last**2) / 3) + { i => i / 2 * 3, i ^ 1 => i % 4 == 1 ? -1 : 1 }.fetch(j || 0, 0)
    end
    call(spoil(matrix))
  end

  generator("norm") do
    order = pick(nil, nil, :fro, :nuc, 0, 1, -1, 2, -2, 3, 0.5, Float::INFINITY, -Float::INFINITY)
    a = array(solid_shape(most: 3000), matrix_dtype, kind: [:nuc, 2, -2].include?(order) ? :finite : :tame)
    axis = pick(nil, axis_of(a), axis_list(a.ndim, 2), axis_list(a.ndim, 2))
    call(a, order, axis:, **some(keepdims: true))
  end
end
