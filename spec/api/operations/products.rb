# frozen_string_literal: true

# Products.
module OperationTable
  (ApiHelper::DTYPES - [:bool]).each do |dtype|
    product = ApiHelper::FLOATS.include?(dtype) ? [[5.0, 14.0], [14.0, 50.0]] : [[5, 14], [14, 50]]
    computes(:matmul, product, dtype) { grid.astype(dtype).then { [_1, _1.T] } }
  end

  %i[matmul dot].each do |name|
    computes(name, [[10, 13], [28, 40]]) { [grid, counting(3, 2)] }
    computes(name, [5, 14]) { [grid, counting(3)] }
    computes(name, [3, 4, 5]) { [counting(2), grid] }
    computes(name, 1) { [counting(3), counting(3).flip] }
    computes(name, [[0.0], [0.0]]) { [Belay.ones(2, 0), Belay.ones(0, 1)] }
    computes(name, [[1, 3], [5, 7]]) { [counting(2, 2, 2), counting(2)] }
  end

  computes(:matmul, [[[1]], [[13]]]) { [counting(2, 1, 2), counting(2, 2, 1)] }
  computes(:matmul, [[[[1]], [[3]]], [[[3]], [[13]]]]) { [counting(2, 1, 1, 2), counting(2, 2, 1)] }
  computes(:matmul, [true, false], :bool) { [array([[true, true], [false, false]]), array([true, true])] }
  computes(:matmul, (2**62) + 1) { [array([2**31, 1]), array([2**31, 1])] }
  computes(:matmul, [NAN]) { [array([[0.0, 1.0]]), array([INF, 1.0])] }
  computes(:matmul, [0.1], :float64) { [doubles([1]), [0.1]] }
  computes(:matmul, 5000.0, :float16) { [Belay.ones(5000, dtype: :float16)] * 2 }
  computes(:dot, [[[[1], [3]]], [[[3], [13]]]]) { [counting(2, 1, 2), counting(2, 2, 1)] }
  computes(:dot, [0, 3]) { [counting(2), array(3)] }
  computes(:convolve, [0, 0, 1, 4, 4]) { [counting(3), counting(3)] }
  computes(:convolve, [2, 5, 8, 3], mode: :same) { [array([1, 2]), array([2, 1, 6, -9])] }
  computes(:convolve, [5, 8], mode: :valid) { [array([2, 1, 6]), array([1, 2])] }
  computes(:convolve, [false, true, true], :bool) { [array([false, true]), array([true, true])] }
  computes(:convolve, [5000.0], :float16, mode: :valid) { [Belay.ones(5000, dtype: :float16)] * 2 }
  computes(:convolve, [(2.0**24) + 1000], :float32, mode: :valid) do
    [array([2**24, *Array.new(1000, 1)], :float32), Belay.ones(1001, dtype: :float32)]
  end
  computes(:einsum, [[10, 13], [28, 40]]) { ["ij,jk->ik", grid, counting(3, 2)] }
  computes(:einsum, [[0, 3], [1, 4], [2, 5]]) { ["ji", grid] }
  computes(:einsum, [0, 3]) { ["ii->i", counting(2, 2)] }
  computes(:einsum, [5.0, 14.0], :float32) { ["...i, i", grid.astype(:float32), [0, 1, 2]] }
  computes(:einsum, 44, :int8) { ["i->", array([100, 100, 100], :int8)] }
  computes(:einsum, [true, false], :bool) { ["ij->i", array([[true, true], [false, false]])] }
  computes(:einsum, 900.0, :float16) { ["i,i,", array([300], :float16), array([300], :float16), 0.01] }
  computes(:einsum, 0.0 + 2.0i, :complex64) { ["i,i", *[array([1 + 1i], :complex64)] * 2] }
  computes(:tensordot, 55) { [grid, grid] }
  computes(:tensordot, [3, 4, 5], axes: [0, 0]) { [grid, counting(2)] }
  computes(:tensordot, [[0.0, 0.0], [0.5, 1.0]], :float64, axes: 0) { [counting(2), [0.5, 1]] }
  computes(:vecdot, [5, 14]) { [grid, counting(3)] }
  computes(:vecdot, [9, 17, 29], axis: 0) { [grid, grid] }
  computes(:vecdot, 3.0 - 1.0i, :complex64) { [array([1 + 1i, 1], :complex64), [1, 2]] }
  computes(:kron, [[0, 0, 0, 0, 1, 2], [0, 0, 0, 3, 4, 5]]) { [counting(2), grid] }
  computes(:cross, [[0, 2, -1], [0, 5, -4]]) { [grid, [1, 0, 0]] }
  computes(:cross, [[0.0], [0.0], [0.5]], :float32, axis: 0) { [array([[0.5], [0], [0]]), [0, 1, 0]] }
  computes(:trace, 4) { grid }
  computes(:trace, [1.0, 5.0], :float32, offset: 1, axis1: 1, axis2: 2, dtype: :float32) { counting(2, 2, 2) }
  computes(:outer, [[0, 0, 0], [0, 1, 2]]) { [counting(2), counting(3)] }
  computes(:outer, [[0.0], [1.0], [0.5], [1.5]], :float64) { [counting(2, 2).T, array(0.5)] }
end
