//! Selections by positions along one axis, which are never read as a mask.

use belay_core::{Kind, Layout, Result, Shape, bail, broadcast_shapes};

use super::selection::{Picker, Selection};
use crate::fused::FusedExpr;
use crate::{Array, Call, Operand};

impl Selection {
    /// The axes of `positions` take the place of `axis`.
    pub(crate) fn along(array: &Array, axis: usize, positions: &Operand) -> Result<Self> {
        let others: Shape = (0..array.ndim()).filter(|&other| other != axis).collect();
        Ok(Self::new(array, array.layout.permuted(&others), vec![picker(array, axis, positions)?], axis))
    }

    /// Each lane along `axis` has positions of its own. The other axes broadcast.
    pub(crate) fn in_lanes(call: &Call, array: &Array, axis: usize, positions: &Operand) -> Result<Self> {
        let (shape, given) = (array.shape(), positions.shape());
        if shape.len() != given.len() {
            bail!(Shape, "indices of shape {given:?} need as many axes as the array, of shape {shape:?}");
        }
        let mut lanes = Shape::from_slice(shape);
        lanes[axis] = 1;
        let Ok(result) = broadcast_shapes(&lanes, given) else {
            bail!(Index, "indices of shape {given:?} do not match shape {shape:?} on the axes other than {axis}")
        };
        let mut pickers = vec![picker(array, axis, positions)?];
        for other in (0..shape.len()).filter(|&other| other != axis && shape[other] != 1) {
            // An empty result needs no positions, however long its other axes are.
            let count = if result.contains(&0) { 1 } else { shape[other] };
            let mut counting = FusedExpr::positions(&[count]).evaluate(call, None)?;
            (other + 1..shape.len()).for_each(|_| counting.layout.push(1, 0));
            pickers.push(picker(array, other, &Operand::Array(counting.broadcast(&result)?))?);
        }
        Ok(Self::new(array, Layout::at(array.layout.offset), pickers, 0))
    }
}

fn picker(array: &Array, axis: usize, positions: &Operand) -> Result<Picker> {
    let is_integer = |kind| matches!(kind, Kind::Signed | Kind::Unsigned);
    let stray = match positions {
        Operand::Array(array) => Some(array.dtype()).filter(|dtype| !dtype.is_integer()).map(|it| it.to_string()),
        Operand::Number(number) => Some(number).filter(|it| !is_integer(it.kind())).map(ToString::to_string),
        Operand::Literal(literal) => literal.numbers().find(|it| !is_integer(it.kind())).map(|it| it.to_string()),
    };
    if let Some(stray) = stray {
        bail!(Type, "indices must be integers, not {stray}");
    }
    Picker::positions(positions, (axis, (array.shape()[axis], array.layout.strides[axis])))
}
