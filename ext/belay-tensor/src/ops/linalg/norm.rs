//! Norms, as reductions on the array's own device. Only singular values come by way of the CPU.

use std::fmt;

use belay_core::{DType, Layout, Op, Reduction, Result, Shape, bail};

use crate::fused::FusedExpr;
use crate::ops::reduce::{Axes, mean_dtype};
use crate::storage::resolve_axes;
use crate::{Array, Call, Operand};

#[derive(Clone, Copy)]
pub enum Order {
    Power(f64),
    Frobenius,
    Nuclear,
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Power(power) => write!(f, "{power}"),
            Self::Frobenius => f.write_str(":fro"),
            Self::Nuclear => f.write_str(":nuc"),
        }
    }
}

/// One axis gives a vector's norm and two a matrix's. With neither an order nor axes, all elements form a vector.
pub fn norm(call: &Call, array: &Array, order: Option<Order>, axes: Option<&[i64]>, keepdims: bool) -> Result<Array> {
    let dtype = mean_dtype(array.dtype().part());
    let chosen = axes.map_or_else(|| Ok((0..array.ndim()).collect()), |axes| resolve_axes(axes, array.ndim()))?;
    let along = |array: &Array, axes: &[usize]| {
        Axes::new(array, Some(&axes.iter().map(|&axis| axis as i64).collect::<Vec<_>>()), true)
    };
    let all = along(array, &chosen)?;
    let norms = match (order, &chosen[..]) {
        (None, _) if axes.is_none() => vector_norm(call, array, &all, 2.0, dtype)?,
        (None, [_] | [_, _]) | (Some(Order::Frobenius), [_, _]) => vector_norm(call, array, &all, 2.0, dtype)?,
        (Some(Order::Power(power)), [_]) => vector_norm(call, array, &all, power, dtype)?,
        (Some(Order::Power(power)), &[rows, columns]) if power.abs() == 1.0 || power.is_infinite() => {
            let (summed, compared) = if power.is_infinite() { (columns, rows) } else { (rows, columns) };
            let sums = vector_norm(call, array, &along(array, &[summed])?, 1.0, DType::F64)?;
            vector_norm(call, &sums, &along(&sums, &[compared])?, f64::INFINITY.copysign(power), dtype)?
        }
        (Some(Order::Power(power)), &[rows, columns]) if power.abs() == 2.0 => {
            singular_norm(call, array, [rows, columns], f64::INFINITY.copysign(power), dtype)?
        }
        (Some(Order::Nuclear), &[rows, columns]) => singular_norm(call, array, [rows, columns], 1.0, dtype)?,
        (Some(order), [_]) => bail!(Argument, "a vector has no norm of order {order}"),
        (Some(order), [_, _]) => bail!(Argument, "a matrix has no norm of order {order}"),
        _ => bail!(Shape, "a norm is taken over 1 or 2 axes, not {} of shape {:?}", chosen.len(), array.shape()),
    };
    let lengths = array.shape().iter().enumerate();
    let shape: Shape =
        lengths.filter_map(|(axis, &n)| if chosen.contains(&axis) { keepdims.then_some(1) } else { Some(n) }).collect();
    Ok(norms.viewed(Layout::contiguous(&shape)))
}

/// A vector norm of each matrix's singular values.
fn singular_norm(call: &Call, array: &Array, axes: [usize; 2], power: f64, dtype: DType) -> Result<Array> {
    let order: Shape = (0..array.ndim()).filter(|axis| !axes.contains(axis)).chain(axes).collect();
    let matrices = Operand::Array(array.cast(call, array.dtype().promote(dtype.widened()))?.permuted(&order));
    let values = super::svd(call, &matrices, None)?.swap_remove(0);
    vector_norm(call, &values, &Axes::new(&values, Some(&[-1]), true)?, power, dtype)
}

/// The axes must be kept.
fn vector_norm(call: &Call, array: &Array, axes: &Axes, power: f64, dtype: DType) -> Result<Array> {
    if array.dtype().is_complex() {
        let magnitudes = FusedExpr::of(array, DType::C128).map(|z| z.abs()).evaluate(call, None)?;
        return vector_norm(call, &magnitudes, axes, power, dtype);
    }
    let reduction = match power {
        f64::NEG_INFINITY => axes.check_not_empty().map(|()| Reduction::Min)?,
        f64::INFINITY if axes.count() > 0 => Reduction::Max,
        f64::INFINITY | 0.0 | 1.0 => Reduction::Sum,
        _ => return root_of_powers(call, array, axes, power, dtype),
    };
    let wide = dtype.widened();
    let terms = match power {
        0.0 => FusedExpr::of(array, DType::Bool).cast(wide),
        _ => FusedExpr::of(array, wide).map(|x| x.abs()),
    };
    axes.reduce(call, reduction, terms, dtype)
}

/// Works in double precision, on elements divided by a unit that keeps their powers within its range.
fn root_of_powers(call: &Call, array: &Array, axes: &Axes, power: f64, dtype: DType) -> Result<Array> {
    let is_in_range = axes.count() == 0 || (power == 2.0 && array.dtype() != DType::F64);
    let unit = (!is_in_range).then(|| call.unrecorded(|| unit(call, array, axes, power))).transpose()?;
    let scale = |values: FusedExpr, op| match &unit {
        Some(unit) => values.zip(unit, |x, unit| x.apply(op, unit)),
        None => Ok(values),
    };
    let values = scale(FusedExpr::of(array, DType::F64), Op::Divide)?;
    let terms = if power == 2.0 { values.map(|x| x.square()) } else { values.map(|x| x.abs()).power(call, power) };
    let sum = axes.reduce(call, Reduction::Sum, terms, DType::F64)?;
    scale(FusedExpr::of(&sum, DType::F64).power(call, power.recip()), Op::Multiply)?.cast(dtype).evaluate(call, None)
}

/// For each norm, the magnitude that has the greatest power if that is far from 1, and otherwise 1, which rounds
/// nothing.
fn unit(call: &Call, array: &Array, axes: &Axes, power: f64) -> Result<Array> {
    const SAFE_EXPONENT: f64 = 900.0;
    let leading = vector_norm(call, array, axes, f64::INFINITY.copysign(power), DType::F64)?;
    let unit = FusedExpr::of(&leading, DType::F64).map(|leading| {
        let distance = leading.log2().abs();
        leading.constant(1.0).unless(distance.gt(SAFE_EXPONENT / power.abs()).and(distance.is_finite()), leading)
    });
    unit.evaluate(call, None)
}
