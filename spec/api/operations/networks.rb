# frozen_string_literal: true

# Networks. Values that are not exact come from PyTorch in float64.
module OperationTable
  computes(:relu, [0.0, 0.0, -0.0, 1.5, INF, NAN], :float32) { array([-INF, -2, -0.0, 1.5, INF, NAN]) }
  computes(:relu, [0, 0, 127], :int8) { array([-128, 0, 127], :int8) }
  computes(:sigmoid, [0.0, 0.5, 1.0, NAN], :float32) { array([-INF, 0, INF, NAN]) }
  computes(:sigmoid, about([0.2689414213699951, 0.8807970779778823]), :float64) { array([-1, 2]) }
  computes(:silu, about([-0.2689414213699951, 1.7615941559557646]), :float64) { array([-1, 2]) }
  computes(:gelu, about([-0.15865525393145702, 1.9544997361036416]), :float64) { array([-1, 2]) }
  computes(:gelu, about([-0.1588080093917233, 1.954597694087775]), approximate: true) { array([-1, 2]) }

  [[:silu, {}], [:gelu, {}], [:gelu, { approximate: true }]].each do |name, options|
    computes(name, [-0.0, -0.0, 0.0, INF, NAN], :float32, **options) { array([-INF, -0.0, 0, INF, NAN]) }
  end

  computes(:softmax, about([0.04742587317756679, 0.9525741268224334]), :float64) { array([-1, 2]) }
  computes(:softmax, [[0.5, 0.5], [1.0, 0.0]], :float32) { array([[7, 7], [7, -INF]]) }
  computes(:softmax, [[0.5, 1.0], [0.5, 0.0]], :float16, axis: 0) { array([[7, 7], [7, -INF]], :float16) }
  computes(:log_softmax, about([-3.048587351573742, -0.048587351573741965]), :float64) { array([-1, 2]) }
  computes(:log_softmax, [[-1000.0], [0.0], [-INF]], :float32, axis: 0) { array([[0], [1000], [-INF]]) }

  computes(:layer_norm, about([-0.9999977777851852, 0.9999977777851852]), :float64) { array([-1, 2]) }
  computes(:layer_norm, [[8.0, 23.0], [12.0, 17.0]], eps: 0) { [array([[1.0, 3], [8, 0]]), [2, 3], [10, 20]] }
  computes(:layer_norm, [-1.0, 1.5], :float64, eps: 3) { [array([1.0, 3]), doubles(2, 3)] }
  computes(:layer_norm, [9.0, 21.0], :float32, eps: 0) { [array([1.0, 3]), nil, [10, 20]] }
  computes(:layer_norm, [8.0, 23.0], weight: [2, 3], bias: [10, 20], eps: 0) { array([1.0, 3]) }

  computes(:linear, [[5.0], [14.0]], :float64) { [grid, counting(1, 3)] }
  computes(:linear, [[5.5, 13.0], [14.5, 49.0]], :float32) { [grid.astype(:float32), grid.to_a, [0.5, -1]] }
  computes(:linear, [6.0, 16.0], :float64, bias: [1, 2]) { [counting(3), grid] }
  computes(:linear, [[1.0, 2.0]], :float32) { [Belay.ones(1, 0), Belay.ones(2, 0), [1, 2]] }

  computes(:dropout, [1.5, -2.0, INF], :float32) { [array([1.5, -2, INF]), 0] }
  computes(:dropout, [0.0, -0.0, NAN], :float32) { [array([1.5, -2, INF]), 1] }

  computes(:cross_entropy, about(1.4076059644443806), :float64) { [grid, [2, 0]] }
  computes(:cross_entropy, 500.0, :float32) { [array([[0, 1000.0], [0, 1000]]), array([0, 1], :uint8)] }
  computes(:cross_entropy, 1000.0, :float32) { [array([0, 1000.0]), 0] }
end
