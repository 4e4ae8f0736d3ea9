//! The ops of the table, with NumPy's promotion.

use std::cmp::Ordering;

use belay_core::ops::Rule;
use belay_core::{DType, Kind, NodeId, Number, Op, Result, bail};
use smallvec::SmallVec;

use super::complex;
pub use crate::direct::{Simple, try_apply_directly};
use crate::fused::FusedExpr;
use crate::{Array, Call, Operand};

pub fn apply(call: &Call, op: Op, operands: &[Operand], out: Option<&Array>) -> Result<Array> {
    let mut fused = FusedExpr::default();
    fused.root = match operands {
        [left, right] if op.rule() == Rule::Test => compare(&mut fused, op, left, right)?,
        [z] if op == Op::Sign && Operand::common_dtype([z]).is_complex() => {
            return complex::evaluate(call, complex::sign, z, out);
        }
        _ => calculate(&mut fused, op, operands)?,
    };
    fused.evaluate(call, out)
}

fn calculate(fused: &mut FusedExpr, op: Op, operands: &[Operand]) -> Result<NodeId> {
    let common = Operand::common_dtype(operands);
    let dtype = match (op.rule(), operands.iter().map(Operand::strong_dtype).collect::<SmallVec<[_; 2]>>().as_slice()) {
        (rule, _) if common.is_complex() && rule != Rule::Logical => common,
        // Each has only to fit the float, not to fit an integer that holds the other.
        (Rule::Float, [Some(a), Some(b)]) if !a.is_float() && !b.is_float() => a.to_float().promote(b.to_float()),
        _ => op.working_dtype(common)?,
    };
    let mut nodes = [0; 3];
    for (node, operand) in nodes.iter_mut().zip(operands) {
        *node = fused.operand(operand, dtype)?;
    }
    if let (Op::Pow, [_, exponent]) = (op, operands) {
        let is_negative = |number: Number| number.to_f64() < 0.0;
        let (shortcut, negative) = match exponent {
            Operand::Number(number) => (power_shortcut(number.to_f64(), dtype), is_negative(*number)),
            Operand::Literal(literal) => (None, literal.numbers().any(is_negative)),
            Operand::Array(_) => (None, false),
        };
        if negative && dtype.is_integer() {
            bail!(Argument, "integers cannot be raised to negative powers; cast to a float dtype first");
        }
        if let Some(op) = shortcut {
            return Ok(fused.expr.apply(op, &nodes[..1]));
        }
    }
    Ok(fused.expr.apply(op, &nodes[..operands.len()]))
}

/// The powers that NumPy also computes with a cheaper, correctly rounded op.
fn power_shortcut(exponent: f64, dtype: DType) -> Option<Op> {
    match exponent {
        2.0 => Some(Op::Square),
        0.5 => Some(Op::Sqrt),
        -1.0 if dtype.is_inexact() => Some(Op::Reciprocal),
        _ => None,
    }
}

/// Compares integers by value, even where no dtype holds both sides.
fn compare(fused: &mut FusedExpr, op: Op, left: &Operand, right: &Operand) -> Result<NodeId> {
    let dtype = Operand::common_dtype([left, right]);
    // The answer when one side is known to be the smaller.
    let verdict = |fused: &mut FusedExpr, left_is_less: bool| {
        let holds = match op {
            Op::Less | Op::LessEqual => left_is_less,
            Op::Greater | Op::GreaterEqual => !left_is_less,
            _ => op == Op::NotEqual,
        };
        fused.expr.constant(holds.into(), DType::Bool)
    };
    let fits = |number: Number| number.against_range(dtype).is_eq();
    for (this, other, is_left) in [(left, right, true), (right, left, false)] {
        match (this, other) {
            (Operand::Number(number), Operand::Array(array)) if !fits(*number) => {
                fused.array(array, array.dtype())?;
                return Ok(verdict(fused, (number.to_f64() < 0.0) == is_left));
            }
            (Operand::Array(signed), Operand::Array(unsigned))
                if signed.dtype().kind() == Kind::Signed && unsigned.dtype() == DType::U64 =>
            {
                let below = [fused.array(signed, DType::I64)?, fused.expr.constant(0, DType::I64)];
                let both = [fused.operand(left, DType::U64)?, fused.operand(right, DType::U64)?];
                let (is_negative, compared) = (fused.expr.apply(Op::Less, &below), fused.expr.apply(op, &both));
                let if_negative = verdict(fused, is_left);
                return Ok(fused.expr.select(is_negative, if_negative, compared));
            }
            (Operand::Literal(literal), Operand::Array(_)) if !literal.numbers().all(fits) => {
                let inside = Operand::Literal(literal.map(|n| if fits(n) { n } else { Number::Int(0) })?);
                let (left, right) = if is_left { (&inside, other) } else { (other, &inside) };
                let mut root = compare(fused, op, left, right)?;
                for side in [Ordering::Less, Ordering::Greater] {
                    let is_beyond = literal.map(|number| Number::Bool(number.against_range(dtype) == side))?;
                    let is_beyond = fused.operand(&Operand::Literal(is_beyond), DType::Bool)?;
                    let if_beyond = verdict(fused, side.is_lt() == is_left);
                    root = fused.expr.select(is_beyond, if_beyond, root);
                }
                return Ok(root);
            }
            _ => {}
        }
    }
    let operands = [fused.operand(left, dtype)?, fused.operand(right, dtype)?];
    Ok(fused.expr.apply(op, &operands))
}
