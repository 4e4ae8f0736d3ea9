//! The rows that gather, sort and search.

use belay_core::DType;
use belay_core::order::Side;
use belay_tensor::ops::order::{self, Flags};

use super::{Invocation, Rows};
use crate::ruby::Result;
use crate::{decode, handle, reading};

pub fn declare(rows: &mut Rows) {
    declare_gathers(rows);
    rows.operation("sort", "array, axis:, descending:, out:", |it| {
        let (array, axis, descending) = (it.array()?, lane_axis(it)?, it.or("descending", false, decode::flag)?);
        it.compute(|call| order::sort(call, &array, axis, descending))
    });
    rows.operation("argsort", "array, axis:, descending:, out:", |it| {
        let (array, axis, descending) = (it.array()?, lane_axis(it)?, it.or("descending", false, decode::flag)?);
        it.compute(|call| order::argsort(call, &array, axis, descending))
    });
    rows.operation("topk", "array, k, axis:, largest:", |it| {
        let (array, k) = (it.array()?, it.required("k", decode::count)?);
        let (axis, largest) = (lane_axis(it)?, it.or("largest", true, decode::flag)?);
        it.several(it.frame.attempt(|call| order::topk(call, &array, k, axis, largest))?)
    });
    rows.operation("searchsorted", "array, values, side:, out:", |it| {
        let sides = [("left", Side::Left), ("right", Side::Right)];
        let side = it.or("side", Side::Left, |side, what| decode::choice(side, what, &sides))?;
        // First, so that a Ruby Array of sorted numbers goes to the device of the values.
        let values = it.operand_at(1)?;
        let sorted = it.array()?;
        it.compute(|call| order::searchsorted(call, &sorted, &values, side))
    });
    rows.operation("nonzero", "array", |it| {
        let array = it.array()?;
        let flags = it.frame.attempt(|call| Flags::new(call, &array))?;
        let count = reading::number(it.frame, &flags.count)?.to_f64() as usize;
        it.several(it.frame.attempt(|call| flags.positions(call, count))?)
    });
}

fn declare_gathers(rows: &mut Rows) {
    rows.operation("take", "array, indices, axis:, out:", |it| {
        let (indices, array, axis) = (it.operand_at(1)?, it.array()?, it.optional("axis", decode::integer)?);
        it.compute(|call| order::take(call, &array, &indices, axis))
    });
    rows.operation("take_along_axis", "array, indices, axis:, out:", |it| {
        let (indices, array, axis) = (it.operand_at(1)?, it.array()?, lane_axis(it)?);
        it.compute(|call| order::take_along_axis(call, &array, &indices, axis))
    });
    rows.operation("scatter_add!", "array, indices, values, axis:", |it| {
        let array = handle::get_writable(&it.first())?.clone();
        it.frame.retain(it.first())?;
        let (indices, values) = (it.operand_at(1)?, it.operand_at(2)?);
        let axis = it.one_axis(0)?;
        it.update(|call, _| order::scatter_add(call, &array, &indices, &values, axis).map(|()| array.clone()))
    });
    rows.operation("one_hot", "array, depth, dtype:, out:", |it| {
        let (labels, depth) = (it.operand_at(0)?, it.required("depth", decode::count)?);
        let dtype = it.or("dtype", DType::default_float(), decode::dtype)?;
        it.compute(|call| order::one_hot(call, &labels, depth, dtype))
    });
}

/// The last unless one is given. Nil asks for the flattened array.
fn lane_axis(it: &Invocation) -> Result<Option<i64>> {
    if it.is_nil("axis") { Ok(None) } else { it.or("axis", -1, decode::integer).map(Some) }
}
