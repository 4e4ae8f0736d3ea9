//! The bodies that are too long for a row of the table.

use crate::math::{Real, select};
use crate::{Result, bail};

pub fn zero_division<T>() -> Result<T> {
    bail!(ZeroDivision, "divided by 0")
}

pub fn negative_power<T>() -> Result<T> {
    bail!(Argument, "integers cannot be raised to negative powers; cast to a float dtype first")
}

/// The low bits of the result are right for every integer type.
#[inline(always)]
pub fn wrapping_power(mut base: u64, mut exponent: u64) -> u64 {
    let mut power = 1u64;
    while exponent != 0 {
        if exponent & 1 == 1 {
            power = power.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    power
}

/// Whether the quotient is within three bits of a float's precision, where NumPy's is no longer the exact floor.
#[inline(always)]
pub fn has_long_quotient<T: Real>(dividend: T, divisor: T) -> T::Mask {
    (divisor.abs() * T::nearest(T::INTEGERS / 4.0)).up_to(dividend.abs()) & divisor.differs(T::ZERO)
}

/// What `floor_divmod` gives, in a form that vectorises. Void if the quotient is long.
#[inline(always)]
pub fn short_divmod<T: Real>(dividend: T, divisor: T) -> (T, T) {
    let ratio = dividend / divisor;
    let (size, step, count) = (dividend.abs(), divisor.abs(), ratio.abs().trunc());
    // The remainder is representable, so this is exact. A count of 0 must not meet an infinite step.
    let rest = select(count.equals(T::ZERO), size, count.mul_add(-step, size));
    // The division may have rounded up to an integer.
    let overshot = rest.below(T::ZERO);
    let (count, rest) = (select(overshot, count - T::ONE, count), select(overshot, rest + step, rest));
    let crosses_zero = rest.above(T::ZERO) & (dividend.below(T::ZERO) ^ divisor.below(T::ZERO));
    let (count, rest) = (select(crosses_zero, count + T::ONE, count), select(crosses_zero, step - rest, rest));
    (count.copysign(ratio), rest.copysign(divisor))
}

/// Division that rounds down, with a remainder of the divisor's sign.
pub trait FloorDivision: Sized {
    /// An integer divisor of 0 gives a void result.
    fn floor_divmod(self, divisor: Self) -> (Self, Self);
}

macro_rules! signed_division {
    ($($type:ty),*) => {$(
        impl FloorDivision for $type {
            #[inline(always)]
            fn floor_divmod(self, divisor: Self) -> (Self, Self) {
                let divisor = if divisor == 0 { 1 } else { divisor };
                let (quotient, rest) = (self.wrapping_div(divisor), self.wrapping_rem(divisor));
                if rest != 0 && (rest < 0) != (divisor < 0) { (quotient - 1, rest + divisor) } else { (quotient, rest) }
            }
        }
    )*};
}

macro_rules! float_division {
    ($($type:ty),*) => {$(
        impl FloorDivision for $type {
            #[inline(always)]
            fn floor_divmod(self, divisor: Self) -> (Self, Self) {
                let rest = self % divisor;
                if divisor == 0.0 {
                    return (self / divisor, rest);
                }
                // Taking the remainder off first keeps 1 div 0.1 at 9, in step with 1 % 0.1.
                let quotient = (self - rest) / divisor;
                let crosses_zero = rest != 0.0 && (rest < 0.0) != (divisor < 0.0);
                let (quotient, rest) = if crosses_zero { (quotient - 1.0, rest + divisor) } else { (quotient, rest) };
                let whole = if quotient - quotient.floor() > 0.5 { quotient.ceil() } else { quotient.floor() };
                (if quotient == 0.0 { whole.copysign(self / divisor) } else { whole }, rest.copysign(divisor))
            }
        }
    )*};
}

signed_division!(i8, i16, i32, i64);
float_division!(f32, f64);
