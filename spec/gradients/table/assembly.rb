# frozen_string_literal: true

# Giving arrays more axes, putting them together, and adding or removing positions.
module GradientTable
  %i[vstack hstack column_stack].each { |name| row(name, [3], [3]) { |a, b| Belay.invoke(name, [a, b, a]) } }
  %i[atleast_1d atleast_2d unstack diag].each { |name| row name, [3] }
  %i[append meshgrid broadcast_arrays].each { |name| row name, [2, 1], [3] }
  row :diag, [2], with: [-1]
  row :delete, [3, 4], with: [[0, 2]], axis: 1
  row(:insert, [2, 3], [2]) { |a, b| a.insert(1, b, axis: 1) }
  row(:insert, [2, 3], [3]) { |a, b| a.insert([2, 0, 2], b, axis: 1) }
end
