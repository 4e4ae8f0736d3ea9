use belay_core::Result;

use super::{along, at_least_a_vector};
use crate::fused::check_same_kind;
use crate::ops::index::Selection;
use crate::{Array, Call, Operand};

pub fn take(call: &Call, array: &Array, indices: &Operand, axis: Option<i64>) -> Result<Array> {
    let (array, axis) = along(call, &at_least_a_vector(array), axis)?;
    Selection::along(&array, axis, indices)?.gather(call)
}

pub fn take_along_axis(call: &Call, array: &Array, indices: &Operand, axis: Option<i64>) -> Result<Array> {
    let (array, axis) = along(call, array, axis)?;
    Selection::in_lanes(call, &array, axis, indices)?.gather(call)
}

/// Each addition promotes and rounds as `add!` does.
pub fn scatter_add(call: &Call, array: &Array, indices: &Operand, values: &Operand, axis: i64) -> Result<()> {
    let selection = Selection::along(array, array.axis(axis)?, indices)?;
    let dtype = Operand::common_dtype([&Operand::Array(array.clone()), values]);
    check_same_kind(dtype, array)?;
    // Integers wrap to the same sum at any width.
    selection.scatter_add(call, values, if dtype.is_inexact() { dtype } else { array.dtype() })
}
