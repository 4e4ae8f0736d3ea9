# frozen_string_literal: true

module Reference
  # The part of the Generator that picks operands: views that alias each other in every way.
  module Views
    private

    # Favours the first arrays, which most views share, and the latest, which makes chains.
    def any_array = pick(pick([@roots, @roots, @pool.last(2), @pool]))

    def any_view
      source = any_array
      return source if chance(0.3)

      sizes = shape(source).map { |size| chance(0.4) ? size : @random.rand(shortest(size)..size) }
      sizes.delete_at(@random.rand(sizes.size)) if sizes.any? && chance(0.15)
      keep(rearranged(carve(source, sizes.shuffle(random: @random)) || source))
    end

    def shortest(size) = @large ? (size * pick([0.45, 0.9])).ceil : 1

    def rearranged(source)
      case @random.rand(8)
      when 0 then call(source, :flip)
      when 1 then call(source, :transpose)
      when 2 then call(source, :reshape, factors(shape(source).inject(1, :*)))
      else source
      end
    end

    def factors(size)
      rows = pick((1..Integer.sqrt(size)).select { size % _1 == 0 }.last(3))
      pick([[size], [rows, size / rows], [size / rows, rows]])
    end

    # A view of exactly `sizes`, of any array that is large enough and that the block accepts.
    def view_shaped(sizes)
      8.times do
        source = any_array
        view = carve(source, sizes) if !block_given? || yield(source)
        return view if view
      end
      nil
    end

    # A view or a number that broadcasts to the shape of `target`.
    def operand_for(target, &)
      return number_for(target) if chance(0.2)

      sizes = shape(target).map { chance(0.1) ? 1 : _1 }
      view_shaped(chance(0.15) ? sizes.drop(1) : sizes, &) || call(target, :flip)
    end

    def number_for(target) = float?(target) && chance(0.5) ? @random.rand(-9.0..9.0).round(1) : @random.rand(-9..9)

    def carve(source, sizes)
      have = shape(source)
      return unless (order = axes_holding(have, sizes))

      counts = order.zip(sizes).to_h
      index = have.each_with_index.map { |size, axis| counts[axis] ? span(size, counts[axis]) : position(size) }
      view = call(source, :[], *index, :rest)
      order == order.sort ? view : call(view, :transpose, *order.map { order.sort.index(_1) })
    end

    def axes_holding(have, sizes)
      pick([*0...have.size].permutation(sizes.size).select { _1.zip(sizes).all? { |axis, size| have[axis] >= size } })
    end

    def position(size) = @random.rand(-size...size)

    # A range that picks `count` of `size` positions.
    def span(size, count)
      return true if count == size && chance(0.7)

      step = pick([1, 1, 2, 3].select { (count - 1) * _1 < size })
      first = @random.rand(size - ((count - 1) * step))
      last = first + ((count - 1) * step) - pick([0, size])
      return (last..first).step(-step) if chance(0.25)

      step == 1 ? first..last : (first..last).step(step)
    end
  end
end
