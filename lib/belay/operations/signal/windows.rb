# frozen_string_literal: true

module Belay
  module Operations
    # Each window's values at positions from -1 to 1.
    module Windows
      extend Arguments

      # The weights of the cosines that these add up.
      COSINE_SUMS = {
        boxcar: [1], hann: [0.5, 0.5], hamming: [0.54, 0.46], blackman: [0.42, 0.5, 0.08],
        blackmanharris: [0.35875, 0.48829, 0.14128, 0.01168], nuttall: [0.3635819, 0.4891775, 0.1365995, 0.0106411],
        flattop: [0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368]
      }.freeze
      # The parameter that these take, and its range. Beyond 700, a Kaiser window's Bessel function overflows.
      PARAMETERS = { kaiser: ["beta", 0..700], tukey: ["alpha", 0..1], gaussian: ["std", Float::MIN..] }.freeze

      class << self
        # The first `length` points of the symmetric window that has `span` steps, in float64.
        def values(description, length, span, device)
          name, parameter = parse(description)
          return Belay.ones(length, dtype: :float64, device:) if length <= 1

          at = ((Belay.arange(length, dtype: :float64, device:) * 2) - span) / span
          case name
          in :bartlett then 1 - at.abs
          in :kaiser then kaiser(at, parameter)
          in :tukey then tukey(at, parameter)
          in :gaussian then ((at * (span / 2.0) / parameter).square / -2).exp
          else COSINE_SUMS.fetch(name).each_with_index.sum { |weight, k| (at * (Math::PI * k)).cos * weight }
          end
        end

        private

        def parse(description)
          name, *parameters = (description in Array) ? description : [description]
          name = one_of(name, "window", [*COSINE_SUMS.keys, :bartlett, *PARAMETERS.keys])
          what, range = PARAMETERS[name]
          unless parameters.size == (what ? 1 : 0)
            raise ArgumentError, "the #{name} window is given as #{what ? "[:#{name}, #{what}]" : name.inspect}"
          end

          [name, what && parameter(parameters.first, what, range)]
        end

        def parameter(value, what, range)
          return value.to_f if range.cover?(float(value, what))

          raise ArgumentError, "#{what} must be #{range.end ? "from 0 to #{range.end}" : "positive"}, not #{value}"
        end

        def kaiser(at, beta)
          quarter_square = beta * beta / 4
          # The terms of the series are largest near beta / 2, and negligible by here.
          terms = (beta * 0.7).ceil + 20
          bessel(terms, (1 - at.square) * quarter_square) / bessel(terms, quarter_square)
        end

        # The modified Bessel function of order 0.
        def bessel(terms, quarter_square)
          terms.downto(1).reduce(1.0) { |sum, k| (quarter_square * (1.0 / (k * k)) * sum) + 1 }
        end

        def tukey(at, alpha)
          Belay.where((1 - at.abs).ge(alpha), 1.0, (1 - ((1 - at.abs) / alpha * Math::PI).cos) / 2)
        end
      end
    end
  end
end
