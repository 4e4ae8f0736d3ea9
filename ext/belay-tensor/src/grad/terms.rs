//! Short ways to write the operations that a `vjp` is made of.

use belay_core::{DType, Number, Reduction, Result, Term};

use crate::fused::FusedExpr;
use crate::ops::create;
use crate::ops::reduce::Axes;
use crate::{Array, Call, Operand};

pub fn evaluate<const N: usize>(
    call: &Call,
    dtype: DType,
    arrays: [&Array; N],
    build: impl for<'a> FnOnce([Term<'a>; N]) -> Term<'a>,
) -> Result<Array> {
    FusedExpr::over(dtype, arrays, build)?.evaluate(call, None)
}

pub fn sum(call: &Call, axes: &Axes, terms: FusedExpr) -> Result<Array> {
    let dtype = terms.dtype();
    axes.reduce(call, Reduction::Sum, terms, dtype)
}

/// One axis of an array, to be reduced to a length of 1.
pub fn along(array: &Array, axis: usize) -> Result<Axes> {
    Axes::new(array, Some(&[axis as i64]), true)
}

/// The positions on one axis, in an array that broadcasts against this one.
pub fn positions_on(call: &Call, array: &Array, axis: usize) -> Result<Array> {
    let positions = create::arange(call, [0, array.shape()[axis] as i128, 1].map(Number::Int), None)?;
    Ok((axis + 1..array.ndim()).fold(positions, |positions, _| positions.with_new_axis(1)))
}

pub fn full(call: &Call, shape: &[usize], value: usize, dtype: DType) -> Result<Array> {
    create::full(call, shape, &Operand::Number(Number::Int(value as i128)), Some(dtype))
}
