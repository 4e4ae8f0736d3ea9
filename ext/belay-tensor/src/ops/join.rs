//! Several arrays into one.

use belay_core::{DType, Result, bail};

use crate::dispatch::apply;
use crate::primitive::Primitive;
use crate::storage::resolve_axis;
use crate::{Array, Call, Operand};

fn arrays_of(operands: &[Operand]) -> Result<(Vec<Array>, DType)> {
    if operands.is_empty() {
        bail!(Argument, "there must be at least one array to join");
    }
    let dtype = Operand::common_dtype(operands);
    Ok((operands.iter().map(|operand| operand.to_argument(dtype)).collect::<Result<_>>()?, dtype))
}

/// With no axis, the arrays are flattened first.
pub fn concatenate(call: &Call, operands: &[Operand], axis: Option<i64>) -> Result<Array> {
    let (mut arrays, dtype) = arrays_of(operands)?;
    if axis.is_none() {
        arrays = arrays.iter().map(|array| array.reshaped(call, &[array.size()])).collect::<Result<_>>()?;
    }
    if arrays[0].ndim() == 0 {
        bail!(Shape, "0-d arrays cannot be concatenated; use stack");
    }
    join(call, &arrays, arrays[0].axis(axis.unwrap_or(0))?, dtype)
}

pub fn stack(call: &Call, operands: &[Operand], axis: i64) -> Result<Array> {
    let (arrays, dtype) = arrays_of(operands)?;
    if let Some(at) = arrays.iter().position(|array| array.shape() != arrays[0].shape()) {
        bail!(
            Shape,
            "array {at} has shape {:?}, and cannot be stacked on shape {:?}",
            arrays[at].shape(),
            arrays[0].shape()
        );
    }
    let axis = resolve_axis(axis, arrays[0].ndim() + 1)?;
    join(call, &arrays.iter().map(|array| array.with_new_axis(axis)).collect::<Vec<_>>(), axis, dtype)
}

/// One task for all the parts, so that a failed part fails the whole result.
pub(super) fn join(call: &Call, parts: &[Array], axis: usize, dtype: DType) -> Result<Array> {
    let (shape, mut bounds) = (parts[0].shape(), vec![0_usize]);
    for (at, part) in parts.iter().enumerate() {
        if part.ndim() != shape.len()
            || (0..shape.len()).any(|other| other != axis && part.shape()[other] != shape[other])
        {
            bail!(
                Shape,
                "array {at} has shape {:?}, and cannot join shape {:?} on axis {axis}",
                part.shape(),
                parts[0].shape()
            );
        }
        bounds.push(bounds[at].saturating_add(part.shape()[axis]));
    }
    if parts.iter().any(|part| part.dtype() != dtype && part.dtype().promote(dtype).is_complex()) {
        // The kernel's own casts are between real dtypes.
        let parts: Vec<_> = parts.iter().map(|part| part.cast(call, dtype)).collect::<Result<_>>()?;
        return join(call, &parts, axis, dtype);
    }
    apply(call, Primitive::Join { axis, bounds, dtype }, parts.iter().cloned(), None)
}
