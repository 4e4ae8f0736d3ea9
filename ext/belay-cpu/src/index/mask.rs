//! Masks: counting their set elements, then listing the offsets that those stand for.

use belay_core::{DType, Layout, Result, Strides};

use super::positions::BATCH;
use crate::access::{Input, Output};
use crate::runs::{Run, Runs, piece};
use crate::simd::vectorized;

const CHUNK: usize = 1 << 16;
/// Flags that are skipped together when none is set.
const GROUP: usize = 16;

pub struct Mask {
    input: Input,
    flags: Runs,
    targets: Runs,
    /// For each chunk its count. After [`Mask::total_up`] it is the count of all chunks before it, and the total is last.
    counts: Output,
    pub count: usize,
}

impl Mask {
    pub fn new(input: &Input, strides: &Strides) -> Result<Self> {
        let targets = Runs::new(&Layout { shape: input.layout.shape.clone(), strides: strides.clone(), offset: 0 });
        let counts = Output::scratch(DType::U64, targets.size().div_ceil(CHUNK) + 1)?;
        Ok(Self { input: input.clone(), flags: Runs::new(&input.layout), targets, counts, count: 0 })
    }

    pub fn chunks(&self) -> usize {
        self.flags.size().div_ceil(CHUNK)
    }

    pub fn count_chunk(&self, chunk: usize) {
        let count = vectorized!({
            let mut count = 0;
            for (_, run) in self.flags.within(piece(chunk, CHUNK, self.flags.size())) {
                self.input.read(run, |_, flag: u8| count += (flag != 0) as u32);
            }
            count
        });
        self.counts.set(chunk, count as u64);
    }

    /// Once every chunk has been counted.
    pub fn total_up(&mut self) {
        for slot in self.counts.cells::<u64>(Run::adjacent(0, self.chunks())) {
            self.count += slot.replace(self.count as u64) as usize;
        }
        self.counts.set(self.chunks(), self.count as u64);
    }

    /// Calls `visit` with batches of a chunk's offsets, each with the number of set elements before it.
    ///
    /// They are as many as were counted, even if the flags have changed since: the chunk's first makes up for any lack.
    pub fn each_batch(&self, chunk: usize, visit: &mut dyn FnMut(usize, &[usize]) -> Result<()>) -> Result<()> {
        let [mut before, end] = [chunk, chunk + 1].map(|slot| self.counts.get::<u64>(slot) as usize);
        let mut outcome = Ok(());
        let mut pass_on = |offsets: &[usize]| {
            let offsets = &offsets[..offsets.len().min(end - before)];
            if outcome.is_ok() && !offsets.is_empty() {
                outcome = visit(before, offsets);
            }
            before += offsets.len();
            end - before
        };
        let (mut offsets, mut held, own) = ([0; BATCH], 0, piece(chunk, CHUNK, self.flags.size()));
        self.flags.zip(&self.targets, own.clone(), |flags, targets| {
            let (mut filled, mut spare) = (held, [0; GROUP]);
            let adjacent = if flags.stride == 1 { self.input.slice::<u8>(flags) } else { &[] };
            for start in (0..flags.length).step_by(GROUP) {
                let group: &[u8] = match adjacent.get(start..).and_then(<[u8]>::first_chunk::<GROUP>) {
                    Some(group) if u128::from_ne_bytes(*group) == 0 => continue,
                    Some(group) => group,
                    None => {
                        let run = Run { start: flags.offset(start), length: GROUP.min(flags.length - start), ..flags };
                        self.input.gather(run, &mut spare, |slot, flag| *slot = flag);
                        &spare[..run.length]
                    }
                };
                for (step, &flag) in (start..).zip(group) {
                    // Storing every offset and keeping only some avoids a branch that cannot be predicted.
                    offsets[filled % BATCH] = targets.offset(step);
                    filled += (flag != 0) as usize;
                }
                if filled > BATCH - GROUP {
                    pass_on(&offsets[..std::mem::take(&mut filled)]);
                }
            }
            held = filled;
        });
        if pass_on(&offsets[..held]) > 0 {
            offsets.fill(self.targets.within(own).next().map_or(0, |(_, run)| run.start));
            while pass_on(&offsets) > 0 {}
        }
        outcome
    }

    /// Writes a chunk's offsets to their places in a contiguous list of them all.
    pub fn list_chunk(&self, chunk: usize, list: &Output) -> Result<()> {
        self.each_batch(chunk, &mut |before, offsets| {
            let cells = list.cells(list.flat(before..before + offsets.len()));
            cells.iter().zip(offsets).for_each(|(cell, &offset)| cell.set(offset as u64));
            Ok(())
        })
    }
}
