//! Sorting by counting, for lanes with few distinct values. It reads and writes each element once.

use std::collections::BTreeMap;
use std::ops::Range;

use belay_core::Result;

use super::lanes::Lanes;
use super::sorting::UNSORTED;
use super::words::Word;
use crate::access::Scratch;
use crate::simd::vectorized;

/// Each distinct key costs a pass over a batch, so with more than this many sorting is quicker.
const MOST_KEYS: usize = 16;
/// Keys that are handled at a time, within the first-level cache.
pub const BATCH: usize = 2048;

/// How often each key occurs.
#[derive(Clone, Default)]
pub struct Histogram<W>(BTreeMap<W, usize>);

impl<W: Word> Histogram<W> {
    /// Counts a part of a lane and tells whether it has a -0.0, unless it has too many distinct keys.
    pub fn of(lanes: &Lanes, lane: usize, part: Range<usize>) -> Result<Option<(Self, bool)>> {
        let (mut histogram, mut has_negative_zero) = (Self::default(), false);
        let counted = Scratch::lend(&UNSORTED, BATCH, |batch: &mut [W]| {
            Ok(part.clone().step_by(BATCH).try_for_each(|first| {
                let keys = &mut batch[..BATCH.min(part.end - first)];
                has_negative_zero |= lanes.load(lane * lanes.length + first, keys);
                histogram.count(keys)
            }))
        })?;
        Ok(counted.map(|()| (histogram, has_negative_zero)))
    }

    fn count(&mut self, keys: &[W]) -> Option<()> {
        let occurrences = |wanted: W| vectorized!(keys.iter().map(|&key| (key == wanted) as u32).sum::<u32>()) as usize;
        let mut uncounted = keys.len();
        for (&key, total) in &mut self.0 {
            let count = occurrences(key);
            (*total, uncounted) = (*total + count, uncounted - count);
        }
        let mut rest = keys.iter();
        while uncounted > 0 {
            let &key = rest.find(|key| self.0.len() < MOST_KEYS && !self.0.contains_key(key))?;
            uncounted -= *self.0.entry(key).or_insert(occurrences(key));
        }
        Some(())
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, count)| *self.0.entry(key).or_default() += count);
    }

    /// Where a key's elements are once sorted.
    pub fn ranks_of(&self, key: W) -> Range<usize> {
        let first = self.0.range(..key).map(|(_, count)| count).sum();
        first..first + self.0.get(&key).unwrap_or(&0)
    }

    /// Writes some ranks of the lane that this is the histogram of.
    pub fn store(&self, lanes: &Lanes, lane: usize, ranks: Range<usize>) -> Result<()> {
        let mut end = 0;
        for (&key, count) in &self.0 {
            let own = end.max(ranks.start)..ranks.end.min(end + count);
            end += count;
            Scratch::lend(&UNSORTED, own.len().min(BATCH), |copies: &mut [W]| {
                copies.fill(key);
                for first in own.clone().step_by(BATCH) {
                    lanes.store(lane * lanes.kept + first, &copies[..BATCH.min(own.end - first)]);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
