//! The exponential, and the functions built on it.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::{COSH, ERF, EXPM1, SINH};
use super::float::{Pair, Real, by_width, constant, select};

/// An argument as `n ln 2 + rest`, where `n` is an integer and `rest` is within ±ln 2 / 2.
struct Reduced<T> {
    n: T,
    /// Exact, but leaves out `n` times the low part of ln 2.
    rough_rest: T,
    /// Its low bits are `n` plus the offset that `new` was given.
    rounded: T,
}

impl<T: Real> Reduced<T> {
    #[inline(always)]
    fn new(x: T, offset: f64) -> Self {
        let rounder = constant(T::ROUNDER + offset);
        let rounded = x.mul_add(constant(LOG2_E), rounder);
        let n = rounded - rounder;
        Self { n, rough_rest: n.mul_add(-Pair::<T>::ln_2().high, x), rounded }
    }

    #[inline(always)]
    fn rest(&self) -> T {
        self.n.mul_add(-Pair::<T>::ln_2().low, self.rough_rest)
    }

    /// 2^(n + offset - BIAS), which must be normal.
    #[inline(always)]
    fn power(&self) -> T {
        T::with_bits(self.rounded.bits() << T::FRACTION_BITS)
    }
}

/// Limits `x` to so far past underflow that e^x is a plain 0: a subnormal on the way would stall the CPU.
#[inline(always)]
fn clamp_exponent<T: Real>(x: T) -> T {
    let reach: T = by_width(150.0, 1200.0);
    x.at_most(reach).at_least(-reach)
}

/// Reduces a clamped `x`, and gives 2^n as two normal factors. Their product may overflow or be subnormal.
#[inline(always)]
fn reduce_widely<T: Real>(x: T) -> (Reduced<T>, [T; 2]) {
    let reduced = Reduced::new(x, 2.0 * T::BIAS);
    let half = reduced.rounded.bits() >> 1 << T::FRACTION_BITS;
    let factors = [T::with_bits(half), T::with_bits(reduced.power().bits() - half)];
    (reduced, factors)
}

/// `scale * e^rest`, where `scale` is a constant power of two.
#[inline(always)]
fn scaled_exp<T: Real>(scale: T, rest: T) -> T {
    EXPM1.scaled_at(scale, rest).mul_add(rest, scale).mul_add(rest, scale)
}

#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    let (reduced, [first, second]) = reduce_widely(clamp_exponent(x));
    scaled_exp(T::ONE, reduced.rest()) * first * second
}

/// Reduces `x` so that its power is 2^(n + lift): normal where 2^n is not, and a plain 0 further down.
#[inline(always)]
fn reduce_lifted<T: Real>(x: T, lift: f64) -> Reduced<T> {
    Reduced::new(x.at_least(constant(-(T::BIAS + lift) * LN_2)), T::BIAS + lift)
}

/// Whether `x` is too near to overflow for [`modest_exp`].
#[inline(always)]
pub fn is_huge_exponent<T: Real>(x: T) -> T::Mask {
    x.above(by_width(70.0, 670.0))
}

/// The bits of [`exp`] in two thirds of the instructions. Void if the exponent is huge.
#[inline(always)]
pub fn modest_exp<T: Real>(x: T) -> T {
    let lift = T::FRACTION_BITS + 3;
    let reduced = reduce_lifted(x, lift as f64);
    scaled_exp(constant(1.0 / (1u64 << lift) as f64), reduced.rest()) * reduced.power()
}

const LIFT: u32 = 64;
/// What a [`lifted_decay`] must be multiplied by.
pub const UNLIFT: f64 = 1.0 / (1u128 << LIFT) as f64;

/// 2^64 e^-x for x from 0 up, which keeps its precision where e^-x is subnormal. `x.low` must be small.
#[inline(always)]
pub fn lifted_decay<T: Real>(x: Pair<T>) -> T {
    let reduced = reduce_lifted(-x.high, LIFT as f64);
    scaled_exp(T::ONE, reduced.rest() - x.low) * reduced.power()
}

