# frozen_string_literal: true

module Belay
  module Operations
    # Distributions that are made from a generator's uniform draws. Each call checks its arguments first and then draws
    # once, so an error moves nothing, and threads that share a generator cannot come between its draws.
    module Draws
      extend Operations
      extend Promotion

      # | # Random numbers
      # | Draws floats from the exponential distribution whose mean is `scale`.
      # | An array of scales is broadcast to `shape`, and by default gives it.
      # | @param shape: shape?; scale: operand
      # |   Belay::Random.new(1).exponential(1000, scale: 5).mean.round.item # => 5.0
      generator def exponential(generator, shape = nil, scale: 1, dtype: nil, device: nil)
        dtype = nil.equal?(dtype) ? common_dtype(scale, 0.0) : promoted(symbol(dtype, "dtype"))
        raise DTypeError, "this distribution needs a float dtype, not #{dtype}" unless float_dtype?(dtype)

        largest = Belay.finfo(dtype).max
        scale = parameter(scale, "scale", largest, shape, device)
        cast((waiting_times(generator, scale) * scale).minimum(largest), dtype)
      end

      # | Draws `:int64` counts from the Poisson distribution whose mean is `lam`, which can be up to 9e18.
      # | An array of means is broadcast to `shape`, and by default gives it.
      # | @param shape: shape?; lam: operand
      # |   Belay::Random.new(1).poisson(1000, lam: 3).mean.round.item # => 3.0
      generator def poisson(generator, shape = nil, lam: 1, device: nil)
        lam = parameter(lam, "lam", 9e18, shape, device)
        Native.poisson(key(generator, lam.device), lam.reshape(lam.size)).reshape(lam.shape)
      end

      # | Draws positions along an axis of `logits`, with the probabilities that `softmax` gives there.
      # | The other axes are a batch, which is broadcast to `shape` and by default gives it.
      # | @param logits: operand; shape: shape?; axis: Integer
      # |   Belay::Random.new(1).categorical([[0, 99], [99, 0]], [3, 2]).to_a # => [[1, 0], [1, 0], [1, 0]]
      generator def categorical(generator, logits, shape = nil, axis: -1)
        logits = doubles(logits, "logits", nil).detach
        logits = logits.moveaxis(axis_in(logits.ndim, axis), -1)
        raise ShapeError, "categorical needs at least one category" if logits.shape.last.zero?

        top = logits.max(axis: -1, keepdims: true)
        top = insist(top.isfinite, top, :argument, "logits cannot be NaN or +Infinity, nor all be -Infinity")
        weighted(generator, (logits - top).exp, nil.equal?(shape) ? logits.shape[0...-1] : shape)
      end

      # | Draws from the positions along an axis of `a`, or from the integers below `a` if it is an Integer.
      # | The shape `size` takes that axis's place; without it there is one draw. `p` gives each position's
      # | probability, and must add up to 1. With `replace: false`, no position is drawn twice.
      # | @param size: shape?; replace: bool; p: operand?; axis: Integer
      # |   Belay::Random.new(1).choice([5, 6, 7], 2, replace: false, p: [0.5, 0, 0.5]).sort.to_a # => [5, 7]
      generator def choice(generator, a, size = nil, replace: true, p: nil, axis: 0, device: nil)
        device = device_among(a, p) if nil.equal?(device)
        a = plain(a, "a")
        pool = pool(a, device) unless a in Integer
        length = pool ? pool.shape[axis = axis_in(pool.ndim, axis)] : natural(a, "a")
        slots = Belay.zeros([], device:).broadcast_to(nil.equal?(size) ? [] : size)
        p = probabilities(p, length, slots.device) unless nil.equal?(p)
        picks = picks(generator, length, slots, flag(replace, "replace"), p)
        pool ? pool.take(picks, axis:) : picks
      end

      private

      def pool(a, device)
        array = (a in NDArray) ? a.to(device) : Belay.array(a, device:)
        array.ndim.zero? ? raise(TypeError, "choice needs an Integer or an array with axes, not a 0-d one") : array
      end

      def doubles(operand, what, device)
        real!(what, operand)
        return Belay.array(operand, dtype: :float64, device:) unless operand in NDArray

        cast(nil.equal?(device) ? operand : operand.to(device), :float64)
      end

      # Ruby's numbers are checked now, and an NDArray when its values are there.
      def parameter(value, what, largest, shape, device)
        array = doubles(value, what, device)
        message = "#{what} must be from 0 to #{largest}"
        numbers = [value].flatten
        if numbers.all?(Numeric)
          numbers.each { raise ArgumentError, "#{message}, not #{_1}" unless (0..largest).cover?(_1) }
        else
          array = insist(array.ge(0) & array.le(largest), array, :argument, message)
        end
        nil.equal?(shape) ? array : array.broadcast_to(shape)
      end

      def probabilities(p, length, device)
        array = doubles(p, "p", device).detach
        raise ShapeError, "p must have shape [#{length}], not #{array.shape}" unless array.shape == [length]

        message = "the probabilities in p must add up to 1, and cannot be negative"
        if (p in Array) && p.all?(Numeric)
          p.none?(&:negative?) && (p.sum - 1).abs <= slack(:float64) ? array : raise(ArgumentError, message)
        else
          insist(array.ge(0) & (array.sum - 1).abs.le(slack(common_dtype(p, 0.0))), array, :argument, message)
        end
      end

      # How far probabilities may be from adding up to 1, as in NumPy.
      def slack(dtype) = Math.sqrt(Belay.finfo(dtype).eps)

      def key(generator, device) = generator.integers(2, high: 2**64, dtype: :uint64, device:)
      def uniforms(generator, like) = generator.uniform(like.shape, dtype: :float64, device: like.device)
      def waiting_times(generator, like) = -(-uniforms(generator, like)).log1p

      def picks(generator, length, slots, replace, p)
        count = slots.size
        if count > length && (length.zero? || !replace)
          raise ArgumentError, "choice cannot draw #{count} from #{length}#{" with replace: false" unless replace}"
        end
        return distinct(generator, length, count, p, slots.device).reshape(slots.shape) unless replace
        return weighted(generator, p, slots.shape) if p

        generator.integers(slots.shape, high: [length, 1].max, device: slots.device)
      end

      def distinct(generator, length, count, p, device)
        if p
          p = insist(p.count_nonzero.ge(count), p, :argument, "fewer than #{count} probabilities in p are above 0")
          # A race in which each position arrives at the rate p.
          p.gt(0).where(p.log - waiting_times(generator, p).log, -Float::INFINITY).topk(count).last
        elsif count > length / 8
          generator.permutation(length, device:)[0...count].dup
        else
          Native.distinct(key(generator, device), length, count)
        end
      end

      # Each row's weights become whole numbers of tickets, whose running total is exact. So one search serves every
      # row, and a weight of 0 is never drawn.
      def weighted(generator, weights, shape)
        *batch, length = weights.shape
        rows = batch.reduce(1, :*)
        tickets = (weights * ((2.0**(62 - rows.bit_length)) / weights.sum(axis: -1, keepdims: true))).astype(:int64)
        ends = tickets.cumsum(axis: nil)
        totals = tickets.sum(axis: -1).broadcast_to(shape)
        drawn = (uniforms(generator, totals) * totals).astype(:int64).minimum(totals - 1)
        ends.searchsorted(ends.reshape(weights.shape)[:rest, -1] - totals + drawn, side: :right) % length
      end
    end
  end
end
