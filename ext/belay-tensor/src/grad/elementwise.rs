//! Elementwise operations, assignments and reductions.

use belay_core::{DType, Expr, Reduction, Result, Shape, Step};
use smallvec::SmallVec;

use super::terms::{evaluate, sum};
use crate::fused::FusedExpr;
use crate::ops::reduce::Axes;
use crate::primitive::{Map, Reduce};
use crate::tape::{Edge, Operation};
use crate::{Array, Call};

/// `gradient` has the map's shape.
pub fn map(call: &Call, op: &Operation, (map, edge): (&Map, &Edge), gradient: &Array) -> Result<Array> {
    let derivative = edge.derivative.as_ref().expect("an edge of a map has its derivative");
    let is_copy = derivative.nodes().iter().all(|node| matches!(node.step, Step::Input(_) | Step::Cast(_)));
    if is_copy && derivative.inputs().all(|(at, _)| at > op.input_count()) {
        return Ok(gradient.clone());
    }
    evaluate_saved(call, op, derivative, &map.shape, gradient)
}

/// An expression over the saved values and then the gradient.
fn evaluate_saved(call: &Call, op: &Operation, expr: &Expr, shape: &[usize], gradient: &Array) -> Result<Array> {
    let mut fused = FusedExpr::of_shape(shape);
    // Even if it is not used, so that a failure passes on.
    fused.input(gradient);
    let mut nodes: SmallVec<[_; 8]> = (0..op.input_count() + 2).map(|_| 0).collect();
    for (at, dtype) in expr.inputs() {
        nodes[at] = if at > op.input_count() {
            fused.array(gradient, dtype)
        } else {
            fused.array(&op.saved(call, at)?, dtype)
        }?;
    }
    fused.root = fused.expr.graft(expr, expr.root(), |_, at| nodes[at]);
    fused.evaluate(call, None)
}

pub fn reduce(
    call: &Call,
    op: &Operation,
    (terms, edge): (&Map, &Edge),
    reduce: &Reduce,
    gradient: &Array,
) -> Result<Array> {
    let kept: Shape =
        terms.shape.iter().zip(&reduce.reduced).map(|(&n, &reduced)| if reduced { 1 } else { n }).collect();
    let mut gradient = gradient.reshaped(call, &kept)?;
    if let Some(divisor) = reduce.divisor {
        gradient = evaluate(call, reduce.dtype.widened(), [&gradient], |[g]| g / divisor)?;
    }
    let mut spread = gradient.broadcast(&terms.shape)?;
    if reduce.reduction != Reduction::Sum {
        let values = evaluate_saved(call, op, &terms.expr, &terms.shape, &spread)?;
        let reduced: Vec<_> = (0..kept.len() as i64).filter(|&axis| reduce.reduced[axis as usize]).collect();
        let axes = Axes::new(&values, Some(&reduced), true)?;
        let to_each = if reduce.reduction == Reduction::Prod { to_factors } else { to_extremes };
        spread = to_each(call, reduce.reduction, (&values, &axes), &gradient)?;
    }
    map(call, op, (terms, edge), &spread)
}

/// Equal extremes share.
fn to_extremes(call: &Call, reduction: Reduction, (values, axes): (&Array, &Axes), gradient: &Array) -> Result<Array> {
    let dtype = values.dtype();
    let extreme = axes.reduce(call, reduction, FusedExpr::of(values, dtype), dtype)?;
    let ties = FusedExpr::over(dtype, [values, &extreme], |[x, y]| x.eq(y).or(x.is_nan()).cast(DType::I64))?;
    let share = evaluate(call, dtype, [gradient, &sum(call, axes, ties)?], |[g, ties]| g / ties)?;
    evaluate(call, dtype, [values, &extreme, &share], |[x, y, share]| share.only_if(x.eq(y).or(x.is_nan())))
}

/// Each factor gets the product of the others, which takes no division by zero.
fn to_factors(call: &Call, reduction: Reduction, (values, axes): (&Array, &Axes), gradient: &Array) -> Result<Array> {
    let dtype = values.dtype();
    let nonzero =
        axes.reduce(call, reduction, FusedExpr::over(dtype, [values], |[x]| x.unless(x.eq(0.0), 1.0))?, dtype)?;
    let zeros = sum(call, axes, FusedExpr::over(dtype, [values], |[x]| x.eq(0.0).cast(DType::I64))?)?;
    evaluate(call, dtype, [values, &nonzero, &zeros, gradient], |[x, product, zeros, g]| {
        g * (product / x.unless(x.eq(0.0), 1.0)).only_if(zeros.eq(x.eq(0.0)))
    })
}
