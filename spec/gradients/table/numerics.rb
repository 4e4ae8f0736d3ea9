# frozen_string_literal: true

# The bits of floats, calculus on samples, and polynomials.
module GradientTable
  no_gradient :isclose, :signbit

  row :deg2rad, [2, 3]
  row :rad2deg, [2, 3], range: -0.02..0.02
  %i[copysign logaddexp nextafter].each { |name| row name, [2, 3], [3] }
  row(:logaddexp, [3]) { |a| a.logaddexp(a.dup) }
  row :round, [2, 3], with: [1]
  row :gradient, [3, 4], with: [0.5]
  row(:gradient, [2, 4], [4]) { |y, x| y.gradient((x * 0.1) + [0, 1, 2, 4], axis: 1, edge_order: 2) }
  row(:gradient, [4], [4]) { |y, x| y.gradient(x.cumsum.square + [0, 20, 60, 150]) }
  row :trapezoid, [2, 4], [4]
  row :polyval, [3], [2, 2]
  row(:polyfit, [5], [5, 2], [5]) { |x, y, w| x.polyfit(y, 2, w: w + 3) }
end
