# frozen_string_literal: true

# Reductions.
module OperationTable
  # Of [[4, 1, 7], [2, 8, 2]]: over everything, over axis 0 and over axis 1.
  {
    sum: [24, [6, 9, 9], [12, 12]], prod: [896, [8, 8, 14], [28, 32]], mean: [4.0, [3.0, 4.5, 4.5], [4.0, 4.0]],
    var: [7.0, [1.0, 12.25, 6.25], [6.0, 8.0]], std: [7**0.5, [1.0, 3.5, 2.5], [6**0.5, 8**0.5]],
    min: [1, [2, 1, 2], [1, 2]], max: [8, [4, 8, 7], [7, 8]], argmin: [1, [1, 0, 1], [1, 0]],
    argmax: [4, [0, 1, 0], [2, 1]], median: [3.0, [3.0, 4.5, 4.5], [4.0, 2.0]], count_nonzero: [6, [2, 2, 2], [3, 3]],
    logsumexp: [8.330787872893783, [4.126928011042972, 8.000911466453774, 7.006715348489118],
                [7.050945763522998, 8.004945256391496]]
  }.each do |name, (whole, columns, rows)|
    wrap = whole.is_a?(Float) ? method(:about) : :itself.to_proc
    names = %i[sum mean var std min max median].include?(name) ? [name, :"nan#{name}"] : [name]
    names.each do |each_name|
      computes(each_name, wrap.call(whole)) { array([[4, 1, 7], [2, 8, 2]]) }
      computes(each_name, wrap.call([[whole]]), keepdims: true) { array([[4, 1, 7], [2, 8, 2]]) }
      computes(each_name, wrap.call(columns), axis: 0) { array([[4, 2], [1, 8], [7, 2]]).T }
      computes(each_name, wrap.call(rows.zip), axis: -1, keepdims: true) { array([[2, 8, 2], [7, 1, 4]]).flip }
    end
  end

  # Of [1, NaN, 3], and of nothing but NaN.
  { sum: 4.0, mean: 2.0, var: 1.0, std: 1.0, min: 1.0, max: 3.0, median: 2.0 }.each do |name, value|
    computes(name, NAN, :float32) { array([1, NAN, 3]) }
    computes(:"nan#{name}", [value, name == :sum ? 0.0 : NAN], :float32, axis: 1) { array([[1, NAN, 3], [NAN] * 3]) }
  end

  { sum: 0.0, prod: 1.0, mean: NAN, var: NAN, all: true, any: false, count_nonzero: 0, logsumexp: -INF, median: NAN }
    .each { |name, identity| computes(name, [identity, identity], axis: 0) { Belay.zeros(0, 2) } }
  computes(:max, [], axis: 1) { Belay.zeros(0, 2) }

  computes(:sum, [60, 92, 124], axis: [0, -1]) { counting(2, 3, 4) }
  computes(:sum, [0, 1], axis: []) { counting(2) }
  computes(:sum, 15, axis: nil) { grid }
  computes(:sum, 7) { array(7) }
  computes(:sum, 300, :int64) { array([100, 100, 100], :int8) }
  computes(:sum, 44, :int8, dtype: :int8) { array([100, 100, 100], :int8) }
  computes(:sum, (2**62) + 1) { array([2**62, 1]) }
  computes(:sum, 16_777_217.0, :float64, dtype: :float64) { array([16_777_216.0, 1.0]) }
  computes(:sum, 5000.0, :float16) { Belay.ones(5000, dtype: :float16) }
  computes(:sum, 6000) { counting(4).broadcast_to([1000, 4]) }
  computes(:prod, 2.0**80, :float64, dtype: :float64) { array([2**40, 2**40]) }
  computes(:mean, 2.5, :float32, dtype: :float32) { grid }
  computes(:mean, 60_000.0, :float16) { Belay.full(100, 60_000, dtype: :float16) }
  computes(:mean, 2.0**62, :float64) { Belay.full(4, 2**62) }
  computes(:var, about(3.5), ddof: 1) { grid }
  computes(:var, about(1), :float64, ddof: 1) { doubles(1, 2, 3) + 1e9 }
  computes(:var, NAN, ddof: 1) { doubles(1) }
  computes(:var, 0.25, :float64, dtype: :float64) { array([1.0, 2.0]) }
  computes(:std, about([1, 1]), :float32, axis: 1, ddof: 1, dtype: :float32) { grid }
  computes(:nanvar, 2.0, ddof: 1) { doubles(1, NAN, 3) }
  computes(:nanstd, about(2**0.5), ddof: 1) { doubles(1, NAN, 3) }
  { var: INF, std: INF, nanvar: NAN, nanstd: NAN }.each do |name, unfree|
    %i[int8 float64].each { |dtype| computes(name, unfree, ddof: 2) { array([1, 3], dtype) } }
  end
  computes(:max, (2**64) - 1, :uint64) { array([1, (2**64) - 1], :uint64) }
  computes(:max, -INF) { doubles(-INF) }
  computes(:argmax, 1, :int64) { array([1, NAN, 9, NAN]) }
  computes(:argmin, 1, :int64) { array([1, NAN, -9, NAN]) }
  computes(:argmax, 3) { array([[4, 1, 7], [2, 8, 2]]).T }
  computes(:argmax, 0) { Belay.ones(300_000) }
  computes(:all, [false, true], :bool, axis: 1) { grid }
  computes(:any, [[false, true]], :bool, axis: 0, keepdims: true) { array([[0, NAN], [-0.0, 0]]) }
  computes(:count_nonzero, 2, :int64) { array([0, -0.0, NAN, 0.5]) }
  computes(:logsumexp, about([1000 + Math.log(2), -INF, INF]), axis: 1) { doubles([1000] * 2, [-INF] * 2, [INF, 1]) }
  computes(:median, [7.5, 11.5, 15.5], axis: [0, 2]) { counting(2, 3, 4) }
  computes(:quantile, 1.25, :float64) { [grid, 0.25] }
  computes(:quantile, [[2.0], [5.0]], axis: 1, keepdims: true) { [grid, 1] }
  computes(:quantile, [[0.0, 3.0], [1.5, 4.5]], axis: 1) { [grid.astype(:float64), [0, 0.75]] }
  computes(:quantile, NAN, :float32) { [array([1, NAN]), 0] }

  computes(:ptp, 5, :int64) { grid }
  computes(:ptp, [[2], [2]], axis: 1, keepdims: true) { grid }
  computes(:ptp, [1.5, NAN], :float32, axis: -1) { array([[1, 2.5], [NAN, 0]]) }
end
