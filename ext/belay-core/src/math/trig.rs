//! Sine, cosine and tangent. Their results are void for huge angles.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::coefficients::{COS, SIN};
use super::float::{Real, by_width, constant, flip_sign, select};

/// Whether reducing `x` takes more digits of π than `sin`, `cos` and `tan` use: it is beyond 2^20, or 2^40 for `f64`.
#[inline(always)]
pub fn is_huge_angle<T: Real>(x: T) -> T::Mask {
    x.abs().above(by_width((1u64 << 20) as f64, (1u64 << 40) as f64))
}

/// The size of an angle as a count of quarter turns, and the sine and cosine of what is left.
struct Turned<T: Real> {
    /// The count is in the low bits.
    quarters: T::Bits,
    sin: T,
    /// Takes two more instructions and saves a rounding, which a division would magnify.
    finer_sin: T,
    cos: T,
}

impl<T: Real> Turned<T> {
    #[inline(always)]
    fn new(x: T) -> Self {
        let rounded = x.abs().mul_add(constant(FRAC_2_PI), constant(T::ROUNDER));
        let count = constant::<T>(T::ROUNDER) - rounded;
        // π/2 in three parts. The first step is exact.
        let rest = count.mul_add(constant(FRAC_PI_2), x.abs());
        let rough_rest = count.mul_add(by_width(-4.371138828673793e-8, 6.123233995736766e-17), rest);
        let last_part = by_width(-1.7151245100058819e-15, -1.4973849048591698e-33);
        let rest = count.mul_add(last_part, rough_rest);
        let square = rest * rest;
        Self {
            quarters: rounded.bits(),
            sin: SIN.at(square).mul_add(square * rest, rest),
            finer_sin: SIN.at(square).mul_add(square * rest, count * last_part) + rough_rest,
            cos: COS.at(square).mul_add(square, T::ONE),
        }
    }

    #[inline(always)]
    fn is_even(&self) -> T::Mask {
        T::same_bits(self.quarters << T::SIGN_BIT, T::ZERO.bits())
    }

    /// Its top bit is set in the second half of each turn.
    #[inline(always)]
    fn half_turns(&self) -> T::Bits {
        self.quarters << (T::SIGN_BIT - 1)
    }
}

#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    let turned = Turned::new(x);
    flip_sign(select(turned.is_even(), turned.sin, turned.cos), turned.half_turns() ^ x.bits())
}

#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    let turned = Turned::new(x);
    flip_sign(select(turned.is_even(), turned.cos, -turned.sin), turned.half_turns())
}

#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    let turned = Turned::new(x);
    let (even, sin, cos) = (turned.is_even(), turned.finer_sin, turned.cos);
    flip_sign(select(even, sin, -cos) / select(even, cos, sin), x.bits())
}
