//! Choosing between values, and judging closeness.

use std::cmp::Ordering;

use belay_core::{DType, Number, Op, Result};

use super::complex;
use super::reduce::{self, Axes};
use crate::fused::FusedExpr;
use crate::{Array, Call, Operand};

pub fn choose(call: &Call, mask: &Operand, set: &Operand, clear: &Operand, out: Option<&Array>) -> Result<Array> {
    let (mut fused, dtype) = (FusedExpr::default(), Operand::common_dtype([set, clear]));
    let (mask, set, clear) =
        (fused.operand(mask, DType::Bool)?, fused.operand(set, dtype)?, fused.operand(clear, dtype)?);
    fused.root = fused.expr.select(mask, set, clear);
    fused.evaluate(call, out)
}

pub fn clip(call: &Call, values: &Operand, [min, max]: [Option<&Operand>; 2], out: Option<&Array>) -> Result<Array> {
    let dtype = Operand::common_dtype([Some(values), min, max].into_iter().flatten());
    let mut fused = FusedExpr::default().with_operand(values, dtype)?;
    for (op, bound, idle_side) in [(Op::Maximum, min, Ordering::Less), (Op::Minimum, max, Ordering::Greater)] {
        // A bound beyond all that the dtype holds clips nothing, and nor does the dtype's own limit.
        let is_idle = |number: Number| number.against_range(dtype) == idle_side;
        let bound = match (bound, dtype.integer_range()) {
            (None, _) => continue,
            (Some(Operand::Number(number)), _) if is_idle(*number) => continue,
            (Some(Operand::Literal(literal)), Some((least, greatest))) => {
                let limit = Number::Int(if idle_side.is_lt() { least } else { greatest });
                fused.operand(&Operand::Literal(literal.map(|n| if is_idle(n) { limit } else { n })?), dtype)?
            }
            (Some(bound), _) => fused.operand(bound, dtype)?,
        };
        let nodes = [fused.root, bound];
        fused = fused.build(nodes, |[x, bound]| match call.is_recording() && dtype.is_float() {
            // A value on a bound keeps all of its gradient, where `maximum` would share it.
            true => x.apply(op, bound).unless(x.eq(bound), x),
            false => x.apply(op, bound),
        });
    }
    fused.evaluate(call, out)
}

/// Replaces NaN, infinity and minus infinity: by default with 0 and the greatest and least finite values.
pub fn nan_to_num(call: &Call, array: &Array, replacements: [Option<f64>; 3], out: Option<&Array>) -> Result<Array> {
    let dtype = array.dtype();
    let values = FusedExpr::of(array, dtype);
    let greatest = match dtype.part() {
        DType::F16 => 65504.0,
        DType::BF16 => f32::from_bits(0x7f7f_0000) as f64,
        DType::F32 => f32::MAX as f64,
        DType::F64 => f64::MAX,
        _ => return values.evaluate(call, out),
    };
    let [nan, above, below] = replacements;
    let finite = values.map(|value| {
        complex::each_part(value, |x| {
            let x_or_number = x.unless(x.is_nan(), nan.unwrap_or(0.0));
            let capped = x_or_number.unless(x.eq(f64::INFINITY), above.unwrap_or(greatest));
            capped.unless(x.eq(f64::NEG_INFINITY), below.unwrap_or(-greatest))
        })
    });
    finite.evaluate(call, out)
}

/// A 0-d bool: whether all elements are equal, for operands of one shape.
pub fn all_equal(call: &Call, operands: &[Operand; 2]) -> Result<Array> {
    let equal = super::elementwise::apply(call, Op::Equal, operands, None)?;
    reduce::all(call, &equal, &Axes::all(&equal))
}

pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
    pub equal_nan: bool,
}

/// A 0-d bool: whether every element is close.
pub fn all_close(call: &Call, actual: &Operand, expected: &Operand, tolerance: &Tolerance) -> Result<Array> {
    let close = is_close(call, actual, expected, tolerance)?;
    reduce::all(call, &close, &Axes::all(&close))
}

/// By `numpy.isclose`'s rule.
pub fn is_close(call: &Call, actual: &Operand, expected: &Operand, tolerance: &Tolerance) -> Result<Array> {
    let given = Operand::common_dtype([actual, expected]).promote_weak(belay_core::Kind::Float);
    let mut fused = FusedExpr::default();
    let nodes = [fused.operand(actual, given)?, fused.operand(expected, given)?];
    let close = fused.build(nodes, |terms| {
        let [x, y] = terms.map(|term| term.cast(given.widened()));
        let is_close =
            (x - y).abs().le(tolerance.absolute + tolerance.relative * y.abs()).and(y.is_finite()).or(x.eq(y));
        if tolerance.equal_nan { is_close.or(x.is_nan().and(y.is_nan())) } else { is_close }
    });
    close.evaluate(call, None)
}
