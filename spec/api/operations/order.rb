# frozen_string_literal: true

# Gathering, sorting and searching.
module OperationTable
  computes(:take, [[5, 0], [3, 3]], :int64) { [grid, [[-1, 0], [3, 3]]] }
  computes(:take, [[2, 0], [5, 3]], :int64, axis: 1) { [grid, array([2, 0], :uint8)] }
  computes(:take, [3, 4, 5], :int64, axis: 0) { [grid, 1] }
  computes(:take_along_axis, [[2, 2], [3, 4]], :int64, axis: 1) { [grid, array([[2, -1], [0, 1]])] }
  computes(:take_along_axis, [[3, 1, 5]], :int64, axis: 0) { [grid, [[1, 0, 1]]] }
  updates(:scatter_add!, [[0, 1, 2], [6, 7, 8]], :int64) { [grid, [1, -1], [[1], [2]]] }
  updates(:scatter_add!, [[10, 1, 22], [13, 4, 25]], :int64, axis: 1) { [grid, array([2, 0, 2]), 10] }
  computes(:one_hot, [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]], :float64) { [array([2, 0]), 3] }
  computes(:one_hot, [0.0, 1.0], :float32, dtype: :float32) { [array(1), 2] }
  computes(:one_hot, [false, true], :bool, dtype: :bool) { [array(1, :uint8), 2] }
  lists(:nonzero, [[0, 1, 1], [1, 0, 2]]) { array([[-0.0, 2, 0], [NAN, 0, -1]]) }

  computes(:sort, [-INF, 0.0, -0.0, 1.5, INF, NAN], :float32) { array([NAN, 0.0, INF, 1.5, -0.0, -INF]) }
  computes(:sort, [NAN, 1.5, 0.0, -0.0], :float16, descending: true) { array([0.0, 1.5, NAN, -0.0], :float16) }
  computes(:sort, [[1, 2], [3, 4]], :int64, axis: 0) { array([[3, 2], [1, 4]]) }
  computes(:sort, [1, 2, 3, 4], :int64, axis: nil) { array([[3, 2], [1, 4]]) }
  computes(:argsort, [1, 3, 0, 2], :int64) { array([7, 2, 7, 2], :uint8) }
  computes(:argsort, [0, 2, 1, 3], :int64, descending: true) { array([7, 2, 7, 2], :uint8) }
  lists(:topk, [[NAN, 7.0, 7.0], [3, 0, 2]]) { [array([7, 2, 7, NAN, 7]), 3] }
  lists(:topk, [[[1, 2]], [[1, 0]]], axis: 0, largest: false) { [array([[3, 2], [1, 2]]), 1] }
  computes(:searchsorted, [0, 1, 3, 4], :int64) { [array([1, 2, 2, 5]), [0, 2, 2.5, 9]] }
  computes(:searchsorted, [[3], [4]], :int64, side: :right) { [array([1, 2, 2, 5]), array([[2], [5]], :int8)] }
end
