//! Copies with the elements moved, repeated or masked.

use belay_core::{DType, Op, Result, Shape, bail, checked_size};

use super::create::compare_with_diagonal;
use super::join::join;
use crate::ops::index::Selection;
use crate::storage::Storage;
use crate::{Array, Call, Operand};

pub fn flatten(call: &Call, array: &Array) -> Result<Array> {
    array.copied_as(call, &[array.size()])
}

/// With no axes, the elements roll in row-major order.
pub fn roll(call: &Call, array: &Array, shifts: &[i64], axes: Option<&[i64]>) -> Result<Array> {
    let Some(axes) = axes else {
        return roll(call, &array.reshaped(call, &[array.size()])?, shifts, Some(&[0]))?.reshaped(call, array.shape());
    };
    if shifts.len() != axes.len() && shifts.len() != 1 && axes.len() != 1 {
        bail!(Argument, "roll needs one shift, or one for each axis, not {shifts:?} for {axes:?}");
    }
    let mut totals = vec![0i128; array.ndim()];
    for (&shift, &axis) in shifts.iter().cycle().zip(axes.iter().cycle()).take(shifts.len().max(axes.len())) {
        totals[array.axis(axis)?] += shift as i128;
    }
    let mut rolled = array.clone();
    for (axis, (&length, total)) in array.shape().iter().zip(totals).enumerate() {
        let shift = total.rem_euclid(length.max(1) as i128) as usize;
        if shift > 0 {
            let parts = [rolled.sliced(axis, length - shift, shift), rolled.sliced(axis, 0, length - shift)];
            rolled = join(call, &parts, axis, array.dtype())?;
        }
    }
    if rolled.shares_storage(array) { array.copy(call) } else { Ok(rolled) }
}

pub fn tile(call: &Call, array: &Array, repeats: &[usize]) -> Result<Array> {
    let ndim = array.ndim().max(repeats.len());
    let mut spread = (array.ndim()..ndim).fold(array.clone(), |array, _| array.with_new_axis(0));
    let mut shape = Shape::from_slice(spread.shape());
    for (axis, &times) in (0..ndim).rev().zip(repeats.iter().rev()) {
        shape[axis] = shape[axis].saturating_mul(times);
        spread = repeated_before(&spread, axis, times)?;
    }
    spread.copied_as(call, &shape)
}

/// A view with a new axis, of `times` positions on the same elements.
fn repeated_before(array: &Array, axis: usize, times: usize) -> Result<Array> {
    let mut layout = array.layout.with_new_axis(axis);
    layout.shape[axis] = times;
    checked_size(&layout.shape)?;
    Ok(array.viewed(layout))
}

/// Repeats each position by its count, or all by the one count given. With no axis, the array is flattened first.
pub fn repeat(call: &Call, array: &Array, counts: &[usize], axis: Option<i64>) -> Result<Array> {
    // As in NumPy, a 0-d array counts as a vector.
    let Some(axis) = axis.filter(|_| array.ndim() > 0) else {
        return repeat(call, &array.reshaped(call, &[array.size()])?, counts, axis.or(Some(0)));
    };
    let (axis, mut shape) = (array.axis(axis)?, Shape::from_slice(array.shape()));
    if let [times] = *counts {
        shape[axis] = shape[axis].saturating_mul(times);
        return repeated_before(array, axis + 1, times)?.copied_as(call, &shape);
    }
    if counts.len() != shape[axis] {
        bail!(Shape, "repeat needs one count, or one for each of {} positions, not {}", shape[axis], counts.len());
    }
    shape[axis] = counts.iter().fold(0, |total, &count| total.saturating_add(count));
    Array::check_fits(&shape, array.dtype(), call.device())?;
    let positions = Array::filled(&[shape[axis]], DType::I64, Storage::reserve_and_allocate, |bytes| {
        let positions = counts.iter().enumerate().flat_map(|(at, &count)| std::iter::repeat_n(at as u64, count));
        bytes.as_chunks_mut().0.iter_mut().zip(positions).for_each(|(element, at)| *element = at.to_le_bytes());
        Ok(())
    })?;
    Selection::along(array, axis, &Operand::Array(positions))?.gather(call)
}

#[derive(Clone, Copy)]
pub enum Triangle {
    Lower,
    Upper,
}

/// Zeroes what lies outside a triangle of the last two axes. A vector stands for a square of its copies.
pub fn triangle(call: &Call, array: &Array, triangle: Triangle, diagonal: i64) -> Result<Array> {
    let shape = match *array.shape() {
        [] => bail!(Shape, "a 0-d array has no triangle"),
        [length] => &[length; 2],
        _ => array.shape(),
    };
    Array::check_fits(shape, array.dtype(), call.device())?;
    let op = if let Triangle::Lower = triangle { Op::LessEqual } else { Op::GreaterEqual };
    compare_with_diagonal(call, shape, op, diagonal)?.zip(array, |is_kept, x| x.only_if(is_kept))?.evaluate(call, None)
}
