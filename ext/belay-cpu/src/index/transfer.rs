//! Moves elements between the indexed array and the values that a gather writes or a scatter reads.

use std::ops::Range;

use belay_core::{Layout, Result};

use super::movers::{Ends, Offsets};
use super::selection::{Checked, Observer};
use crate::runs::Runs;

/// The axes before and after the selectors' shape.
struct Around {
    outer: Runs,
    inner: Runs,
}

impl Around {
    fn new(layout: &Layout, index_axes: Range<usize>) -> Self {
        Self {
            outer: Runs::of_axes(layout, 0..index_axes.start, layout.offset),
            inner: Runs::of_axes(layout, index_axes.end..layout.ndim(), 0),
        }
    }
}

/// A selection as three flat axes: outer, indices and inner.
pub struct Transfer {
    array: Around,
    values: Around,
    value_indices: Runs,
}

/// What one call of [`Transfer::run`] moves.
pub struct Tile<'a> {
    pub outer: Range<usize>,
    pub first_index: usize,
    /// The indices' offsets in the array.
    pub offsets: &'a [usize],
    pub inner: Range<usize>,
}

impl Transfer {
    /// `values` has the selection's shape.
    pub fn new(selection: &Checked, values: &Layout) -> Self {
        let (rest, position) = (&selection.rest, selection.position);
        let index_axes = position..position + values.ndim() - rest.ndim();
        Self {
            array: Around::new(rest, position..position),
            values: Around::new(values, index_axes.clone()),
            value_indices: Runs::of_axes(values, index_axes, 0),
        }
    }

    /// The lengths of the outer axis, the indices and the inner axis.
    pub fn lengths(&self) -> [usize; 3] {
        [self.array.outer.size(), self.value_indices.size(), self.array.inner.size()]
    }

    /// How many of the array's elements lie side by side along the inner axis.
    pub fn adjacent(&self) -> usize {
        let values_keep_up = self.values.inner.adjacent() > 1 || self.values.inner.is_constant();
        if values_keep_up { self.array.inner.adjacent() } else { 1 }
    }

    /// Indices reach any one element of the array in their own order.
    pub fn run(&self, ends: &Ends, observer: Option<&Observer>, tile: &Tile) -> Result<()> {
        if let Some(observer) = observer {
            self.observe(observer, tile)?;
        }
        let (mover, offsets) = (ends.mover(), Offsets::new(tile.offsets));
        for (done, indices) in self.value_indices.within(tile.first_index..tile.first_index + tile.offsets.len()) {
            let offsets = offsets.part(done..done + indices.length);
            self.array.inner.zip(&self.values.inner, tile.inner.clone(), |array_inner, values_inner| {
                self.array.outer.zip(&self.values.outer, tile.outer.clone(), |array_outer, values_outer| {
                    mover.run([array_outer, array_inner], offsets, [values_outer, values_inner], indices);
                });
            });
        }
        Ok(())
    }

    #[cold]
    fn observe(&self, observer: &Observer, tile: &Tile) -> Result<()> {
        fn offsets(runs: &Runs, range: &Range<usize>) -> impl Iterator<Item = usize> {
            runs.within(range.clone()).flat_map(|(_, run)| (0..run.length).map(move |step| run.offset(step)))
        }
        for outer in offsets(&self.array.outer, &tile.outer) {
            for row in tile.offsets.iter().map(|index| index.wrapping_add(outer)) {
                offsets(&self.array.inner, &tile.inner).try_for_each(|inner| observer(row.wrapping_add(inner)))?;
            }
        }
        Ok(())
    }
}
