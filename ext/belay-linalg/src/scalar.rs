//! Real and complex numbers, for the routines that are written here and not taken from `faer`.

use std::ops::{Add, Mul, Neg, Sub, SubAssign};

use faer::{MatMut, c64};

use crate::vector::Lanes;
use crate::workspace::{Plain, stacked};

pub trait Scalar:
    Plain
    + Lanes
    + Neg<Output = Self>
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
    + SubAssign
    + From<f64>
    + Into<c64>
{
    const ZERO: Self;
    const IS_REAL: bool;

    /// A real type drops the imaginary part.
    fn narrowed(value: c64) -> Self;
    fn conjugate(self) -> Self;
    /// Within a factor of √2 of the magnitude, and cheaper.
    fn size(self) -> f64;
    /// The same memory as a real matrix, in which each imaginary part lies below its real part.
    fn as_real(matrix: MatMut<Self>) -> MatMut<f64>;
}

impl Scalar for f64 {
    const ZERO: Self = 0.0;
    const IS_REAL: bool = true;

    fn narrowed(value: c64) -> Self {
        value.re
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        self
    }

    fn size(self) -> f64 {
        self.abs()
    }

    fn as_real(matrix: MatMut<Self>) -> MatMut<f64> {
        matrix
    }
}

impl Scalar for c64 {
    const ZERO: Self = c64::new(0.0, 0.0);
    const IS_REAL: bool = false;

    fn narrowed(value: c64) -> Self {
        value
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        c64::new(self.re, -self.im)
    }

    fn size(self) -> f64 {
        self.re.abs() + self.im.abs()
    }

    fn as_real(matrix: MatMut<Self>) -> MatMut<f64> {
        stacked(matrix)
    }
}

/// The greatest power of two up to a magnitude, but no subnormal one. Scaling by it rounds nothing.
pub fn power_of_two(magnitude: f64) -> f64 {
    f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE)
}

/// Smith's division, which squares nothing and so stays in range.
pub fn quotient(a: c64, b: c64) -> c64 {
    if b.re.abs() < b.im.abs() {
        return quotient(c64::new(a.im, -a.re), c64::new(b.im, -b.re));
    }
    let ratio = b.im / b.re;
    c64::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
}
