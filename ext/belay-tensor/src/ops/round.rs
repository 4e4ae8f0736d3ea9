//! Rounding to a number of decimal places.

use belay_core::{DType, Op, Result, Term};

use super::complex::each_part;
use crate::fused::FusedExpr;
use crate::{Array, Call};

/// The greatest powers of ten that float32 and float64 hold.
const SINGLE_DIGITS: u64 = 38;
const DOUBLE_DIGITS: u64 = 308;

/// A half goes to the even neighbour. Negative `digits` round to tens, hundreds and so on, and towards zero where the
/// other way would leave the dtype's range.
pub fn to_digits(call: &Call, array: &Array, digits: i64, out: Option<&Array>) -> Result<Array> {
    let (dtype, places) = (array.dtype(), digits.unsigned_abs());
    let working = if places > SINGLE_DIGITS { DType::F64 } else { dtype.part().widened() };
    let rounded = FusedExpr::of(array, dtype).map(|x| match dtype.is_inexact() {
        true => each_part(x, |part| float(part.cast(working), digits, dtype.part())),
        false if digits < 0 => integer(x, places),
        false => x,
    });
    rounded.cast(dtype).evaluate(call, out)
}

/// NumPy's formula, except where scaling leaves no fraction to round, or overflows.
fn float(x: Term, digits: i64, dtype: DType) -> Term {
    let power = |places: u64| format!("1e{places}").parse::<f64>().expect("it is a number");
    let places = digits.unsigned_abs().min(2 * DOUBLE_DIGITS);
    let factors = || [places.min(DOUBLE_DIGITS), places.saturating_sub(DOUBLE_DIGITS)].into_iter().filter(|&it| it > 0);
    let (there, back) = if digits < 0 { (Op::Divide, Op::Multiply) } else { (Op::Multiply, Op::Divide) };
    let scaled = factors().fold(x, |x, places| x.apply(there, power(places)));
    let whole = |op| factors().rev().fold(scaled.unary(op), |x, places| x.apply(back, power(places)));
    let mut rounded = whole(Op::Round);
    if digits < 0 {
        rounded = rounded.unless(rounded.cast(dtype).unary(Op::IsInf), whole(Op::Trunc));
    }
    let precision = if x.dtype() == DType::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    rounded.unless(scaled.abs().ge((1_u64 << precision) as f64), x)
}

/// Exact, where NumPy goes through floats. The result is the unsigned one with the same low bits.
fn integer(x: Term, places: u64) -> Term {
    let is_negative = x.lt(0.0);
    let bits = x.cast(DType::U64);
    let Some(unit) = 10_u64.checked_pow(places.min(20) as u32) else { return bits.zero() };
    // One more below zero would reach no other multiple of ten.
    let most_units = x.dtype().integer_range().map_or(0, |(_, greatest)| greatest as u64 / unit);
    let (size, unit) = (bits.unless(is_negative, -bits), x.integer(unit as i64));
    let (units, rest) = (size.floor_div(unit), size.apply(Op::Mod, unit));
    let rounds_up = (rest + units.apply(Op::BitwiseAnd, 1.0)).gt(unit.cast(DType::U64).apply(Op::RightShift, 1.0));
    let rounded = (units + rounds_up).minimum(x.integer(most_units as i64)) * unit;
    rounded.unless(is_negative, -rounded)
}
