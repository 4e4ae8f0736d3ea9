//! A quicksort that partitions back and forth between two buffers, so that no branch depends on a word.

use super::network::{self, MOST_ROWS};
use super::vector::Vector;
use crate::order::words::Word;

/// Words that are in their final part of a run, in no order.
#[derive(Clone, Copy)]
struct Part<W> {
    start: usize,
    count: usize,
    /// Which buffer has them.
    side: usize,
    /// No word is below this.
    floor: Option<W>,
    /// How many more partitions it may go through before its pivots count as bad.
    patience: u32,
}

/// # Safety
/// The CPU has the vector's instructions.
#[inline(always)]
pub unsafe fn sort_runs<V: Vector>(words: &mut [V::Word], sorted: &mut [V::Word], length: usize) {
    let mut pending = Vec::new();
    for (words, sorted) in words.chunks_exact_mut(length).zip(sorted.chunks_exact_mut(length)) {
        if length > MOST_ROWS * V::WIDTH && copy_if_in_order(words, sorted) {
            continue;
        }
        let buffers = [words.as_mut_ptr(), sorted.as_mut_ptr()];
        let mut next = Some(Part { start: 0, count: length, side: 0, floor: None, patience: 2 * length.ilog2() });
        while let Some(part) = next {
            // SAFETY: the caller guarantees it, and parts lie within the two runs.
            next = unsafe { advance::<V>(buffers, part, &mut pending) }.or_else(|| pending.pop());
        }
    }
}

#[inline(always)]
fn copy_if_in_order<W: Word>(words: &[W], sorted: &mut [W]) -> bool {
    if words.is_sorted() {
        sorted.copy_from_slice(words);
    } else if words.is_sorted_by(|a, b| a >= b) {
        sorted.iter_mut().zip(words.iter().rev()).for_each(|(place, &word)| *place = word);
    } else {
        return false;
    }
    true
}

/// Sorts a part into the second buffer, or else splits it and returns the half to go on with.
///
/// # Safety
/// The CPU has the vector's instructions, and the part lies within both buffers, which do not overlap.
#[inline(always)]
unsafe fn advance<V: Vector>(
    buffers: [*mut V::Word; 2],
    part @ Part { start, count, side, floor, patience }: Part<V::Word>,
    pending: &mut Vec<Part<V::Word>>,
) -> Option<Part<V::Word>> {
    // SAFETY: the caller guarantees it. No slice outlives a write through another pointer.
    unsafe {
        let [from, other, sorted] = [buffers[side].add(start), buffers[side ^ 1].add(start), buffers[1].add(start)];
        if count <= MOST_ROWS * V::WIDTH {
            network::sort::<V>(from, sorted, count);
            return None;
        }
        let words = std::slice::from_raw_parts(from, count);
        let pivot = ninther(words);
        let is_least = Some(pivot) == floor;
        if patience == 0 || (is_least && pivot == Word::MAX) {
            from.copy_to(sorted, count);
            std::slice::from_raw_parts_mut(sorted, count).sort_unstable();
            return None;
        }
        // A pivot that nothing is below must be common, so its equals are split off, and are then in order.
        let bar = if is_least { Word::from_key(pivot.key() + 1) } else { pivot };
        let below = partition::<V>(words, other, bar);
        let low = Part { count: below, side: side ^ 1, patience: patience - 1, ..part };
        let high = Part { start: start + below, count: count - below, floor: Some(bar), ..low };
        if is_least {
            std::slice::from_raw_parts_mut(sorted, below).fill(pivot);
            return Some(high);
        }
        pending.push(high);
        Some(low)
    }
}

/// The median of the medians of three triples.
#[inline(always)]
fn ninther<W: Word>(words: &[W]) -> W {
    let median = |[a, b, c]: [W; 3]| a.min(b).max(a.max(b).min(c));
    let step = words.len() / 9;
    let triple = |first: usize| median([first, first + 3, first + 6].map(|ninth| words[ninth * step + step / 2]));
    median([triple(0), triple(1), triple(2)])
}

/// Copies the words below `bar` to the front of `to` and the others to its back, and returns how many are below.
///
/// # Safety
/// The CPU has the vector's instructions, and `to` has space for the words, apart from them.
#[inline(always)]
unsafe fn partition<V: Vector>(words: &[V::Word], to: *mut V::Word, bar: V::Word) -> usize {
    let (odd, whole) = words.split_at(words.len() % V::WIDTH);
    // SAFETY: the gap from `start` to `end` is always as long as the words that are left.
    unsafe {
        let (mut start, mut end, bars) = (to, to.add(words.len()), V::splat(bar));
        for &word in odd {
            start.write(word);
            end.sub(1).write(word);
            (start, end) = (start.add((word < bar) as usize), end.sub((word >= bar) as usize));
        }
        for vector in whole.chunks_exact(V::WIDTH) {
            let below = V::load(vector.as_ptr(), V::WIDTH).split(bars, start, end);
            (start, end) = (start.add(below), end.sub(V::WIDTH - below));
        }
        start.offset_from_unsigned(to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_defeat_every_pivot_are_still_sorted() {
        const LENGTH: usize = 5000;
        for width in [8, 16] {
            // Follows the upper part through each partition, and puts the least unused words where pivots are sought.
            let (mut words, mut upper, mut next) = (vec![i32::MAX; LENGTH], Vec::from_iter(0..LENGTH), 0);
            for _ in 0..4 * LENGTH.ilog2() {
                let step = upper.len() / 9;
                for at in (0..9).map(|ninth| upper[ninth * step + step / 2]) {
                    (words[at], next) = (words[at].min(next), next + 1);
                }
                let pivot = ninther(&Vec::from_iter(upper.iter().map(|&at| words[at])));
                let (odd, whole) = upper.split_at(upper.len() % width);
                let written = odd.chunks(1).chain(whole.chunks(width)).rev().flatten();
                upper = written.copied().filter(|&at| words[at] >= pivot).collect();
            }
            let (mut expected, mut sorted) = (words.clone(), vec![0; LENGTH]);
            expected.sort_unstable();
            crate::order::sorting::sort_runs(&mut words, &mut sorted, LENGTH);
            assert_eq!(sorted, expected);
        }
    }
}
