//! Turns as much of a lane as one chunk can take into a sorted run of words.

use std::ops::Range;

use belay_core::Result;

use super::lanes::Lanes;
use super::sorting::{UNSORTED, merge, sort_runs};
use super::words::Word;
use crate::access::Scratch;
use crate::simd::vectorized;

/// Keys that are loaded at a time while filtering, on the stack.
const BATCH: usize = 512;
/// Keys that are skipped together when none is good enough.
const GROUP: usize = 16;
/// The fewest candidates that are collected between two selections.
const LEAST_INTAKE: usize = 32;
/// Filtering pays for a part that is this many times longer than what it holds at once.
const FILTERING_RATIO: usize = 8;

/// Fills `runs` with the first words in order of one `part` of each of some lanes, as many as the output keeps. With
/// several lanes the part is all of each. Returns whether an element was -0.0, if values are wanted.
pub fn make_runs<W: Word>(lanes: &Lanes, own: Range<usize>, part: Range<usize>, runs: &mut [W]) -> Result<bool> {
    let (length, kept) = (part.len(), part.len().min(lanes.kept));
    assert!(runs.len() == own.len() * kept && (own.len() == 1 || length == lanes.length));
    if length / FILTERING_RATIO >= kept + kept.max(LEAST_INTAKE) {
        own.zip(runs.chunks_exact_mut(kept)).try_for_each(|(lane, run)| filter_best(lanes, lane, part.clone(), run))?;
        return Ok(false);
    }
    let total = own.len() * length;
    Scratch::lend(&UNSORTED, if kept < length { 2 * total } else { total }, |space: &mut [W]| {
        let (words, sorted) = space.split_at_mut(total);
        let has_negative_zero = lanes.load(own.start * lanes.length + part.start, words);
        if lanes.gives_positions {
            vectorized!(words.chunks_exact_mut(length).for_each(|keys| number(keys, part.start)));
        }
        if kept == length {
            sort_runs(words, runs, length);
        } else {
            sort_runs(words, sorted, length);
            let heads = sorted.chunks_exact(length).map(|run| &run[..kept]);
            runs.chunks_exact_mut(kept).zip(heads).for_each(|(run, head)| run.copy_from_slice(head));
        }
        Ok(has_negative_zero && !lanes.gives_positions)
    })
}

#[inline(always)]
fn number<W: Word>(keys: &mut [W], first: usize) {
    for (step, key) in keys.iter_mut().enumerate() {
        *key = key.with_position(first + step);
    }
}

/// Finds the few best of a part in one pass, holding only elements that beat the worst of the best so far. A tie
/// loses, as it comes later.
fn filter_best<W: Word>(lanes: &Lanes, lane: usize, part: Range<usize>, best: &mut [W]) -> Result<()> {
    let (start, kept) = (lane * lanes.length, best.len());
    let most = kept + kept.max(LEAST_INTAKE);
    let cut = |held: &mut [W]| held.select_nth_unstable(kept - 1).1.halves().0;
    Scratch::lend(&UNSORTED, most + GROUP, |held: &mut [W]| {
        let mut cut_from = |first: usize| {
            lanes.load(start + first, &mut held[..most]);
            number(&mut held[..most], first);
            cut(&mut held[..most])
        };
        // Without a look at the end, every element of a steady trend would beat those before it.
        let last_bar = if part.len() / FILTERING_RATIO >= FILTERING_RATIO * most {
            cut_from(part.end - most).saturating_add(1)
        } else {
            i64::MAX
        };
        let (mut bar, mut count, mut batch) = (cut_from(part.start).min(last_bar), kept, [0i64; BATCH]);
        for first in (part.start + most..part.end).step_by(BATCH) {
            let size = BATCH.min(part.end - first);
            lanes.load(start + first, &mut batch[..size]);
            batch[size..].fill(i64::MAX);
            vectorized!(for (number, group) in batch.as_chunks::<GROUP>().0.iter().enumerate() {
                if !group.iter().fold(false, |any, &key| any | (key < bar)) {
                    continue;
                }
                for (step, &key) in group.iter().enumerate() {
                    held[count] = W::from_key(key).with_position(first + number * GROUP + step);
                    count += (key < bar) as usize;
                }
                if count >= most {
                    (bar, count) = (cut(&mut held[..count]).min(bar), kept);
                }
            });
        }
        cut(&mut held[..count]);
        sort_runs(&mut held[..kept], best, kept);
        Ok(())
    })
}

/// Fills `merged` with the words that have these ranks among those of two sorted runs.
pub fn merge_ranks<W: Word>([first, second]: [&[W]; 2], ranks: Range<usize>, merged: &mut [W]) {
    let [from, to] = [ranks.start, ranks.end].map(|rank| taken_from_first(first, second, rank));
    merge([&first[from..to], &second[ranks.start - from..ranks.end - to]], merged);
}

/// How many of the first `rank` words of two sorted runs come from the first.
fn taken_from_first<W: Word>(first: &[W], second: &[W], rank: usize) -> usize {
    let (mut low, mut high) = (rank.saturating_sub(second.len()), rank.min(first.len()));
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if first[middle] <= second[rank - middle - 1] { (middle + 1, high) } else { (low, middle) };
    }
    low
}
