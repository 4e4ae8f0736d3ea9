//! The logarithms, and the inverse hyperbolic functions built on them.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_2, LOG10_E};

use super::coefficients::{LOG_RATIO, LOG1P};
use super::float::{Pair, Real, constant, select};

/// A positive number as `2^exponent (1 + fraction)`, where `1 + fraction` lies between √½ and √2.
/// Any other number gives finite parts that mean nothing.
pub struct Split<T> {
    pub exponent: T,
    pub fraction: T,
}

impl<T: Real> Split<T> {
    #[inline(always)]
    pub fn new(x: T) -> Self {
        let subnormal = x.below(T::MIN_POSITIVE);
        let normal = select(subnormal, x * constant(T::INTEGERS), x);
        Self::of_normal(normal, subnormal, -(T::FRACTION_BITS as f64)).0
    }

    /// Splits `x`, times 2^shift if `shifted`. Also gives the power of two that was taken out of `x`.
    #[inline(always)]
    fn of_normal(x: T, shifted: T::Mask, shift: f64) -> (Self, T) {
        let lowest = constant::<T>(FRAC_1_SQRT_2).bits();
        // This carries into the exponent field exactly when the significand is √2 or more.
        let carried = x.bits() + (T::ONE.bits() - lowest);
        let fraction = T::with_bits((carried & !(-T::INFINITY).bits()) + lowest);
        // AVX2 cannot convert 64-bit integers, so the field goes into a float's low bits instead.
        let field = T::with_bits(carried >> T::FRACTION_BITS | constant::<T>(T::INTEGERS).bits());
        let origin = select(shifted, constant(T::INTEGERS + T::BIAS - shift), constant(T::INTEGERS + T::BIAS));
        (Self { exponent: field - origin, fraction: fraction - T::ONE }, T::with_bits(carried & T::INFINITY.bits()))
    }

    /// log(1 + fraction)
    #[inline(always)]
    fn log_of_significand(&self) -> T {
        let x = self.fraction;
        if T::IS_SINGLE {
            return LOG1P.at(x).mul_add(x * x, x);
        }
        // The division saves a dozen terms. Since ratio = x - ratio x / 2, its rounding error hardly shows.
        let half = x * constant(0.5);
        let ratio = x / (T::ONE + half);
        let square = ratio * ratio;
        LOG_RATIO.at(square).mul_add(square, -half).mul_add(ratio, x)
    }

    #[inline(always)]
    fn log(&self) -> T {
        let (ln_2, significand) = (Pair::<T>::ln_2(), self.log_of_significand());
        // The `f32` nearest to ln 2 happens to be within a thirtieth of an ULP.
        self.exponent
            .mul_add(ln_2.high, if T::IS_SINGLE { significand } else { self.exponent.mul_add(ln_2.low, significand) })
    }
}

/// `log` if `x` is positive and finite, or else what any logarithm of `x` is.
#[inline(always)]
fn with_special_logs<T: Real>(x: T, log: T) -> T {
    let not_positive = select(x.equals(T::ZERO), -T::INFINITY, T::NAN);
    select(x.above(T::ZERO), select(x.equals(T::INFINITY), x, log), not_positive)
}

#[inline(always)]
pub fn log<T: Real>(x: T) -> T {
    with_special_logs(x, Split::new(x).log())
}

#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    let split = Split::new(x);
    with_special_logs(x, split.log_of_significand().mul_add(constant(LOG2_E), split.exponent))
}

#[inline(always)]
pub fn log10<T: Real>(x: T) -> T {
    let (split, log10_2) = (Split::new(x), Pair::<T>::constant(LOG10_2, -2.8037281277851704e-18));
    let small_part = split.log_of_significand().mul_add(constant(LOG10_E), split.exponent * log10_2.low);
    with_special_logs(x, split.exponent.mul_add(log10_2.high, small_part))
}

/// log(1 + x), plus ln 2 if `doubled`. A zero may lose its sign.
#[inline(always)]
fn log_of_successor<T: Real>(x: T, doubled: T::Mask) -> T {
    let sum = Pair::sum(T::ONE, x);
    let (mut split, power) = Split::of_normal(sum.high, doubled, 1.0);
    // What the sum rounded off goes back into the fraction. The cap keeps the reciprocal normal.
    let reciprocal = T::with_bits((T::ONE.bits() << 1) - power.at_most(constant(T::INTEGERS * T::INTEGERS)).bits());
    split.fraction = sum.low.mul_add(reciprocal, split.fraction);
    with_special_logs(sum.high, split.log())
}

#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    log_of_successor(x, false.into()).copysign(x)
}

#[inline(always)]
pub fn asinh<T: Real>(x: T) -> T {
    let size = x.abs();
    // Here the result is log 2x to the last bit, and the square might overflow.
    let huge = size.above(constant(T::INTEGERS));
    let root = size.mul_add(size, T::ONE).sqrt();
    let excess = root - T::ONE;
    // A Newton step restores the bits that the subtraction cancelled. That matters only for roots near 1, where
    // a straight line can stand in for the division by 2 root.
    let residual = excess.mul_add(-excess, size.mul_add(size, -(excess + excess)));
    let root_less_one = residual.mul_add(root.mul_add(constant(-0.5), T::ONE).at_least(T::ZERO), excess);
    log_of_successor(select(huge, size, size + root_less_one), huge).copysign(x)
}

#[inline(always)]
pub fn acosh<T: Real>(x: T) -> T {
    let excess = select(x.below(T::ONE), T::NAN, x - T::ONE);
    let huge = x.above(constant(T::INTEGERS));
    log_of_successor(select(huge, excess, excess + excess.mul_add(excess, excess + excess).sqrt()), huge)
}

#[inline(always)]
pub fn atanh<T: Real>(x: T) -> T {
    let size = x.abs();
    (log_of_successor((size + size) / (T::ONE - size), false.into()) * constant(0.5)).copysign(x)
}
