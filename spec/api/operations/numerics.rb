# frozen_string_literal: true

# The bits of floats, calculus on samples, and polynomials.
module OperationTable
  computes(:round, [1.23, -0.0, 1e308, INF, NAN]) { [doubles(1.234, -0.004, 1e308, INF, NAN), 2] }
  computes(:round, [20, -20, 40, (2**62) - 4], :int64) { [array([15, -25, 36, (2**62) - 3]), -1] }
  computes(:isclose, [true, false, true, false], :bool) { [doubles(0.1 + 0.2, 1, INF, NAN), [0.3, 1.1, INF, NAN]] }
  computes(:isclose, [true, true], :bool, atol: 0.2, equal_nan: true) { [array([1, NAN]), [1.1, NAN]] }
  computes(:copysign, [-1.0, 2.0, -0.0, -INF], :float32) { [array([1, -2, 0, INF]), [-0.0, 0, -3, -1]] }
  computes(:signbit, [true, true, false, false], :bool) { array([-INF, -0.0, 0, 1]) }
  computes(:nextafter, [1.0.next_float, 1.0.prev_float, 5e-324, -0.0, Float::MAX, INF, NAN]) do
    [doubles(1, 1, 0, -5e-324, INF, Float::MAX, INF), [2, 0, 1, 1, 0, INF, NAN]]
  end
  computes(:logaddexp, about([1000 + Math.log(2), 3, -INF, INF, NAN]), :float32) do
    [array([1000, 3, -INF, INF, NAN]), [1000, -INF, -INF, INF, 0]]
  end
  computes(:deg2rad, about([Math::PI, -Math::PI / 4]), :float64) { array([180, -45]) }
  computes(:rad2deg, about([180, -45]), :float32) { array([Math::PI, -Math::PI / 4]) }

  computes(:gradient, [2.0, NAN, 4.0, NAN, 2.0], :float32) { [array([0, 1, NAN, 5, 6]), 0.5] }
  computes(:gradient, [[0.0, 2.0, 6.0]], :float32, axis: 1, edge_order: 2) do
    [array([[0.0, 1, 9]]), [1_700_000_000, 1_700_000_001, 1_700_000_003]]
  end
  computes(:trapezoid, 6.5, :float32) { [array([1.0, 2, 3]), [1_700_000_000.5, 1_700_000_001.5, 1_700_000_003.5]] }
  computes(:trapezoid, [400.0], :float64, dx: 2, axis: 0) { array([[200], [200]], :uint8) }
  computes(:polyval, [3.0, 1.5], :float32) { [array([2.0, 0, 1]), [1, 0.5]] }
  computes(:polyfit, about([2, -1, 3]), :float64) { [array([-1.0, 0, 1, 2]), [6, 3, 4, 9], 2] }
end
