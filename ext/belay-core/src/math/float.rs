//! What lets one formula serve both float types.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

pub use std::hint::select_unpredictable as select;

use crate::Element;

/// `f32` or `f64`.
pub trait Float:
    Element
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// An unsigned integer of the same width, whose arithmetic wraps.
    type Bits: Copy
        + PartialEq
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Not<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;

    const IS_SINGLE: bool = size_of::<Self>() == 4;
    const SIGN_BIT: usize = size_of::<Self>() * 8 - 1;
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

    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn trunc(self) -> Self;

    /// NaN stays NaN, unlike with `min`, which also takes more instructions.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        if self > limit { limit } else { self }
    }

    /// NaN stays NaN.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        if self < limit { limit } else { self }
    }
}

macro_rules! floats {
    ($($type:ident $bits:ident),*) => {$(
        impl Float for $type {
            type Bits = Wrapping<$bits>;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $type::INFINITY;
            const NAN: Self = $type::NAN;
            const MIN_POSITIVE: Self = $type::MIN_POSITIVE;
            #[inline(always)] fn bits(self) -> Self::Bits { Wrapping(self.to_bits()) }
            #[inline(always)] fn with_bits(bits: Self::Bits) -> Self { Self::from_bits(bits.0) }
            #[inline(always)] fn mul_add(self, factor: Self, addend: Self) -> Self { self.mul_add(factor, addend) }
            #[inline(always)] fn copysign(self, sign: Self) -> Self { self.copysign(sign) }
            #[inline(always)] fn abs(self) -> Self { self.abs() }
            #[inline(always)] fn sqrt(self) -> Self { self.sqrt() }
            #[inline(always)] fn trunc(self) -> Self { self.trunc() }
        }
    )*};
}

floats!(f32 u32, f64 u64);

#[inline(always)]
pub fn constant<T: Float>(value: f64) -> T {
    T::from_f64(value)
}

/// A constant that differs between `f32` and `f64`.
#[inline(always)]
pub fn by_width<T: Float>(single: f64, double: f64) -> T {
    constant(if T::IS_SINGLE { single } else { double })
}

/// `value`, negated if the top bit of `sign` is set.
#[inline(always)]
pub fn flip_sign<T: Float>(value: T, sign: T::Bits) -> T {
    T::with_bits(value.bits() ^ (sign & (-T::ZERO).bits()))
}

/// A number as an unevaluated sum, for twice the precision.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub high: T,
    pub low: T,
}

impl<T: Float> Pair<T> {
    /// The constant `nearest + rest`.
    #[inline(always)]
    pub fn constant(nearest: f64, rest: f64) -> Self {
        let high: T = constant(nearest);
        Self { high, low: constant(nearest - high.cast::<f64>() + rest) }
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
    pub fn at<T: Float>(&self, x: T) -> T {
        self.scaled_at(T::ONE, x)
    }

    /// The value times `scale`, a constant power of two, which costs nothing since it goes into the coefficients.
    #[inline(always)]
    pub fn scaled_at<T: Float>(&self, scale: T, x: T) -> T {
        if T::IS_SINGLE { evaluate(&self.single, scale, x) } else { evaluate(&self.double, scale, x) }
    }
}

/// Horner's rule. A long polynomial takes its high terms two at a time, which halves the chain of dependent
/// instructions; the low terms, which decide the rounding error, go one by one.
#[inline(always)]
fn evaluate<T: Float, C: Element, const N: usize>(coefficients: &[C; N], scale: T, x: T) -> T {
    let square = x * x;
    let mut left = N - 1;
    let mut sum = scale * coefficients[left].cast();
    while N > 6 && left > 2 {
        left -= 2;
        sum = sum.mul_add(square, x.mul_add(scale * coefficients[left + 1].cast(), scale * coefficients[left].cast()));
    }
    while left > 0 {
        left -= 1;
        sum = sum.mul_add(x, scale * coefficients[left].cast());
    }
    sum
}
