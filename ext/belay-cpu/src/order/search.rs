use belay_core::order::Side;
use belay_core::{Job, Result, with_element};

use super::keys::Keyed;
use crate::access::{Input, Output};
use crate::runs::{Run, Runs, piece};

const CHUNK: usize = 1 << 12;
/// Searches that go in step, so that their cache misses overlap.
const GROUP: usize = 16;

/// Finds where each value would go in a sorted vector. One that is not sorted gives some position within it.
pub struct SearchJob {
    sorted: Input,
    values: Input,
    runs: Runs,
    side: Side,
    output: Output,
    chunks: usize,
}

impl SearchJob {
    pub(crate) fn over(sorted: Input, values: Input, side: Side, output: Output) -> Self {
        let runs = Runs::new(&values.layout);
        Self { chunks: runs.size().div_ceil(CHUNK), sorted, values, runs, side, output }
    }

    fn search_chunk<T: Keyed>(&self, chunk: usize) {
        let (own, layout) = (piece(chunk, CHUNK, self.runs.size()), &self.sorted.layout);
        let sorted = Run { start: layout.offset, stride: layout.strides[0], length: layout.shape[0] };
        for first in own.clone().step_by(GROUP) {
            let (count, mut keys) = (GROUP.min(own.end - first), [0; GROUP]);
            for (done, run) in self.runs.within(first..first + count) {
                self.values.gather(run, &mut keys[done..], |key, value: T| *key = value.to_key());
            }
            let places: [usize; GROUP] = match self.side {
                Side::Left => self.sorted.bisect(sorted, &keys[..count], |element: T, key| element.to_key() < key),
                Side::Right => self.sorted.bisect(sorted, &keys[..count], |element: T, key| element.to_key() <= key),
            };
            self.output.scatter(self.output.flat(first..first + count), &places, |place| place as i64);
        }
    }
}

impl Job for SearchJob {
    fn next_phase(&mut self) -> Result<usize> {
        Ok(std::mem::take(&mut self.chunks))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        with_element!(self.values.dtype, T => self.search_chunk::<T>(chunk));
        Ok(())
    }
}
