use belay_core::{Number, Op, Result, Shape, bail};

use super::index::Selection;
use super::join::join;
use crate::fused::FusedExpr;
use crate::{Array, Call, Operand};

#[derive(Clone, Copy)]
pub enum Padding {
    Constant(Number),
    Edge,
    Reflect,
    Wrap,
}

/// `widths` holds the widths before and after each axis, or one pair for all.
pub fn pad(call: &Call, array: &Array, widths: &[[usize; 2]], padding: Padding) -> Result<Array> {
    if widths.len() != array.ndim() && widths.len() != 1 {
        bail!(Shape, "pad needs one pair of widths, or one for each of {} axes, not {}", array.ndim(), widths.len());
    }
    let widths = widths.iter().cycle().take(array.ndim());
    let padded_length =
        |(&length, [before, after]): (&usize, &[usize; 2])| length.saturating_add(*before).saturating_add(*after);
    let shape: Shape = array.shape().iter().zip(widths.clone()).map(padded_length).collect();
    Array::check_fits(&shape, array.dtype(), call.device())?;
    if let Padding::Constant(value) = padding {
        // Refused even where every width is 0.
        value.to_word(array.dtype())?;
    }
    let mut padded = array.clone();
    for (axis, &[before, after]) in widths.enumerate().filter(|(_, pair)| **pair != [0, 0]) {
        let before = border(call, &padded, axis, -(before as i64), before, padding)?;
        let after = border(call, &padded, axis, array.shape()[axis] as i64, after, padding)?;
        padded = join(call, &[before, padded, after], axis, array.dtype())?;
    }
    if padded.shares_storage(array) { array.copy(call) } else { Ok(padded) }
}

/// What lies at the `width` positions from `start`, all of which are outside the axis.
fn border(call: &Call, array: &Array, axis: usize, start: i64, width: usize, padding: Padding) -> Result<Array> {
    let (length, mut shape) = (array.shape()[axis], Shape::from_slice(array.shape()));
    shape[axis] = width;
    let period = match padding {
        Padding::Constant(value) => return Operand::Number(value).to_argument(array.dtype())?.broadcast(&shape),
        _ if length == 0 => bail!(Shape, "axis {axis} is empty, so it can be padded only with a constant"),
        Padding::Wrap => length,
        Padding::Reflect if length > 1 => 2 * (length - 1),
        _ => return array.sliced(axis, if start < 0 { 0 } else { length - 1 }, 1).broadcast(&shape),
    };
    let positions = FusedExpr::positions(&[width]).map(|at| {
        let period = at.integer(period as i64);
        let inside = (at.integer(start) + at).apply(Op::Mod, period);
        if matches!(padding, Padding::Reflect) { inside.minimum(period - inside) } else { inside }
    });
    Selection::along(array, axis, &Operand::Array(positions.evaluate(call, None)?))?.gather(call)
}
