# frozen_string_literal: true

module Belay
  module Operations
    # Polynomials, as their coefficients with the highest power first.
    module Polynomials
      extend Operations
      extend Promotion

      # | # Calculus and polynomials
      # | The value at each element of `x` of the polynomial with these coefficients, highest power first.
      # | @param coefficients: operand; x: operand
      # |   Belay.polyval([2, 0, 1], [1, 2, 3]).to_a # => [3, 9, 19]
      operation def polyval(coefficients, x)
        computing(common_dtype(coefficients, x), coefficients, x) do |terms, points|
          raise ShapeError, "polyval needs a vector of coefficients, not one number" if terms.ndim.zero?

          terms.unstack.reduce(Belay.zeros_like(points)) { |sum, term| (sum * points) + term }
        end
      end

      # | The coefficients, highest power first, of the polynomial of degree `deg` that fits the points by least
      # | squares. They are `:float64`, as large `x` such as Unix times need. A matrix `y` gives a fit for each column.
      # | `w` multiplies each point's error, and `rcond` is as in `lstsq`.
      # | @param x: operand; y: operand; deg: Integer; rcond: Numeric?; w: operand?
      # |   Belay.polyfit([0, 1, 2], [1, 3, 9], 2).round(9).abs.to_a # => [2.0, 0.0, 1.0]
      operation def polyfit(x, y, deg, rcond: nil, w: nil)
        terms = natural(deg, "deg") + 1
        x, y, w = points(x, y, w)
        columns = y.ndim == 1 ? y[true, :new] : y
        fit = solve(x, columns, w, terms, nil.equal?(rcond) ? x.size * Float::EPSILON : float(rcond, "rcond"))
        # NumPy's method, above, drops a power that is nearly a sum of the others, as the square of a Unix time is.
        # A fit about the middle keeps it, but its coefficients can cancel beyond all their digits. So both are tried.
        fit = better(fit, centred(x, columns, w, terms), x, columns, w) if !rcond && terms.between?(2, x.size)
        y.ndim == 1 ? fit[true, 0] : fit
      end

      private

      # `x` and the weights become columns.
      def points(x, y, w)
        given = [x, y, nil.equal?(w) ? 1 : w]
        real!(:polyfit, *given)
        x, y, weights = alike(given, :float64).map { cast(_1, :float64) }
        unless [x.shape, y.shape] in [[(1..) => count], [^count] | [^count, Integer]]
          raise ShapeError, "polyfit needs a vector x that is not empty, and an element or a row of y for each of " \
                            "its elements, not shapes #{x.shape} and #{y.shape}"
        end
        raise ShapeError, "polyfit needs #{x.size} weights, not shape #{weights.shape}" if w && weights.shape != x.shape

        x = insist(x.isfinite & weights.isfinite, x, :argument, "polyfit needs x and w to be finite")
        [x[true, :new], y, weights.reshape(-1, 1)]
      end

      def solve(x, y, w, terms, rcond)
        powers = (x**Belay.arange(terms - 1, -1, -1, device: x.device)) * w
        scale = Linalg.norm(powers.detach, axis: 0).then { _1.eq(0).where(1, _1) }
        least_squares(powers / scale, y * w, rcond) / scale[true, :new]
      end

      # `lstsq` has no gradient. The term that is added while recording is zero, and has the solution's.
      def least_squares(a, b, rcond)
        solution = Linalg.lstsq(a.detach, b.detach, rcond:)
        return solution unless Belay.recording?

        inverse = Linalg.pinv(a.detach, rcond:)
        residual = b - a.matmul(solution)
        change = inverse.matmul(residual + inverse.T.matmul(a.T.matmul(residual.detach)))
        solution + (change - change.detach)
      end

      # Fits powers of a variable that runs from -1 to 1, and multiplies them out by Horner's rule.
      def centred(x, y, w, terms)
        middle = (x.detach.min + x.detach.max) / 2
        radius = (x.detach.max - middle).then { _1.eq(0).where(1, _1) }
        first, *rest = solve((x - middle) / radius, y, w, terms, x.size * Float::EPSILON).split(terms)
        rest.reduce(first) do |sum, term|
          sum /= radius
          Belay.concatenate([sum, term]) - (sum * middle).pad([[1, 0], [0, 0]])
        end
      end

      # Keeps each column of `fit` unless the other's error, as `polyval` would give it, is clearly less.
      def better(fit, other, x, y, w)
        wins = Belay.pause do
          error, other_error = [fit, other].map { Linalg.norm((polyval(_1, x) - y) * w, axis: 0) }
          other_error.lt((error * (1 - 1e-9)) - (Linalg.norm(y * w, axis: 0) * 1e-14))
        end
        wins.where(other, fit)
      end
    end
  end
end
