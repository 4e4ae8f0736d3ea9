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
  computes(:outer, [[0, 0, 0], [0, 1, 2]]) { [counting(2), counting(3)] }
  computes(:outer, [[0.0], [1.0], [0.5], [1.5]], :float64) { [counting(2, 2).T, array(0.5)] }
end
