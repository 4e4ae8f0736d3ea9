//! A stretch of a lane's sorted order, and the parallel passes that split it by its keys' leading bits.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::Result;

use crate::access::{Scratch, SharedScratch};
use crate::quantile::keys::{KEYS, NAN};
use crate::quantile::lanes::Lanes;
use crate::runs::piece;
use crate::simd::vectorized;

pub const CHUNK: usize = 1 << 15;
pub const BINS: usize = 1 << 11;
const BATCH: usize = 512;

/// Keys copied out of a lane.
#[derive(Clone)]
pub struct Stored {
    keys: Arc<SharedScratch<u64>>,
    range: Range<usize>,
}

impl Stored {
    pub fn allocate(length: usize) -> Result<Self> {
        Ok(Self { keys: Arc::new(SharedScratch::new(length)?), range: 0..length })
    }

    pub fn part(&self, start: usize, length: usize) -> Self {
        assert!(start + length <= self.range.len());
        Self { keys: self.keys.clone(), range: self.range.start + start..self.range.start + start + length }
    }

    pub fn write(&self, work: impl FnOnce(&mut [u64])) {
        self.keys.write(self.range.clone(), work);
    }
}

#[derive(Clone)]
pub enum Source {
    Lane(usize),
    /// Filled, and not written while this exists.
    Stored(Stored),
}

/// The keys from `least` to `greatest`.
#[derive(Clone, Copy)]
pub struct Window {
    pub least: u64,
    pub greatest: u64,
}

impl Window {
    pub const NUMBERS: Self = Self { least: 0, greatest: NAN - 1 };
    pub const EMPTY: Self = Self { least: u64::MAX, greatest: 0 };

    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    #[inline(always)]
    fn contains(self, key: u64) -> bool {
        key.wrapping_sub(self.least) <= self.greatest - self.least
    }

    /// Each bin spans two to the power of this many keys.
    fn shift(self) -> u32 {
        (u64::BITS - (self.greatest - self.least).leading_zeros()).saturating_sub(BINS.ilog2())
    }

    /// A key's bin, which is `BINS` outside the window.
    #[inline(always)]
    fn binner(self) -> impl Fn(u64) -> usize {
        let shift = self.shift();
        move |key| if self.contains(key) { ((key - self.least) >> shift) as usize } else { BINS }
    }

    pub fn bin(self, bin: usize) -> Self {
        let least = self.least + ((bin as u64) << self.shift());
        Self { least, greatest: least.saturating_add((1 << self.shift()) - 1).min(self.greatest) }
    }
}

/// Those of a source's keys that lie in a window.
#[derive(Clone)]
pub struct Segment {
    pub source: Source,
    pub window: Window,
    /// The rank in the lane of its least key.
    pub first_rank: usize,
    /// Which of the lane's wanted ranks fall in it.
    pub wanted: Range<usize>,
}

impl Segment {
    /// How many keys a pass reads.
    pub fn scanned(&self, lanes: &Lanes) -> usize {
        match &self.source {
            Source::Lane(_) => lanes.length,
            Source::Stored(stored) => stored.range.len(),
        }
    }

    fn each_batch(&self, lanes: &Lanes, chunk: usize, visit: &mut dyn FnMut(&[u64])) {
        let range = piece(chunk, CHUNK, self.scanned(lanes));
        match &self.source {
            Source::Lane(lane) => {
                let mut batch = [0; BATCH];
                for first in range.clone().step_by(BATCH) {
                    let keys = &mut batch[..BATCH.min(range.end - first)];
                    lanes.load(lane * lanes.length + first, keys);
                    visit(keys);
                }
            }
            Source::Stored(stored) => {
                stored.keys.read(stored.range.clone(), |keys| keys[range].chunks(BATCH).for_each(visit));
            }
        }
    }

    /// The tightest window around a chunk's keys, and their number.
    pub fn measure(&self, lanes: &Lanes, chunk: usize) -> (Window, usize) {
        let (window, mut bounds, mut count) = (self.window, Window::EMPTY, 0);
        self.each_batch(lanes, chunk, &mut |keys| {
            let (least, greatest, inside) = vectorized!({
                let (mut least, mut greatest, mut inside) = (u64::MAX, 0, 0);
                for &key in keys {
                    let keep = (window.contains(key) as u64).wrapping_neg();
                    (least, greatest) = (least.min(key | !keep), greatest.max(key & keep));
                    inside += keep & 1;
                }
                (least, greatest, inside)
            });
            (bounds, count) = (bounds.union(Window { least, greatest }), count + inside as usize);
        });
        (bounds, count)
    }

    /// Calls `visit` with batches of a chunk's keys and their bins.
    #[inline(always)]
    fn each_binned(&self, lanes: &Lanes, chunk: usize, mut visit: impl FnMut(&[u64], &[u16])) {
        let (bin_of, mut bins) = (self.window.binner(), [0; BATCH]);
        self.each_batch(lanes, chunk, &mut |keys| {
            vectorized!(for (bin, &key) in bins.iter_mut().zip(keys) {
                *bin = bin_of(key) as u16;
            });
            visit(keys, &bins[..keys.len()]);
        });
    }

    /// Adds a chunk's keys to each bin's total.
    pub fn histogram(&self, lanes: &Lanes, chunk: usize, totals: &[AtomicUsize]) {
        let mut counts = vec![0; BINS + 1];
        self.each_binned(lanes, chunk, |_, bins| bins.iter().for_each(|&bin| counts[bin as usize] += 1));
        reserve(totals, &mut counts);
    }

    /// Copies the keys of the `chosen` bins to where each bin's cursor points in `target`.
    pub fn collect(
        &self,
        lanes: &Lanes,
        chunk: usize,
        chosen: &[bool],
        cursors: &[AtomicUsize],
        target: &Stored,
    ) -> Result<()> {
        Scratch::lend(&KEYS, CHUNK, |kept: &mut [u64]| {
            let mut count = 0;
            self.each_binned(lanes, chunk, |keys, bins| {
                let mut filled = count;
                for (&key, &bin) in keys.iter().zip(bins) {
                    kept[filled] = key;
                    filled += chosen[bin as usize] as usize;
                }
                count = filled;
            });
            let (bin_of, mut places) = (self.window.binner(), vec![0; BINS]);
            kept[..count].iter().for_each(|&key| places[bin_of(key)] += 1);
            reserve(cursors, &mut places);
            target.keys.scatter(target.range.clone(), |target| {
                for &key in &kept[..count] {
                    let place = &mut places[bin_of(key)];
                    // A bin outgrows its space only if the lane has changed since it was counted.
                    if let Some(slot) = target.get(*place) {
                        slot.set(key);
                    }
                    *place += 1;
                }
            });
            Ok(())
        })
    }
}

/// Adds each count to its total, and replaces it with what the total was.
fn reserve(totals: &[AtomicUsize], counts: &mut [usize]) {
    for (total, count) in totals.iter().zip(counts).filter(|(_, count)| **count > 0) {
        *count = total.fetch_add(*count, Relaxed);
    }
}
