use std::cell::Cell;
use std::hint::select_unpredictable;

use belay_core::order::Side;
use belay_core::{Job, Result, with_element};
use ndarray::ArrayView1;

use super::keys::Keyed;
use crate::access::{Flat, Input, Output};
use crate::runs::{Run, piece};

const CHUNK: usize = 1 << 12;
/// Searches that go in step, so that their cache misses overlap.
const GROUP: usize = 16;

/// Finds where each value would go in a sorted vector. One that is not sorted gives some position within it.
pub struct SearchJob {
    sorted: Input,
    values: Flat<Input>,
    side: Side,
    output: Output,
    chunks: usize,
}

impl SearchJob {
    pub(crate) fn over(sorted: Input, values: Input, side: Side, output: Output) -> Self {
        Self { chunks: values.layout.size().div_ceil(CHUNK), sorted, values: Flat::new(values), side, output }
    }

    fn search_chunk<T: Keyed>(&self, chunk: usize) {
        let (own, layout) = (piece(chunk, CHUNK, self.values.size()), &self.sorted.layout);
        let sorted = self.sorted.lane(Run { start: layout.offset, stride: layout.strides[0], length: layout.shape[0] });
        let output = self.output.cells(self.output.flat(own.clone()));
        self.values.read(own, &mut |done, values: &[T]| {
            for (values, output) in values.chunks(GROUP).zip(output[done..].chunks(GROUP)) {
                bisect(sorted, values, self.side, output);
            }
        });
    }
}

/// Writes how many elements precede each value.
fn bisect<T: Keyed>(sorted: ArrayView1<T>, values: &[T], side: Side, output: &[Cell<i64>]) {
    // To the right of one key is to the left of the next, so both sides share a loop.
    let bound = |value: &T| value.to_key().checked_add((side == Side::Right) as i64);
    let mut searches = [(0, 0); GROUP];
    let (searches, mut open) = (&mut searches[..values.len()], sorted.len());
    searches.iter_mut().zip(values).for_each(|((_, key), value)| *key = bound(value).unwrap_or(0));
    // Each answer is from its place to `open` positions further on, which is never past the end.
    while open > 0 {
        let step = open.div_ceil(2);
        for (place, key) in searches.iter_mut() {
            *place = select_unpredictable(sorted[*place + step - 1].to_key() < *key, *place + step, *place);
        }
        open -= step;
    }
    for ((cell, value), &(place, _)) in output.iter().zip(values).zip(&*searches) {
        // The greatest key has no next.
        cell.set(bound(value).map_or(sorted.len(), |_| place) as i64);
    }
}

impl Job for SearchJob {
    fn next_phase(&mut self) -> Result<usize> {
        Ok(std::mem::take(&mut self.chunks))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        with_element!(self.sorted.dtype, T => self.search_chunk::<T>(chunk));
        Ok(())
    }
}
