//! Gathering, sorting and searching.

mod gather;
mod positions;
mod sort;

use belay_core::Result;

pub use gather::{scatter_add, take, take_along_axis};
pub use positions::{Flags, one_hot, searchsorted};
pub use sort::{argsort, sort, topk};

use crate::{Array, Call};

/// The array and its axis. With no axis it is flattened, and just those elements have failed that had before.
fn along(call: &Call, array: &Array, axis: Option<i64>) -> Result<(Array, usize)> {
    if let Some(axis) = axis {
        return Ok((array.clone(), array.axis(axis)?));
    }
    if let Some(flat) = array.layout.reshaped(&[array.size()]) {
        return Ok((array.viewed(flat), 0));
    }
    Ok((array.copy_elementwise(call)?.reshaped(call, &[array.size()])?, 0))
}

/// As in NumPy, some operations take a 0-d array for a vector of one element.
fn at_least_a_vector(array: &Array) -> Array {
    if array.ndim() == 0 { array.with_new_axis(0) } else { array.clone() }
}
