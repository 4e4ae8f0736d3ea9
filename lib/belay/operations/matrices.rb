# frozen_string_literal: true

module Belay
  module Operations
    # The functions of Belay::Linalg that are composed of others.
    module Matrices
      extend Operations
      extend Promotion

      # | # Linear algebra
      # | The number of singular values above `tol`, or above `rtol` times the greatest. By default `rtol` is the longer
      # | side times the epsilon of the dtype in which they are computed. A vector has rank 1 unless it is all zeros.
      # | @param tol: Numeric?; rtol: Numeric?
      # |   Belay::Linalg.matrix_rank([[1, 2], [2, 4]]).item # => 1
      in_linalg def matrix_rank(a, tol = nil, rtol: nil)
        tol = tolerance(tol, "tol")
        rtol = tolerance(rtol, "rtol")
        raise ArgumentError, "matrix_rank takes tol or rtol, not both" if tol && rtol

        a = ndarray(a)
        return a.any(axis: nil).astype(:int64) if a.ndim < 2

        values = Linalg.svd(cast(a, widened(a.dtype)), compute_uv: false)
        rtol ||= a.shape.last(2).max * Belay.finfo(values).eps
        values.gt(tol || (values[:rest, ...1] * rtol)).count_nonzero(axis: -1)
      end

      # | A square matrix multiplied by itself `n` times, by repeated squaring. 0 gives the identity, and a negative `n`
      # | a power of the inverse.
      # |   Belay::Linalg.matrix_power([[1, 1], [1, 0]], 10).to_a # => [[89, 55], [55, 34]]
      in_linalg def matrix_power(a, n)
        a = ndarray(a)
        unless a.ndim >= 2 && a.shape[-1] == a.shape[-2]
          raise ShapeError, "expected a square matrix or a batch of them, not shape #{a.shape}"
        end

        n = integer(n, "n")
        return identity_like(a) if n.zero?

        base = cast(a, widened(a.dtype))
        power = positive_power(n.negative? ? Linalg.inv(base) : base, n.abs)
        base.equal?(a) && n != 1 ? power : power.astype(a.dtype)
      end

      private

      def tolerance(value, what)
        return if nil.equal?(value)

        float(value, what).tap { raise ArgumentError, "#{what} must be 0 or more, not #{value}" unless _1 >= 0 }
      end

      def identity_like(a)
        return Belay.zeros_like(a) if a.size.zero?

        Belay.eye(a.shape.last, dtype: a.dtype, device: a.device).broadcast_to(a.shape).dup
      end

      def positive_power(a, n)
        return a if n == 1

        rest = positive_power(a.matmul(a), n / 2)
        n.odd? ? rest.matmul(a) : rest
      end
    end
  end
end
