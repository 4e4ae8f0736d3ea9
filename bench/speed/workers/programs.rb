# frozen_string_literal: true

module Speed
  # Belay's side of the whole programs. programs.py is its twin.
  module Programs
    # The greatest z-score in each column of a buffer, after a write to one row.
    Ring = Struct.new(:rows) do
      def step(index, row)
        rows[index] = row
        ((rows - rows.mean(axis: 0)) / rows.std(axis: 0)).abs.max(axis: 0)
      end
    end

    class << self
      def add(a, b) = a + b
      def chain(a, b, c) = (((a * b) + c).tanh * 0.5) + a
      def nearest(x, c) = (x[true, :new, true] - c[:new, true, true]).square.sum(axis: 2).min(axis: 1)
      def stencil(a) = (a[1..-2, 1..-2] + a[..-3, 1..-2] + a[2.., 1..-2] + a[1..-2, ..-3] + a[1..-2, 2..]) * 0.2
      def luminance(a) = ((a[true, true, 0] * 0.2126) + (a[true, true, 1] * 0.7152) + (a[true, true, 2] * 0.0722))**0.45
      def density(x, samples) = (((x[true, :new] - samples) / 0.3).square * -0.5).exp.mean(axis: 1)
      def logistic_loss(z, y) = (z.maximum(0) - (z * y) + (-z.abs).exp.log1p).mean
      def gated_norm(x, gate, w) = x * (x.square.mean(axis: 1, keepdims: true) + 1e-5).rsqrt * w * (gate * gate.sigmoid)

      def black_scholes(spot, strike, years)
        spread = years.sqrt * 0.3
        above = ((spot / strike).log + (years * 0.065)) / spread
        (spot * normal(above)) - (strike * (years * -0.02).exp * normal(above - spread))
      end

      def haversine(lat, lon, other_lat, other_lon)
        along = ((other_lat - lat) * 0.25).sin.square
        across = (lat * 0.5).cos * (other_lat * 0.5).cos * ((other_lon - lon) * 0.25).sin.square
        (along + across).sqrt.asin * 12_742
      end

      def predator_prey(x, y)
        10.times { x, y = x + (x * (1.1 - (y * 0.4)) * 0.01), y + (y * ((x * 0.1) - 0.4) * 0.01) }
        x + y
      end

      def gravity(x, y, z, mass)
        dx, dy, dz = [x, y, z].map { |along| along - along[true, :new] }
        inverse = (dx.square + dy.square + dz.square + 0.01).rsqrt
        (dx * mass * inverse * inverse * inverse).sum(axis: 1)
      end

      def gru(inputs, state, w, u, bias)
        inputs.shape.first.times.inject(state) do |h, step|
          given = inputs[step].matmul(w) + bias
          kept = h.matmul(u) * 0.02
          reset, update = [0...64, 64...128].map { |gate| (given[true, gate] + kept[true, gate]).sigmoid }
          ((1 - update) * (given[true, 128..] + (reset * kept[true, 128..])).tanh) + (update * h)
        end
      end

      private

      def normal(x) = ((x * Math.sqrt(0.5)).erf + 1) * 0.5
    end
  end
end
