# frozen_string_literal: true

# Giving arrays more axes, putting them together, and adding or removing positions.
module OperationTable
  computes(:vstack, [[0, 1, 2], [3, 4, 5], [7, 8, 9]], :int64) { [[grid, [7, 8, 9]]] }
  computes(:hstack, [0.5, 2.0, 3.0], :float32) { [[array([0.5, 2]), 3]] }
  computes(:column_stack, [[0, 1, 2, 0], [3, 4, 5, 1]]) { [[grid, counting(2)]] }
  computes(:append, [0, 3, 1, 4, 2, 5, 9]) { [grid.T, 9] }
  computes(:diag, [[0.0, INF, 0.0], [0.0, 0.0, 2.0], [0.0, 0.0, 0.0]], :float32) { [array([INF, 2]), 1] }
  computes(:diag, [[false, false], [true, false]], :bool) { [array([true]), -1] }
  views(:diag, [1, 5]) { [grid, 1] }
  views(:unstack, [[0, 3], [1, 4], [2, 5]], axis: -1) { grid }
  views(:atleast_1d, [7]) { array(7) }
  views(:atleast_2d, [[0, 1]]) { counting(2) }
  lists(:broadcast_arrays, [[[0, 1], [0, 1]], [[7, 7], [8, 8]]]) { [counting(2), [[7], [8]]] }
  lists(:meshgrid, [[[0, 1, 2], [0, 1, 2]], [[7, 7, 7], [8, 8, 8]]]) { [counting(3), [7, 8]] }
  lists(:meshgrid, [[[0], [1]], [[7, 8]]], indexing: :ij, sparse: true) { [counting(2), [7, 8]] }

  computes(:insert, [[0, 7, 1, 2], [3, 8, 4, 5]], axis: 1) { [grid, 1, [7, 8]] }
  computes(:insert, [8, 0, 1, 7, 9, 2, 6], :int64) { [counting(3), array([-1, 0, 2, 3], :int8), [7.5, 8, 9, 6]] }
  computes(:delete, [[0, 2], [3, 5]], axis: 1) { [grid, -2] }
  computes(:delete, [1, 2, 4]) { [grid, [5, 0, -1, 3]] }
  computes(:delete, [1, 3, 5]) { [grid, array([0, 4, -4, 0], :int8)] }
end
