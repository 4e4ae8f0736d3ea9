//! What lets one formula serve both float types, and a code generator.

use std::hint::select_unpredictable;
use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use crate::Element;

/// `f32` or `f64`.
pub trait Float: Real<Mask = bool> + Element + PartialOrd {}

/// Values that combine bit by bit.
pub trait Bitwise:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

impl<T: Copy + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T> + Not<Output = T>> Bitwise for T {}

/// A [`Float`], or a stand-in for one that records what is done with it. So nothing can branch on its value.
pub trait Real:
    Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// An unsigned integer of the same width, whose arithmetic wraps.
    type Bits: Bitwise
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;
    /// The result of a comparison.
    type Mask: Bitwise + From<bool>;

    const IS_SINGLE: bool;
    const SIGN_BIT: usize = if Self::IS_SINGLE { 31 } else { 63 };
    const FRACTION_BITS: usize = if Self::IS_SINGLE { 23 } else { 52 };
    const BIAS: f64 = if Self::IS_SINGLE { 127.0 } else { 1023.0 };
    /// From here to its double, the floats are the integers.
    const INTEGERS: f64 = (1u64 << Self::FRACTION_BITS) as f64;
    /// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
    const ROUNDER: f64 = 1.5 * Self::INTEGERS;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NAN: Self;
    const MIN_POSITIVE: Self;

    fn nearest(value: f64) -> Self;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn trunc(self) -> Self;
    /// NaN stays NaN, unlike with `min`, which also takes more instructions. A limit that is NaN does nothing.
    fn at_most(self, limit: Self) -> Self;
    fn at_least(self, limit: Self) -> Self;

    fn below(self, other: Self) -> Self::Mask;
    fn up_to(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn differs(self, other: Self) -> Self::Mask;
    fn same_bits(first: Self::Bits, second: Self::Bits) -> Self::Mask;
    fn select(mask: Self::Mask, set: Self, clear: Self) -> Self;

    #[inline(always)]
    fn above(self, other: Self) -> Self::Mask {
        other.below(self)
    }

    #[inline(always)]
    #[allow(clippy::wrong_self_convention)]
    fn is_nan(self) -> Self::Mask {
        self.differs(self)
    }
}

macro_rules! floats {
    ($($type:ident $bits:ident),*) => {$(
        impl Float for $type {}

        impl Real for $type {
            type Bits = Wrapping<$bits>;
            type Mask = bool;
            const IS_SINGLE: bool = $bits::BITS == 32;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $type::INFINITY;
            const NAN: Self = $type::NAN;
            const MIN_POSITIVE: Self = $type::MIN_POSITIVE;
            #[inline(always)] fn nearest(value: f64) -> Self { Self::from_f64(value) }
            #[inline(always)] fn bits(self) -> Self::Bits { Wrapping(self.to_bits()) }
            #[inline(always)] fn with_bits(bits: Self::Bits) -> Self { Self::from_bits(bits.0) }
            #[inline(always)] fn mul_add(self, factor: Self, addend: Self) -> Self { self.mul_add(factor, addend) }
            #[inline(always)] fn copysign(self, sign: Self) -> Self { self.copysign(sign) }
            #[inline(always)] fn abs(self) -> Self { self.abs() }
            #[inline(always)] fn sqrt(self) -> Self { self.sqrt() }
            #[inline(always)] fn floor(self) -> Self { self.floor() }
            #[inline(always)] fn ceil(self) -> Self { self.ceil() }
            #[inline(always)] fn round_ties_even(self) -> Self { self.round_ties_even() }
            #[inline(always)] fn trunc(self) -> Self { self.trunc() }
            #[inline(always)] fn at_most(self, limit: Self) -> Self { if self > limit { limit } else { self } }
            #[inline(always)] fn at_least(self, limit: Self) -> Self { if self < limit { limit } else { self } }
            #[inline(always)] fn below(self, other: Self) -> bool { self < other }
            #[inline(always)] fn up_to(self, other: Self) -> bool { self <= other }
            #[inline(always)] fn equals(self, other: Self) -> bool { self == other }
            #[inline(always)] fn differs(self, other: Self) -> bool { self != other }
            #[inline(always)] fn same_bits(first: Self::Bits, second: Self::Bits) -> bool { first == second }
            #[inline(always)] fn select(mask: bool, set: Self, clear: Self) -> Self {
                select_unpredictable(mask, set, clear)
            }
        }
    )*};
}

floats!(f32 u32, f64 u64);

#[inline(always)]
pub fn select<T: Real>(mask: T::Mask, set: T, clear: T) -> T {
    T::select(mask, set, clear)
}

#[inline(always)]
pub fn constant<T: Real>(value: f64) -> T {
    T::nearest(value)
}

/// A constant that differs between `f32` and `f64`.
#[inline(always)]
pub fn by_width<T: Real>(single: f64, double: f64) -> T {
    constant(if T::IS_SINGLE { single } else { double })
}

/// `value`, negated if the top bit of `sign` is set.
#[inline(always)]
pub fn flip_sign<T: Real>(value: T, sign: T::Bits) -> T {
    T::with_bits(value.bits() ^ (sign & (-T::ZERO).bits()))
}

/// A number as an unevaluated sum, for twice the precision.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub high: T,
    pub low: T,
}

impl<T: Real> Pair<T> {
    /// The constant `nearest + rest`.
    #[inline(always)]
    pub fn constant(nearest: f64, rest: f64) -> Self {
        let high = if T::IS_SINGLE { nearest as f32 as f64 } else { nearest };
        Self { high: constant(high), low: constant(nearest - high + rest) }
    }

    #[inline(always)]
    pub fn ln_2() -> Self {
        Self::constant(std::f64::consts::LN_2, 2.3190468138462996e-17)
    }

    /// Exact, if `large` is 0 or at least as large as `small`.
    #[inline(always)]
    pub fn sum(large: T, small: T) -> Self {
        let high = large + small;
        Self { high, low: large - high + small }
    }

    /// Exact, short of overflow and underflow.
    #[inline(always)]
    pub fn product(a: T, b: T) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    #[inline(always)]
    pub fn times(self, factor: T) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }
}

/// The coefficients for each float type, lowest power first.
pub struct Polynomial<const SINGLE: usize, const DOUBLE: usize> {
    pub single: [f32; SINGLE],
    pub double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Polynomial<SINGLE, DOUBLE> {
    #[inline(always)]
    pub fn at<T: Real>(&self, x: T) -> T {
        self.scaled_at(T::ONE, x)
    }

    /// The value times `scale`, a constant power of two, which costs nothing since it goes into the coefficients.
    #[inline(always)]
    pub fn scaled_at<T: Real>(&self, scale: T, x: T) -> T {
        if T::IS_SINGLE { evaluate(&self.single, scale, x) } else { evaluate(&self.double, scale, x) }
    }
}

/// Horner's rule. A long polynomial takes its high terms two at a time, which halves the chain of dependent
/// instructions; the low terms, which decide the rounding error, go one by one.
#[inline(always)]
fn evaluate<T: Real, C: Element, const N: usize>(coefficients: &[C; N], scale: T, x: T) -> T {
    let square = x * x;
    let mut left = N - 1;
    let mut sum = scale * constant(coefficients[left].cast());
    while N > 6 && left > 2 {
        left -= 2;
        let (odd, even) = (constant(coefficients[left + 1].cast()), constant(coefficients[left].cast()));
        sum = sum.mul_add(square, x.mul_add(scale * odd, scale * even));
    }
    while left > 0 {
        left -= 1;
        sum = sum.mul_add(x, scale * constant(coefficients[left].cast()));
    }
    sum
}
