# frozen_string_literal: true

# Real inputs and results, with complex numbers between them. complex_spec.rb has complex leaves.
module GradientTable
  %i[real imag conj angle].each do |name|
    row(name, [2, 3], [3]) { |x, y| (Belay.invoke(name, x + (y * 1i)) * (1 - 2i)).real }
    row name, [2, 3]
  end
end
