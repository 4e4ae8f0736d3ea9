# frozen_string_literal: true

# Linear algebra.
module OperationTable
  computes(:solve, about([2, 3]), :float64) { [array([[3, 1], [1, 2]]), array([9, 8])] }
  computes(:solve, [[3.0, 4.0], [0.5, 1.0]], :float32) { [array([[0.0, 2.0], [1.0, 0.0]]), [[1, 2], [3, 4]]] }
  computes(:solve, [[2.0, 4.0], [1.0, 2.0]]) { [Belay.eye(2) * [[[1]], [[2]]], [2, 4]] }
  computes(:solve, [[[1.0]], [[2.0]]], :float16) { [array([[2]], :float16), [[[2]], [[4]]]] }
  computes(:solve, [0.05], :float64) { [doubles([2]), [0.1]] }
  computes(:inv, about([[-2, 1], [1.5, -0.5]]), :float64) { array([[1, 2], [3, 4]]) }
  computes(:inv, [[[0.5]], [[0.25]]], :bfloat16) { array([[[2]], [[4]]], :bfloat16) }
  computes(:det, about(-2), :float32) { array([[1.0, 2.0], [3.0, 4.0]]) }
  computes(:det, [0.0, -1.0], :float64) { array([[[1, 2], [2, 4]], [[0, 1], [1, 0]]]) }
  computes(:det, 1.0, :float32) { Belay.zeros(0, 0) }
  computes(:det, about(1)) { Belay.eye(4, dtype: :float64) * [1e200, 1e200, 1e-200, 1e-200] }
  computes(:cholesky, [[2.0, 0.0], [1.0, 2.0]], :float32) { array([[4, NAN], [2, 5]]) }
  computes(:cholesky, [[2.0, 1.0], [0.0, 2.0]], :float64, upper: true) { array([[4, 2], [99, 5]]) }
  lists(:qr, [about([[-0.6], [-0.8]]), about([[-5]])], :float64) { array([[3], [4]]) }
  lists(:qr, [about([[-0.6, -0.8], [-0.8, 0.6]]), about([[-5], [0]])], mode: :complete) { array([[3], [4]]) }
  computes(:qr, about([[-5, -2.2], [0, 0.4]]), :float32, mode: :r) { array([[3.0, 1.0], [4.0, 2.0]]) }
  lists(:svd, [[[1.0]], [2.0], [[1.0]]], :float32) { array([[2.0]]) }
  lists(:svd, [[[1.0, 0.0], [0.0, 1.0]], [], []], :float32) { Belay.zeros(2, 0) }
  computes(:svd, about([45**0.5, 5**0.5]), :float64, compute_uv: false) { array([[3, 0], [4, 5]]) }
  lists(:eigh, [[1.0, 3.0], [[0.0, 1.0], [1.0, 0.0]]], :float32) { array([[3, NAN], [0, 1]]) }
  lists(:eigh, [[1.0, 3.0], [[1.0, 0.0], [0.0, 1.0]]], :float64, uplo: :upper) { array([[1, 0], [7, 3]]) }
  computes(:lstsq, about([1, -0.95]), :float64) { [array([[0, 1], [1, 1], [2, 1], [3, 1]]), [-1, 0.2, 0.9, 2.1]] }
  computes(:lstsq, about([[1], [2]]), :float32) { [array([[1.0, 2.0]]), [[5]]] }
  computes(:lstsq, about([1, 0]), rcond: 0.1) { [doubles([1, 0], [0, 0.01]), [1, 1]] }
  computes(:lstsq, [0.0, 0.0]) { [Belay.zeros(0, 2), Belay.zeros(0)] }
  computes(:solve_triangular, [1.0, 2.0], :float32) { [array([[2, 1], [NAN, 4]]), [4, 8]] }
  computes(:solve_triangular, [[2.0], [1.5]], :float64, lower: true) { [array([[2, 9], [1, 4]]), [[4], [8]]] }
  computes(:solve_triangular, [4.0, -4.0], trans: :T, unit_diagonal: true) { [array([[0, 3], [9, 0]]), [4, 8]] }
  computes(:pinv, about([[0.2], [0.4]]), :float32) { array([[1.0, 2.0]]) }
  computes(:pinv, [[1.0, 0.0], [0.0, 0.0]], rcond: 0.1) { doubles([1, 0], [0, 0.01]) }
  lists(:slogdet, [[0.0, -1.0], [-INF, 0.0]], :float64) { array([[[1, 2], [2, 4]], [[0, 1], [1, 0]]]) }
  lists(:slogdet, [1.0, about(600 * Math.log(10))]) { Belay.eye(2, dtype: :float64) * 1e300 }
  computes(:eigvalsh, about([1, 3]), :float32) { array([[2, NAN], [1, 2]]) }
  lists(:eig, [[Complex(2.0, 0.0)], [[Complex(1.0, 0.0)]]], :complex128) { array([[2]]) }
  computes(:eigvals, [0.0 + 1.0i, 0.0 - 1.0i], :complex64) { array([[0.0, -1.0], [1.0, 0.0]]) }
  computes(:matrix_rank, [1, 2], :int64) { array([[[0.1, 0.2], [0.3, 0.6]], [[0, 1], [1, 0]]]) }
  computes(:matrix_rank, 1, tol: 0.1) { doubles([1, 0], [0, 0.01]) }
  computes(:matrix_rank, 0) { Belay.zeros(0, 3) }
  computes(:matrix_power, [[89, 55], [55, 34]], :int64) { [array([[1, 1], [1, 0]]), 10] }
  computes(:matrix_power, [[[1.0]], [[1.0]]], :float32) { [array([[[2.0]], [[NAN]]]), 0] }
  computes(:matrix_power, [[3]], :int8) { [array([[3]], :int8), 1] }
  computes(:matrix_power, [[0.125]], :float16) { [array([[2]], :float16), -3] }

  computes(:norm, 13.0, :float64) { array([[[5, -12]]]) }
  computes(:norm, 2.0, :float32) { array(-2.0) }
  computes(:norm, [[5.0], [0.0]], :float32, axis: -1, keepdims: true) { array([[3.0, 4.0], [0.0, 0.0]]) }
  computes(:norm, 500.0, :float16) { array([300, 400], :float16) }
  computes(:norm, about(5e30), :float32) { array([3e30, 4e30]) }
  computes(:norm, about([5e300, 5e-300, 0, INF, NAN]), axis: 0) do
    doubles([3e300, 3e-300, 0, INF, NAN], [4e300, 4e-300, 0, 1e300, 1])
  end
  computes(:norm, about(1e35 * (2**0.05)), :float32, ord: 20) { array([1e35, -1e35]) }
  computes(:norm, about(5e-311), ord: -1) { doubles(1e-310, 1e-310) }
  computes(:norm, 0.0, ord: INF) { Belay.zeros(0) }
  { 0 => 2, 1 => 7, 2 => 5, 3 => Math.cbrt(91), -1 => 0, INF => 4, -INF => 0 }.each do |ord, norm|
    computes(:norm, about(norm), :float64) { [array([3, 0, -4]), ord] }
  end
  { fro: 50**0.5, nuc: 80**0.5, 1 => 7, -1 => 5, 2 => 45**0.5, -2 => 5**0.5, INF => 9, -INF => 3 }.each do |ord, norm|
    computes(:norm, about(norm), :float64, ord:) { array([[3, 0], [-4, 5]]) }
    computes(:norm, about([norm]), :float32, ord:, axis: [2, 0]) { array([[[3.0, -4.0]], [[0.0, 5.0]]]) }
  end
end
