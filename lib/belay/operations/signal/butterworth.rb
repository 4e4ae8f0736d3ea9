# frozen_string_literal: true

module Belay
  module Operations
    # A Butterworth filter's zeros, poles and gain, from the analog filter by the bilinear transform.
    class Butterworth
      # A root that is this near the real axis is on it.
      TOLERANCE = 100 * Float::EPSILON

      # The edges are fractions of the Nyquist frequency.
      def initialize(order, band, edges)
        prototype = (1 - order).step(order - 1, 2).map { -Complex.polar(1.0, Math::PI * _1 / (2 * order)) }
        warped = edges.map { Math.tan(Math::PI * _1 / 2) }
        @zeros, analog_poles, gain = send(edges.one? ? :single_edge : :two_edges, prototype, band, *warped)
        @poles = analog_poles.map { bilinear(_1) }
        @gain = analog_poles.reduce(gain) { |product, pole| product / (1 - pole).abs }
        return if (Float::MIN..Float::MAX).cover?(@gain)

        raise ArgumentError, "float64 cannot hold the gain of a filter of order #{order} at this cutoff"
      end

      def polynomials = [expand(@zeros).map { _1 * @gain }, expand(@poles)]

      # As in SciPy, the poles nearest the unit circle take the zeros nearest them, and come last.
      def sections
        zeros, poles = [@zeros, @poles].map { upper_half(_1.size.odd? ? [*_1, 0] : _1) }
        rows = []
        until poles.empty?
          pair = take_pair(poles) { (1 - _1.abs).abs }
          rows.unshift(expand(take_pair(zeros) { (_1 - pair.first).abs }) + expand(pair))
        end
        3.times { rows.first[_1] *= @gain }
        rows
      end

      private

      # Each of these gives the digital zeros, and the analog poles and gain.
      def single_edge(prototype, band, edge)
        return [[1] * prototype.size, prototype.map { edge / _1 }, 1.0] if band == :highpass

        [[-1] * prototype.size, prototype.map { _1 * edge }, edge**prototype.size]
      end

      def two_edges(prototype, band, low, high)
        order = prototype.size
        width = high - low
        product = low * high
        return [[1, -1] * order, split(prototype.map { _1 * width }, product), width**order] if band == :bandpass

        notch = bilinear(Complex(0, Math.sqrt(product)))
        [[notch, notch.conj] * order, split(prototype.map { width / _1 }, product), (1 + product)**order]
      end

      # For each sum, the two numbers that have it and this product.
      def split(sums, product)
        sums.flat_map do |sum|
          larger = [1, -1].map { (sum / 2) + (_1 * (((sum * sum / 4) - product)**0.5)) }.max_by(&:abs)
          [larger, product / larger]
        end
      end

      def bilinear(root) = (1 + root) / (1 - root)

      # The real roots, and one of each conjugate pair.
      def upper_half(roots)
        real, complex = roots.partition { _1.imag.abs <= TOLERANCE * _1.abs }
        [complex.select { _1.imag.positive? }, real.map(&:real)].flat_map { _1.sort_by(&:real) }
      end

      # Removes the root that the block rates lowest, and gives it with its conjugate or with the next such real root.
      def take_pair(roots, &)
        first = roots.delete_at(roots.index(roots.min_by(&)))
        [first, first.real? ? roots.delete_at(roots.index(roots.select(&:real?).min_by(&))) : first.conj]
      end

      def expand(roots)
        roots.reduce([1.0]) { |terms, root| [*terms, 0].zip([0, *terms]).map { |a, b| a - (b * root) } }.map(&:real)
      end
    end
  end
end
