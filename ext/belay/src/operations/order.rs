//! The rows that gather, sort and search.

use belay_core::DType;
use belay_core::order::Side;
use belay_tensor::ops::order::{self, Flags};

use super::{Invocation, Rows};
use crate::ruby::Result;
use crate::{decode, handle, reading};

pub fn declare(rows: &mut Rows) {
    declare_gathers(rows);
    //| # Sorting and searching
    //| A copy that is sorted along an axis. NaN counts as larger than infinity.
    //| @param axis: Integer? = -1
    //|   Belay.array([[3, 1, 2], [9, 8, 7]]).sort.to_a # => [[1, 2, 3], [7, 8, 9]]
    rows.operation("sort", "array, axis:, descending:, out:", |it| {
        let (array, axis, descending) = (it.array()?, lane_axis(it)?, it.or("descending", false, decode::flag)?);
        it.compute(|call| order::sort(call, &array, axis, descending))
    });
    //| The positions that would sort the array along an axis. Equal elements keep their order, even if `descending`.
    //| @param axis: Integer? = -1
    //|   Belay.array([[30, 10, 20]]).argsort.to_a # => [[1, 2, 0]]
    rows.operation("argsort", "array, axis:, descending:, out:", |it| {
        let (array, axis, descending) = (it.array()?, lane_axis(it)?, it.or("descending", false, decode::flag)?);
        it.compute(|call| order::argsort(call, &array, axis, descending))
    });
    //| The `k` largest elements along an axis, largest first, and their positions, as `[values, indices]`.
    //| `largest: false` gives the smallest. Ties go to the lowest position.
    //| @param axis: Integer? = -1; largest: bool = true
    //| @return [NDArray, NDArray]
    //|   Belay.array([[10, 50, 30]]).topk(2).map(&:to_a) # => [[[50, 30]], [[1, 2]]]
    rows.operation("topk", "array, k, axis:, largest:", |it| {
        let (array, k) = (it.array()?, it.required("k", decode::count)?);
        let (axis, largest) = (lane_axis(it)?, it.or("largest", true, decode::flag)?);
        it.several(it.frame.attempt(|call| order::topk(call, &array, k, axis, largest))?)
    });
    //| For each of `values`, the position at which to insert it in an ascending vector so that the order is kept.
    //| That is before any equal elements, or after them with `side: :right`.
    //| @param side: side = :left
    //|   Belay.array([10, 20, 30]).searchsorted([5, 20, 35]).to_a # => [0, 1, 3]
    rows.operation("searchsorted", "array, values, side:, out:", |it| {
        let sides = [("left", Side::Left), ("right", Side::Right)];
        let side = it.or("side", Side::Left, |side, what| decode::choice(side, what, &sides))?;
        // First, so that a Ruby Array of sorted numbers goes to the device of the values.
        let values = it.operand_at(1)?;
        let sorted = it.array()?;
        it.compute(|call| order::searchsorted(call, &sorted, &values, side))
    });
    //| The positions of the elements that are not zero, as one vector for each axis. It waits for their count.
    //| @return Array[NDArray]
    //|   Belay.array([[0, 7], [8, 9]]).nonzero.map(&:to_a) # => [[0, 1, 1], [1, 0, 1]]
    rows.operation("nonzero", "array", |it| {
        let array = it.array()?;
        let flags = it.frame.attempt(|call| Flags::new(call, &array))?;
        let count = reading::number(it.frame, &flags.count)?.to_f64() as usize;
        it.several(it.frame.attempt(|call| flags.positions(call, count))?)
    });
}

fn declare_gathers(rows: &mut Rows) {
    //| # Selection
    //| A copy of the elements at `indices` along an axis. The axes of `indices` replace that axis.
    //| @param axis: Integer? = nil
    //|   Belay.array([[1, 2, 3], [4, 5, 6]]).take([2, 0], axis: 1).to_a # => [[3, 1], [6, 4]]
    rows.operation("take", "array, indices, axis:, out:", |it| {
        let (indices, array, axis) = (it.operand_at(1)?, it.array()?, it.optional("axis", decode::integer)?);
        it.compute(|call| order::take(call, &array, &indices, axis))
    });
    //| Picks from each lane by that lane's own `indices`, which have as many axes as the array, as from `argsort`.
    //| @param axis: Integer? = -1
    //|   Belay.array([[1, 2, 3], [4, 5, 6]]).take_along_axis([[2], [0]]).to_a # => [[3], [4]]
    rows.operation("take_along_axis", "array, indices, axis:, out:", |it| {
        let (indices, array, axis) = (it.operand_at(1)?, it.array()?, lane_axis(it)?);
        it.compute(|call| order::take_along_axis(call, &array, &indices, axis))
    });
    //| # In-place updates
    //| Adds `values` at `indices` along an axis, and returns the array. A repeated position gets every addition.
    //| @param axis: Integer = 0
    //|   Belay.zeros(3).scatter_add!([0, 2, 0], [1, 2, 3]).to_a # => [4.0, 0.0, 2.0]
    rows.operation("scatter_add!", "array, indices, values, axis:", |it| {
        let array = handle::get_writable(&it.first())?.clone();
        it.frame.retain(it.first())?;
        let (indices, values) = (it.operand_at(1)?, it.operand_at(2)?);
        let axis = it.one_axis(0)?;
        it.update(|call, _| order::scatter_add(call, &array, &indices, &values, axis).map(|()| array.clone()))
    });
    //| # Neural networks
    //| Adds a last axis of length `depth`, with a one at each integer label and zeros elsewhere.
    //| They are floats unless `dtype` is given.
    //| @param depth: Integer
    //|   Belay.array([2, 0]).one_hot(3).to_a # => [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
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
