# frozen_string_literal: true

module Libmxnet
  # Draws, which are compared by the distribution of each of `rows` equal parts.
  module Generators
    many = [200, 100]
    draws = ->(rows, drawn) { { **drawn, rows: } }

    generator %w[random_uniform uniform], :draws do
      draws.call 1,
                 call(low: maybe(quarter(-3..0)), high: maybe(quarter(1..3)), shape: pick(many, 20_000),
                      dtype: maybe(dtype(Dice::FLOATS)))
    end

    generator %w[random_normal normal], :draws do
      draws.call 1,
                 call(loc: maybe(quarter), scale: maybe(quarter(0.5..3)), shape: pick(many, 20_000),
                      dtype: maybe(dtype(Dice::FLOATS)))
    end

    generator %w[random_exponential], :draws do
      draws.call 1, call(lam: maybe(quarter(0.5..3)), shape: many, dtype: maybe(dtype(Dice::WIDE_FLOATS)))
    end

    generator %w[random_randint], :draws do
      draws.call 1, call(low: int(-5..0), high: int(1..9), shape: many, dtype: pick(nil, "int32", "int64"))
    end

    generator %w[sample_uniform sample_normal sample_exponential], :draws do |name|
      lengths = pick([2], [1, 2], [2, 1])
      type = dtype(Dice::WIDE_FLOATS)
      parameters = [array(lengths, type, range: -3..0), array(lengths, type, range: 0.5..3)]
      parameters.shift if name == "sample_exponential"
      draws.call 2, call(*parameters, shape: pick(many, 20_000), dtype: maybe(type))
    end

    generator %w[sample_multinomial], :draws do
      batch = pick([], [2], [1, 2])
      rows = batch.reduce(1, :*)
      values = Array.new(rows) { shuffled([0.5, 0.25, 0.125, 0.125, 0]) }.flatten
      data = { dtype: dtype(Dice::WIDE_FLOATS), shape: [*batch, 5], values: }
      drawn = call(data, shape: pick(many, 20_000), get_prob: flag, dtype: pick(nil, "int32", "float32", "uint8"))
      draws.call rows, drawn
    end

    generator(%w[shuffle], :draws) { draws.call 1, call(array) }
  end
end
