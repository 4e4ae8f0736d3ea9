//! `pow` and `hypot`.

use super::coefficients::{EXPM1, LOG_RATIO_TAIL};
use super::exponential::Reduced;
use super::float::{Float, Pair, constant, flip_sign, select};
use super::logarithm::{Split, with_special_logs};

/// log x with a dozen extra bits, since the exponential multiplies its relative error by up to 745.
#[inline(always)]
fn precise_log<T: Float>(x: T) -> Pair<T> {
    let Split { exponent, fraction } = Split::new(x);
    // log(1 + fraction) = ratio + ratio³ / 12 + ratio⁵ / 80 + ..., where ratio = fraction / (1 + fraction / 2).
    let half = fraction * constant(0.5);
    let reciprocal = T::ONE / (T::ONE + half);
    let ratio = fraction * reciprocal;
    let ratio_error = ratio.mul_add(-half, fraction - ratio) * reciprocal;

    let square = Pair::product(ratio, ratio);
    let cube = square.times(ratio);
    let twelfth = Pair::<T>::constant(1.0 / 12.0, 4.625929269271485e-18);
    let leading = cube.high.mul_add(twelfth.high, ratio);
    let slope = square.high.mul_add(constant(0.0625), constant(0.25)).mul_add(square.high, T::ONE);
    let mut trailing = cube.high.mul_add(twelfth.high, ratio - leading);
    trailing = cube.low.mul_add(twelfth.high, ratio_error.mul_add(slope, trailing));

    let whole = Pair::ln_2().times(exponent);
    let sum = Pair::sum(whole.high, leading);
    let series = LOG_RATIO_TAIL.at(square.high).mul_add(square.high, twelfth.low);
    let log = Pair::sum(sum.high, series.mul_add(cube.high, trailing + whole.low + sum.low));
    Pair { high: with_special_logs(x, log.high), low: log.low }
}

/// Errs by under half an ULP before its last rounding, so that a power that is representable comes out exactly.
#[inline(always)]
fn precise_exp<T: Float>(x: Pair<T>) -> T {
    let reduced = Reduced::over_whole_range(x.high);
    let (rest, rest_error) = (reduced.rough_rest, reduced.n.mul_add(-Pair::<T>::ln_2().low, x.low));
    let linear = Pair::sum(T::ONE, rest);
    let curve = EXPM1.at(rest).mul_add(rest * rest, linear.low);
    reduced.scale(linear.high + rest_error.mul_add(linear.high + curve, curve))
}

#[inline(always)]
pub fn pow<T: Float>(base: T, exponent: T) -> T {
    let size = base.abs();
    let log = precise_log(size).times(exponent);
    let magnitude = precise_exp(Pair {
        // 1^y and x^0 are 1 even if the other operand is infinite or NaN.
        high: select((size == T::ONE) | (exponent == T::ZERO), T::ZERO, log.high),
        low: select(log.high.abs() < Reduced::limit(), log.low, T::ZERO),
    });

    let half = exponent * constant(0.5);
    let is_integer = exponent.trunc() == exponent;
    let signed = select(is_integer & (half.trunc() != half), flip_sign(magnitude, base.bits()), magnitude);
    select(!is_integer & (base < T::ZERO) & (size != T::INFINITY), T::NAN, signed)
}

#[inline(always)]
pub fn hypot<T: Float>(a: T, b: T) -> T {
    let (a, b) = (a.abs(), b.abs());
    let (large, small) = (select(a < b, b, a), select(a < b, a, b));
    // Scaling by a power of two near the larger operand keeps the squares in range.
    let clamped = large.at_least(T::MIN_POSITIVE).at_most(T::ONE / T::MIN_POSITIVE);
    let unit = clamped.bits() & T::INFINITY.bits();
    let per_unit = T::with_bits((T::ONE.bits() << 1) - unit);
    let (large, small) = (large * per_unit, small * per_unit);
    let length = large.mul_add(large, small * small).sqrt() * T::with_bits(unit);
    select((a == T::INFINITY) | (b == T::INFINITY), T::INFINITY, length)
}
