# frozen_string_literal: true

# Products over chosen axes.
module Differential
  # The generators' shared steps.
  class Dice
    # Subscripts for one operand and its shape, given each letter's length and the axes that an ellipsis may stand for.
    def term(lengths, batch)
      letters = Array.new(int(0..3)) { pick(*lengths.keys) }
      own = lengths.transform_values { chance(0.1) ? 1 : or_mistaken(_1) }
      parts = letters.map { [_1, [own[_1]]] }
      parts.insert(int(0..parts.size), ["...", within(batch)]) if batch && chance(0.8)
      [parts.map(&:first).join, parts.flat_map(&:last)]
    end

    def output_for(words)
      letters = shuffle(words.join.delete(".").chars.uniq).select { chance(0.5) }
      letters << pick("z", *letters) if mistake?
      letters.insert(int(0..letters.size), "...") if words.join.include?("...") && !mistake?
      "->#{letters.join}"
    end

    # Infinities and NaN spread differently in each order of the sums.
    def finite_factors(shapes)
      dtype = any_dtype
      shapes.map { addends(_1, chance(0.8) ? dtype : any_dtype, floats: :finite) }
    end
  end

  generator("einsum") do
    lengths = %w[i j k B].to_h { [_1, length] }
    batch = Array.new(int(0..2)) { length } if chance(0.3)
    words, shapes = Array.new(pick(1, 1, 2, 2, 2, 3, 3, 4, 7)) { term(lengths, batch) }.transpose
    subscripts = "#{words.join(pick(",", ", "))}#{output_for(words) if chance(0.7)}"
    # The judge promotes the leading arguments, so the subscripts go as a keyword.
    call(*finite_factors(shapes), subscripts:) { |*operands, **| Belay.einsum(subscripts, *operands) }
  end

  generator("tensordot") do
    summed = Array.new(int(0..2)) { length }
    shapes = [Array.new(int(0..2)) { length } + summed, summed.map { or_mistaken(_1) } + Array.new(int(0..2)) do
                                                                                           length
                                                                                         end]
    next call(*finite_factors(shapes), axes: summed.size) if chance(0.4)

    orders = shapes.map { shuffle([*0..._1.size]) }
    axes = [[*(shapes[0].size - summed.size)...shapes[0].size], [*0...summed.size]]
    call(*finite_factors(shapes.zip(orders).map { |shape, order| shape.values_at(*order) }),
         axes: axes.zip(orders).map { |list, order| list.map { order.index(_1) - pick(0, order.size) } })
  end

  generator(%w[vecdot cross]) do |name|
    size = name == "cross" ? 3 : side
    batch = Array.new(int(0..2)) { length }
    axis = pick(0, -1)
    shapes = [size, or_mistaken(size)].map { within(batch).dup.insert(axis, _1) }
    call(*finite_factors(shapes), **(axis == 0 ? { axis: } : {}))
  end

  generator("kron") { call(*factors(*Array.new(2) { Array.new(int(0..3)) { length } })) }

  generator("trace") do
    a = addends(solid_shape(2))
    axes = chance(0.5) ? %i[axis1 axis2].zip(axis_list(a.ndim, 2)).to_h.compact : {}
    call(a, **some(offset: int(-3..3)), **axes)
  end
end
