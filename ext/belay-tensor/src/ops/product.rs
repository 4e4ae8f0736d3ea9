//! Matrix products.

use belay_core::{DType, Layout, Op, Result, Shape, bail, broadcast_shapes, checked_size, error};

use super::{complex, elementwise};
use crate::dispatch::apply;
use crate::primitive::Primitive;
use crate::{Array, Call, Operand};

fn arrays_of(left: &Operand, right: &Operand) -> Result<(Array, Array, DType)> {
    let dtype = Operand::common_dtype([left, right]);
    Ok((left.to_argument(dtype)?, right.to_argument(dtype)?, dtype))
}

pub fn matmul(call: &Call, left: &Operand, right: &Operand, out: Option<&Array>) -> Result<Array> {
    let (left, right, dtype) = arrays_of(left, right)?;
    let mismatch =
        || error!(Shape, "shapes {:?} and {:?} cannot be multiplied as matrices", left.shape(), right.shape());
    let a = if left.ndim() == 1 { left.with_new_axis(0) } else { left.clone() };
    let b = if right.ndim() == 1 { right.with_new_axis(1) } else { right.clone() };
    let ([a_batch @ .., m, k], [b_batch @ .., depth, n]) = (a.shape(), b.shape()) else { return Err(mismatch()) };
    let batch = broadcast_shapes(a_batch, b_batch).ok().filter(|_| k == depth).ok_or_else(mismatch)?;
    let batched = |rows: usize, columns: usize| batch.iter().copied().chain([rows, columns]).collect::<Shape>();
    let mut shape = batch.clone();
    shape.extend([(left.ndim() > 1).then_some(*m), (right.ndim() > 1).then_some(*n)].into_iter().flatten());
    out.map(|out| out.check_receives(&shape, dtype)).transpose()?;

    let device = call.device();
    if !device.is_cpu() && dtype.is_inexact() {
        belay_cuda::check_blas()?;
    }
    Array::check_fits(&shape, dtype, device)?;
    checked_size(&batched(*m, *k)).and(checked_size(&batched(*k, *n)))?;
    let packed =
        |it: &Array, shape: &[usize]| it.viewed(Layout { offset: it.layout.offset, ..Layout::contiguous(shape) });
    let matrices = out.filter(|out| out.is_contiguous()).map(|out| packed(out, &batched(*m, *n)));
    let product = match dtype.is_complex() {
        true => complex::matmul(call, [&a, &b], batch, dtype)?,
        false => apply(call, Primitive::Matmul { batch, dtype }, [a, b], matrices.as_ref())?,
    };
    let product = packed(&product, &shape);
    match out.filter(|out| !out.shares_storage(&product)) {
        Some(out) => out.receive(call, product).map(|()| out.clone()),
        None => Ok(out.cloned().unwrap_or(product)),
    }
}

/// NumPy's `dot`: the last axis of `left` against the last but one of `right`, with no broadcasting.
pub fn dot(call: &Call, operands: &[Operand; 2]) -> Result<Array> {
    let [left, right] = operands;
    match (left.shape(), right.shape()) {
        ([], _) | (_, []) => elementwise::apply(call, Op::Multiply, operands, None),
        ([_], _) | (_, [_] | [_, _]) => matmul(call, left, right, None),
        ([.., k], [.., depth, _]) if k != depth => {
            bail!(Shape, "shapes {:?} and {:?} are not aligned for dot", left.shape(), right.shape())
        }
        ([a_outer @ .., k], [b_outer @ .., _, n]) => {
            let (a, b, _) = arrays_of(left, right)?;
            let b = super::view::moveaxis(&b, &[-2], &[0])?;
            let a = a.reshaped(call, &[a_outer.iter().product(), *k])?;
            let b = b.reshaped(call, &[*k, b_outer.iter().product::<usize>() * n])?;
            matmul(call, &Operand::Array(a), &Operand::Array(b), None)?
                .reshaped(call, &[a_outer, b_outer, &[*n]].concat())
        }
    }
}

pub fn outer(call: &Call, left: &Operand, right: &Operand) -> Result<Array> {
    let (left, right, _) = arrays_of(left, right)?;
    let operands = [left.reshaped(call, &[left.size(), 1])?, right.reshaped(call, &[right.size()])?];
    elementwise::apply(call, Op::Multiply, &operands.map(Operand::Array), None)
}
