//! Reading and writing through positions and masks.

use belay_core::{DType, Number, Result};

use super::terms::{evaluate, full};
use crate::ops::create;
use crate::ops::index::Selection;
use crate::primitive::{IndexArray, Indexing};
use crate::tape::{Edge, Operation};
use crate::{Array, Call, Operand};

type Recorded<'a> = (&'a Operation, &'a Indexing);

/// The recorded selection, from another array of the same shape. Its index arrays fail with the gradient, so that a bad
/// position is not reported a second time.
pub fn select(call: &Call, (op, indexing): Recorded, source: &Array, gradient: &Array) -> Result<Selection> {
    let tie = |index: Array| match gradient.size() {
        0 => Ok(index),
        _ => evaluate(call, gradient.dtype(), [&index, &gradient.element(gradient.layout.offset)], |[it, _]| it),
    };
    let indices = (op.input_count() - indexing.arrays.len()..op.input_count()).map(|at| tie(op.saved(call, at)?));
    Ok(Selection { source: source.clone(), indexing: indexing.clone(), indices: indices.collect::<Result<_>>()? })
}

/// The row-major position of each element.
fn numbering(call: &Call, shape: &[usize]) -> Result<Array> {
    let size = shape.iter().product::<usize>() as i128;
    create::arange(call, [0, size, 1].map(Number::Int), None)?.reshaped(call, shape)
}

/// `shape` is that of the indexed array.
pub fn gather(call: &Call, recorded: Recorded, shape: &[usize], gradient: &Array) -> Result<Array> {
    let sums = sums_for(call, shape, gradient)?;
    add(call, select(call, recorded, &sums, gradient)?, gradient).map(|()| sums)
}

/// Wide, since many 16-bit additions to one element would soon stop changing it.
fn sums_for(call: &Call, shape: &[usize], terms: &Array) -> Result<Array> {
    full(call, shape, 0, terms.dtype().widened())
}

/// Adds each term at the place that the selection, of an array from [`sums_for`], would take it from.
fn add(call: &Call, mut selection: Selection, terms: &Array) -> Result<()> {
    // Only one array of positions can be added through, so any other index is turned into that.
    if !matches!(selection.indexing.arrays[..], [IndexArray::Positions { .. }]) {
        let (remaining, positions) = (selection.indexing.remaining, numbering(call, picked_shape(&selection))?);
        selection.indices = vec![picks_from(&selection, &positions).gather(call)?];
        selection.indexing.arrays = vec![IndexArray::Positions { axis: remaining }];
        selection.source =
            selection.source.reshaped(call, &[&selection.source.shape()[..remaining], &[positions.size()]].concat())?;
    }
    selection.scatter_add(call, &Operand::Array(terms.clone()), terms.dtype().widened())
}

/// The source's axes that are picked from.
fn picked_shape(selection: &Selection) -> &[usize] {
    &selection.source.shape()[selection.indexing.remaining..]
}

/// The picks alone, from an array of the picked shape.
fn picks_from(selection: &Selection, source: &Array) -> Selection {
    let indexing = Indexing { remaining: 0, position: 0, ..selection.indexing.clone() };
    Selection { source: source.clone(), indexing, indices: selection.indices.clone() }
}

pub fn scatter(call: &Call, recorded: Recorded, edge: &Edge, gradient: &Array) -> Result<Array> {
    if edge.at == 0 {
        let kept = gradient.copy(call)?;
        return select(call, recorded, &kept, gradient)?.scatter(call, &Operand::Number(Number::Int(0))).map(|()| kept);
    }
    let selection = select(call, recorded, gradient, gradient)?;
    if selection.shape()?.is_some() {
        return take_last_picks(call, &selection);
    }
    // A mask was never counted, so the write is made again with the values' positions in place of the values.
    let (shape, count) = (&edge.layout.shape, edge.layout.size());
    let (owners, sums) = (full(call, gradient.shape(), count, DType::I64)?, sums_for(call, &[count + 1], gradient)?);
    select(call, recorded, &owners, gradient)?.scatter(call, &Operand::Array(numbering(call, shape)?))?;
    add(call, Selection::along(&sums, 0, &Operand::Array(owners))?, gradient)?;
    sums.sliced(0, 0, count).reshaped(call, shape)
}

/// A gather that gives 0 for each pick which a later one repeats.
fn take_last_picks(call: &Call, selection: &Selection) -> Result<Array> {
    let picks = picks_from(selection, &full(call, picked_shape(selection), 0, DType::I64)?);
    let turns = numbering(call, &picks.shape()?.expect("the masks are counted"))?;
    picks.scatter(call, &Operand::Array(turns.clone()))?;
    let after = selection.indexing.position..selection.indexing.remaining;
    let align = |by_pick: Array| after.clone().fold(by_pick, |array, _| array.with_new_axis(array.ndim()));
    let inputs = [selection.gather(call)?, align(turns), align(picks.gather(call)?)];
    evaluate(call, inputs[0].dtype(), inputs.each_ref(), |[taken, turn, last]| taken.only_if(turn.eq(last)))
}

/// The opposite of `take_along_axis` from lanes of this length: each value is added where it would be taken from.
pub fn spread_in_lanes(
    call: &Call,
    values: &Array,
    (positions, axis): (&Array, usize),
    length: usize,
) -> Result<Array> {
    let mut shape = values.shape().to_vec();
    shape[axis] = length;
    let sums = sums_for(call, &shape, values)?;
    let flat = Selection::in_lanes(call, &numbering(call, &shape)?, axis, &Operand::Array(positions.clone()))?;
    let selection = Selection::along(&sums.reshaped(call, &[sums.size()])?, 0, &Operand::Array(flat.gather(call)?))?;
    add(call, selection, values).map(|()| sums)
}
