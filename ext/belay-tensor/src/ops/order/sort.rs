use belay_core::order::Ranking;
use belay_core::{Result, bail};

use super::{along, at_least_a_vector};
use crate::dispatch::apply;
use crate::ops::index::Selection;
use crate::primitive::Primitive;
use crate::{Array, Call, Operand};

pub fn sort(call: &Call, array: &Array, axis: Option<i64>, descending: bool) -> Result<Array> {
    let (array, axis) = along(call, array, axis)?;
    rank(call, &array, axis, array.shape()[axis], Ranking { descending, gives_positions: false })
}

pub fn argsort(call: &Call, array: &Array, axis: Option<i64>, descending: bool) -> Result<Array> {
    let (array, axis) = along(call, &at_least_a_vector(array), axis)?;
    rank(call, &array, axis, array.shape()[axis], Ranking { descending, gives_positions: true })
}

/// The values and their positions.
pub fn topk(call: &Call, array: &Array, k: usize, axis: Option<i64>, largest: bool) -> Result<[Array; 2]> {
    let (array, axis) = along(call, &at_least_a_vector(array), axis)?;
    if k > array.shape()[axis] {
        bail!(Argument, "k is {k}, but axis {axis} has a length of only {}", array.shape()[axis]);
    }
    let positions = rank(call, &array, axis, k, Ranking { descending: largest, gives_positions: true })?;
    let values = Selection::in_lanes(call, &array, axis, &Operand::Array(positions.clone()))?.gather(call)?;
    Ok([values, positions])
}

/// The first `kept` of each sorted lane.
fn rank(call: &Call, array: &Array, axis: usize, kept: usize, ranking: Ranking) -> Result<Array> {
    apply(call, Primitive::Sort { ranking, axis, kept }, [array.clone()], None)
}
