# frozen_string_literal: true

# The parts of complex numbers.
module OperationTable
  computes(:real, [1.0, -3.0], :float32) { array([1 + 2i, -3 - 1i]) }
  computes(:real, [1, 2], :int8) { array([1, 2], :int8) }
  computes(:imag, [[2.0], [-1.0]], :float64) { array([[1 + 2i, -3 - 1i]], :complex128).T }
  computes(:imag, [0, 0], :int8) { array([1, 2], :int8) }
  computes(:conj, [Complex(1.0, -2.0), Complex(3.0, -0.0)], :complex64) { array([1 + 2i, 3]) }
  computes(:conj, [1.5], :float32) { array([1.5]) }
  computes(:angle, about([Math::PI / 4, Math::PI, -Math::PI, 0]), :float32) do
    array([1 + 1i, -1, Complex(-1, -0.0), 0])
  end
  computes(:angle, about([0, Math::PI]), :float64) { array([2, -2]) }
end
