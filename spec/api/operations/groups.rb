# frozen_string_literal: true

# Sets, counts, groups and gaps.
module OperationTable
  computes(:unique, [-1.0, 2.0, NAN], :float32) { array([[2, NAN], [NAN, -1], [2, 2]]) }
  lists(:unique, [[3, 7], [1, 0], [1, 0, 1], [1, 2]], :int64,
        return_index: true, return_inverse: true, return_counts: true) { array([7, 3, 7]) }
  computes(:isin, [[false, true, false], [false, false, true]], :bool) { [grid, [5, 1, 9]] }
  computes(:isin, [false, true, true], :bool, invert: true) { [array([0.1, 0.2, NAN]), [0.1, NAN]] }
  computes(:flatnonzero, [1, 2, 3, 4, 5], :int64) { grid }
  computes(:lexsort, [1, 2, 0], :int64) { [[array([9.0, 8, 7]), array([1, 0, 1])]] }
  lists(:unravel_index, [[0, 1], [1, 2]], :int64) { [array([1, 5], :uint8), [2, 3]] }

  computes(:bincount, [1, 0, 2, 0], :int64, minlength: 4) { array([0, 2, 2], :uint8) }
  computes(:bincount, [0.1, 0.0, 2.5], :float64, weights: [0.1, 0.5, 2]) { array([0, 2, 2]) }
  lists(:histogram, [[3, 1], [0.0, 2.0, 4.0]], bins: 2) { array([0.0, 1, 1, 4]) }
  lists(:histogram, [[1, 2], [1, 2, 3]], :int64, bins: [1, 2, 3]) { grid }
  lists(:histogram, [[0.125, 0.375], [0.0, 2.0, 4.0]], :float64, bins: 2, range: 0..4, density: true) do
    array([1, 2, 3, 4, 5])
  end
  computes(:digitize, [[0, 1, 1], [2, 2, 2]], :int64) { [grid, [0.5, 3]] }
  computes(:digitize, [[2, 1, 1], [1, 0, 0]], :int64, right: true) { [grid, [3, 0.5]] }

  computes(:group_reduce, [4.0, 0.0, 5.0], :float32, count: 3) { [array([1, 5, 3, NAN]), [0, 2, 0, 2], :sum] }
  computes(:group_reduce, [2.0, NAN], :float32, count: 2) { [array([1.0, 5, 3]), [0, 1, 0], :var] }
  computes(:group_reduce, [[NAN] * 3, [3.0, 4.0, 5.0]], :float64, count: 2) { [grid, array([1, 1], :uint8), :max] }
  computes(:group_reduce, [[-1] * 3, [0, 1, 2]], :int64, count: 2, fill_value: -1) { [grid, [1, 1], :first] }
  computes(:group_reduce, [1, 1], :int64, count: 2) { [array([1, NAN, 3]), [0, 0, 1], :count] }

  computes(:ffill, [[NAN, 1.0], [2.0, 1.0], [2.0, 3.0]], :float32) { array([[NAN, 1], [2, NAN], [NAN, 3]]) }
  computes(:ffill, [1.0, 1.0, NAN, 4.0], :float16, limit: 1) { array([1, NAN, NAN, 4], :float16) }
  computes(:bfill, [[2.0, 2.0, NAN]], :float32, axis: 1) { array([[NAN, 2, NAN]]) }
  computes(:interp, [[0.1, 0.1, 0.0], [-0.1, -1.0, -1.0]], :float64, right: -1) { [grid, [1, 3], [0.1, -0.1]] }
  computes(:interp, [15.0, 15.0], :float64, period: 4) { [array([-1.0, 9]), [2, 4], [10, 20]] }
  computes(:nanquantile, [5.0, 20.0], :float32) { [array([0, NAN, 20]), [0.25, 1]] }
  computes(:percentile, [0.5, 3.5], :float64, axis: 1) { [grid, 25] }
  computes(:nanargmin, [1, 0], :int64, axis: 1) { array([[NAN, INF], [2, 2]]) }
  computes(:nanargmax, 2, :int64) { array([NAN, 1, 3]) }
  computes(:average, [0.75, 1.75, 2.75], :float64, axis: 0, weights: [3, 1]) { grid }
  computes(:average, 12.5, :float32, weights: [0.75, 0.25]) { array([10.0, 20]) }
  computes(:ewm_mean, [NAN, 4.0, 4.0, 4.0], :float32, alpha: 0.5) { array([NAN, 4, NAN, INF]) }
  computes(:ewm_var, [NAN, 8.0, 8.0], :float32, alpha: 0.5) { array([0, 4, NAN]) }
  computes(:ewm_var, [0.0, 4.0, NAN, NAN], :float32, alpha: 0.5, bias: true, skipna: false) { array([0, 4, NAN, 1]) }
end
