# frozen_string_literal: true

module Speed
  # Compares what the workers say of a result: its shape, dtype, some elements, sum and sum of magnitudes.
  module Summary
    SAMPLES = 101
    TOLERANCES = { "float64" => 1e-10, "float32" => 1e-4, "float16" => 2e-3, "bfloat16" => 2e-2 }.freeze

    class << self
      # What differs, or nil. Errors count against the typical element, since one that cancelled has few good digits.
      def difference(actual, expected)
        tolerance = TOLERANCES.fetch(expected[:dtype], 0)
        typical = expected[:magnitude].fdiv(expected[:shape].reduce(1, :*))
        margins = { samples: typical, sum: expected[:magnitude], magnitude: 0 }
        return "dtype #{actual[:dtype]}, not #{expected[:dtype]}" if actual[:dtype] != expected[:dtype]
        return "shape #{actual[:shape]}, not #{expected[:shape]}" if actual[:shape] != expected[:shape]

        margins.each do |key, margin|
          pair = Array(actual[key]).zip(Array(expected[key])).find { |a, b| !near?(a, b, margin, tolerance) }
          return "#{key} #{pair.first}, not #{pair.last}" if pair
        end
        nil
      end

      private

      def near?(actual, expected, margin, tolerance)
        (actual - expected).abs <= tolerance * [expected.abs, margin].max
      end
    end
  end
end
