# frozen_string_literal: true

module Speed
  # Sums of products in Einstein's notation. NumPy runs with or without `optimize`, whichever is faster.
  module ProductCases
    def self.targeted
      inputs = { "q" => [8, 12, 128, 64], "k" => [8, 12, 128, 64] }
      [einsum("attention scores, 96 of 128 × 64 × 128", "bhqd,bhkd->bhqk", inputs, target: 1.0)]
    end

    def self.general
      inputs = { "x" => [20_000, 48], "w" => [48, 48], "y" => [20_000, 48] }
      [einsum("20,000 bilinear forms of order 48", "bi,ij,bj->b", inputs)]
    end

    def self.einsum(name, subscripts, inputs, **rest)
      arguments = ["'#{subscripts}'", *inputs.keys].join(", ")
      Case.of("`einsum`, #{name}", inputs,
              locals: { optimize: 0 }, setup: { belay: nil, numpy: "optimize = gains_from_optimize(#{arguments})" },
              belay: "Belay.einsum(#{arguments})", numpy: "np.einsum(#{arguments}, optimize=optimize)", **rest)
    end
  end
end
