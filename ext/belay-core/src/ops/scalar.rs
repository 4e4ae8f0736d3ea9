//! The bodies that are too long for a row of the table.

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
