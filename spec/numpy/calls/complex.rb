# frozen_string_literal: true

# The parts of complex numbers. The other generators are rolled with complex operands too.
module Differential
  # Rolls any generator with complex dtypes and numbers among its choices.
  class ComplexDice < Dice
    DEFINED = %w[
      + - * / ** add subtract multiply divide pow add! subtract! fill! eq ne negative abs sign square
      sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
      round isnan isinf isfinite logical_and logical_or logical_xor logical_not where nan_to_num astype array full eye
      sum nansum prod mean nanmean var std nanvar nanstd all any count_nonzero cumsum cumprod diff matmul dot outer []
      []= T flatten transpose flip tril triu tile broadcast_to reshape roll repeat pad split diagonal concatenate stack
      take take_along_axis scatter_add! nonzero sliding_window vstack hstack column_stack unstack meshgrid diag append
      insert delete atleast_1d atleast_2d broadcast_arrays isclose result_type gradient trapezoid einsum
      tensordot vecdot kron cross trace solve inv det slogdet solve_triangular cholesky qr svd eigh eigvalsh eig eigvals
      lstsq pinv matrix_rank matrix_power norm
      convolve correlate ffill bfill
    ].freeze

    # Nil if the generator itself needs real numbers, as one that sorts them does.
    def roll_if_able
      roll
    rescue RangeError, NoMethodError, ArgumentError, TypeError, KeyError
      nil
    end

    def any_dtype = chance(0.75) ? pick(*COMPLEX.keys) : super
    def float_dtype = chance(0.75) ? pick(*COMPLEX.keys) : super
    def matrix_dtype = any_dtype
    def any_shape(*ndim, most: 2000) = super(*ndim, most: [most, 2000].min)
    def lanes = any_shape
    def number = chance(0.5) ? Complex(int(-6..6) / 2.0, real(-3.0..3.0)) : super
    def literal(shape) = chance(0.5) ? nested(shape) { Complex(int(0..9), real(-3.0..3.0)) } : super

    # Powers of infinities and NaN are left unspecified.
    def power? = (@name in "pow" | "**")
    def values(count, dtype, kind) = super(count, dtype, power? ? :finite : kind)
    def awkward_number = power? ? -0.0 : super

    def addends(shape = any_shape, dtype = any_dtype, floats: :tame)
      COMPLEX.key?(dtype) ? array(shape, dtype, kind: floats) : super
    end
  end

  generator(%w[real imag conj angle]) { call(array(any_shape, chance(0.7) ? pick(*Dice::COMPLEX.keys) : any_dtype)) }
end
