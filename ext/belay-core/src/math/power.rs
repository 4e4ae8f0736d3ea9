//! `pow`, `sqrt` and `hypot`.

use super::coefficients::LOG_RATIO_TAIL;
use super::exponential::precise_exp;
use super::float::{Pair, Real, constant, flip_sign, select};
use super::logarithm::Split;

/// log x, for x not negative, with a dozen extra bits, since `pow` multiplies its error by up to 745.
#[inline(always)]
fn precise_log<T: Real>(x: T) -> Pair<T> {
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
    Pair { high: select(x.below(T::INFINITY), select(x.equals(T::ZERO), -T::INFINITY, log.high), x), low: log.low }
}

#[inline(always)]
pub fn pow<T: Real>(base: T, exponent: T) -> T {
    let size = base.abs();
    // 1^y and x^0 are 1 even if the other operand is infinite or NaN.
    let trivial = size.equals(T::ONE) | exponent.equals(T::ZERO);
    let magnitude = select(trivial, T::ONE, precise_exp(precise_log(size).times(exponent)));

    let (whole, half) = (exponent.trunc(), exponent * constant(0.5));
    let is_odd = whole.equals(exponent) & half.trunc().differs(half);
    // Adding 0 times the size leaves a finite base as it is, and spares -∞, whose powers are all real.
    let is_complex = whole.differs(exponent) & size.mul_add(T::ZERO, base).below(T::ZERO);
    select(is_complex, T::NAN, select(is_odd, flip_sign(magnitude, base.bits()), magnitude))
}

/// `copysign` changes no number. It keeps LLVM from dropping a later choice between this and a particular NaN.
#[inline(always)]
pub fn sqrt<T: Real>(x: T) -> T {
    x.sqrt().copysign(x)
}

#[inline(always)]
pub fn hypot<T: Real>(a: T, b: T) -> T {
    let (a, b) = (a.abs(), b.abs());
    let (large, small) = (select(a.below(b), b, a), select(a.below(b), a, b));
    // Scaling by a power of two near the larger operand keeps the squares in range.
    let clamped = large.at_least(T::MIN_POSITIVE).at_most(T::ONE / T::MIN_POSITIVE);
    let unit = clamped.bits() & T::INFINITY.bits();
    let per_unit = T::with_bits((T::ONE.bits() << 1) - unit);
    let (large, small) = (large * per_unit, small * per_unit);
    let length = large.mul_add(large, small * small).sqrt() * T::with_bits(unit);
    select(a.equals(T::INFINITY) | b.equals(T::INFINITY), T::INFINITY, length)
}
