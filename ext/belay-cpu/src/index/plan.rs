//! The shapes of a selection, and how it is cut into chunks.

use std::ops::Range;

use belay_core::selection::values_layout;
use belay_core::{Layout, Result, bail, checked_size};

use super::movers::Ends;
use super::selection::Checked;
use super::transfer::Transfer;
use crate::runs::piece;

/// Cache misses that one chunk may take.
const MISSES: usize = 1 << 14;
/// Adjacent bytes that are copied in the time of one miss.
const BYTES_PER_MISS: usize = 32;

/// A gather's output or a scatter's values, laid out in the selection's shape.
pub fn selection_layout(selection: &Checked, indices: &[usize], ends: &Ends) -> Result<Layout> {
    let (mut shape, given) = (selection.rest.shape.clone(), &ends.arrays()[1].layout);
    shape.insert_from_slice(selection.position, indices);
    let size = checked_size(&shape)?;
    if matches!(ends, Ends::Gather(..)) {
        if given.size() != size {
            bail!(Shape, "a selection of shape {shape:?} does not fit an output of shape {:?}", given.shape);
        }
        return Ok(Layout { offset: given.offset, ..Layout::contiguous(&shape) });
    }
    values_layout(given, &shape)
}

/// Cuts the outer axis, the indices and the inner axis of a selection that is not empty.
#[derive(Clone, Copy, Default)]
pub struct Tiling {
    lengths: [usize; 3],
    steps: [usize; 3],
    counts: [usize; 3],
    /// Whether each piece of the indices needs a phase of its own, as two of them may write one element.
    ordered: bool,
}

impl Tiling {
    pub fn new(transfer: &Transfer, element_size: usize, ordered: bool) -> Self {
        let lengths @ [outer, indices, inner] = transfer.lengths();
        let per_miss = transfer.adjacent().min(BYTES_PER_MISS / element_size);
        let inner_step = inner.min(MISSES * per_miss);
        let rows = MISSES / inner_step.div_ceil(per_miss);
        let index_step = indices.min(rows);
        let steps = [outer.min(rows / index_step), index_step, inner_step];
        Self { lengths, steps, counts: [0, 1, 2].map(|axis| lengths[axis].div_ceil(steps[axis])), ordered }
    }

    /// The number of chunks in a phase, which is 0 after the last.
    pub fn chunks(&self, phase: usize) -> usize {
        let [outer, indices, inner] = self.counts;
        let (phases, indices) = if self.ordered { (indices, 1) } else { (1, indices) };
        if phase < phases { outer * indices * inner } else { 0 }
    }

    pub fn tile(&self, phase: usize, chunk: usize) -> [Range<usize>; 3] {
        let [_, indices, inner] = self.counts;
        let row = chunk / inner;
        let numbers =
            if self.ordered { [row, phase, chunk % inner] } else { [row / indices, row % indices, chunk % inner] };
        [0, 1, 2].map(|axis| piece(numbers[axis], self.steps[axis], self.lengths[axis]))
    }
}