/// Errs by under half an ULP before its last rounding, so that a result that is representable comes out exactly.
/// If `x.high` is not finite, `x.low` may be anything.
#[inline(always)]
pub fn precise_exp<T: Real>(x: Pair<T>) -> T {
    let clamped = clamp_exponent(x.high);
    let (Reduced { n, rough_rest: rest, .. }, [first, second]) = reduce_widely(clamped);
    let rest_error = n.mul_add(-Pair::<T>::ln_2().low, select(clamped.equals(x.high), x.low, T::ZERO));
    let linear = Pair::sum(T::ONE, rest);
    let curve = EXPM1.at(rest).mul_add(rest * rest, linear.low);
    (linear.high + rest_error.mul_add(linear.high + curve, curve)) * first * second
}

/// `power * e^rest - one`
#[inline(always)]
fn scaled_expm1<T: Real>(rest: T, power: T, one: T) -> T {
    EXPM1.at(rest).mul_add(rest * rest, rest).mul_add(power, power - one)
}

/// For an odd function with slope 1 at 0, whose formula would lose a subnormal's low bits or a zero's sign.
#[inline(always)]
fn unless_tiny<T: Real>(x: T, result: T) -> T {
    select(x.abs().below(constant(0.25 / T::INTEGERS)), x, result)
}

#[inline(always)]
pub fn expm1<T: Real>(x: T) -> T {
    // Works on half the result, since 2^n can overflow where e^x does not.
    let reduced = Reduced::new(x.at_most(by_width(89.0, 710.0)).at_least(constant(-40.0)), T::BIAS - 1.0);
    let half = scaled_expm1(reduced.rest(), reduced.power(), constant(0.5));
    unless_tiny(x, half + half)
}

/// e^x - 1 for |x| up to 40, for callers that flatten out as |x| grows and so can do with an `f32`'s ln 2.
#[inline(always)]
fn saturating_expm1<T: Real>(x: T) -> T {
    let reduced = Reduced::new(x, T::BIAS);
    let rest = if T::IS_SINGLE { reduced.rough_rest } else { reduced.rest() };
    scaled_expm1(rest, reduced.power(), T::ONE)
}

#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let size = x.abs().at_most(by_width(10.0, 20.0));
    let grown = saturating_expm1(size + size);
    (grown / (grown + constant(2.0))).copysign(x)
}

#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    let size = x.abs().at_most(by_width(4.0, 6.0));
    saturating_expm1(-ERF.at(size).mul_add(size, size)).copysign(x)
}

/// (e^size + sign e^-size) / 2, by the addition formulas for `n ln 2 + rest`, which need no division.
#[inline(always)]
fn hyperbolic<T: Real>(size: T, sign: T) -> T {
    // Works on a quarter of the result, since 2^(n - 1) can overflow where the result does not.
    let reduced = Reduced::new(size.at_most(by_width(90.0, 711.0)), T::BIAS - 3.0);
    let rising = reduced.power();
    // 2^(-n - 3), held well above the subnormals once it no longer counts.
    let falling =
        T::with_bits((constant::<T>(0.125).bits() << 1) - rising.at_most(constant(T::INTEGERS * 256.0)).bits());
    let (value, slope) = (falling.mul_add(sign, rising), falling.mul_add(-sign, rising));

    let rest = reduced.rest();
    let square = rest * rest;
    let (sinh, cosh_less_one) = (SINH.at(square).mul_add(square * rest, rest), COSH.at(square) * square);
    (slope.mul_add(sinh, value * cosh_less_one) + value) * constant(4.0)
}

#[inline(always)]
pub fn sinh<T: Real>(x: T) -> T {
    unless_tiny(x, hyperbolic(x.abs(), -T::ONE).copysign(x))
}

#[inline(always)]
pub fn cosh<T: Real>(x: T) -> T {
    hyperbolic(x.abs(), T::ONE)
}
