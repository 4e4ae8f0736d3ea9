# frozen_string_literal: true

# Products over chosen axes, and the compositions in Belay::Linalg.
module GradientTable
  { "bhqd,bhkd->bhqk" => [[2, 1, 2, 3], [2, 2, 2, 3]], "iij->ji" => [[2, 2, 3]], "ii" => [[3, 3]],
    "ij,jk,kl" => [[2, 3], [3, 2], [2, 2]], "...i,...i" => [[2, 3], [2, 3]], "i,jk->ki" => [[2], [3, 2]] }
    .each { |subscripts, shapes| row(:einsum, *shapes) { |*operands| Belay.einsum(subscripts, *operands) } }
  row :tensordot, [2, 3, 2], [2, 2, 3], axes: [[1, 0], [2, 1]]
  row :vecdot, [3, 2], [3], axis: 0
  row :kron, [2, 2], [3]
  row :cross, [2, 3], [3]
  row :trace, [3, 4, 2], with: [1]
  [3, 1].each { |n| row :matrix_power, [2, 2, 2], with: [n], range: -1.0..1.0 }
  no_gradient :matrix_rank
end
