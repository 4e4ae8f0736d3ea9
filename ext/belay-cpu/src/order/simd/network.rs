//! Batcher's bitonic networks in registers. Steps are written out, so that every index is a constant.

use std::hint::select_unpredictable;

use super::vector::Vector;
use crate::order::words::Word;

/// The most vectors that a network sorts.
pub const MOST_ROWS: usize = 16;

/// Sorts `count` words, no more than `MOST_ROWS` vectors hold.
///
/// # Safety
/// The CPU has the vector's instructions, `from` has `count` readable words, and `to` as many writable ones.
#[inline(always)]
pub unsafe fn sort<V: Vector>(from: *const V::Word, to: *mut V::Word, count: usize) {
    // SAFETY: the caller guarantees it.
    unsafe {
        match count.div_ceil(V::WIDTH) {
            ..=1 => sort_rows::<V, 1>(from, to, count),
            2 => sort_rows::<V, 2>(from, to, count),
            3..=4 => sort_rows::<V, 4>(from, to, count),
            5..=8 => sort_rows::<V, 8>(from, to, count),
            _ => sort_rows::<V, MOST_ROWS>(from, to, count),
        }
    }
}

/// Ranks run down the columns, so that most steps compare whole rows and move no word between lanes.
///
/// # Safety
/// As for [`sort`], and more than half of the rows have words.
#[inline(always)]
unsafe fn sort_rows<V: Vector, const ROWS: usize>(from: *const V::Word, to: *mut V::Word, count: usize) {
    let words_in = |row: usize| if row < ROWS / 2 { V::WIDTH } else { count.saturating_sub(row * V::WIDTH) };
    // SAFETY: the caller guarantees it.
    let rows = &mut [unsafe { V::splat(Word::MAX) }; ROWS];
    for (number, row) in rows.iter_mut().enumerate() {
        // SAFETY: these are among the `count` words.
        *row = unsafe { V::load(from.wrapping_add(number * V::WIDTH), words_in(number)) };
    }
    join_rows::<V, ROWS, 1>(rows);
    join_rows::<V, ROWS, 2>(rows);
    join_rows::<V, ROWS, 4>(rows);
    join_rows::<V, ROWS, 8>(rows);
    join_columns::<V, ROWS, 1>(rows);
    join_columns::<V, ROWS, 2>(rows);
    join_columns::<V, ROWS, 4>(rows);
    join_columns::<V, ROWS, 8>(rows);
    interleave::<V, ROWS, 1>(rows);
    interleave::<V, ROWS, 2>(rows);
    interleave::<V, ROWS, 4>(rows);
    interleave::<V, ROWS, 8>(rows);
    for (number, row) in rows.iter().enumerate() {
        // SAFETY: as above.
        unsafe { row.store(to.wrapping_add(number * V::WIDTH), words_in(number)) };
    }
}

/// In each column, merges neighbouring runs of `RUN` rows.
#[inline(always)]
fn join_rows<V: Vector, const ROWS: usize, const RUN: usize>(rows: &mut [V; ROWS]) {
    if RUN < ROWS {
        compare_rows(rows, 2 * RUN - 1);
        settle_rows::<V, ROWS, RUN>(rows);
    }
}

/// Merges neighbouring runs of `RUN` columns.
#[inline(always)]
fn join_columns<V: Vector, const ROWS: usize, const RUN: usize>(rows: &mut [V; ROWS]) {
    if RUN >= V::WIDTH {
        return;
    }
    for upper in 0..ROWS.div_ceil(2) {
        let [low, high] = rows[upper].ordered(rows[ROWS - 1 - upper].exchanged(2 * RUN - 1));
        rows[ROWS - 1 - upper] = high.blend(low, RUN).exchanged(2 * RUN - 1);
        rows[upper] = low.blend(high, RUN);
    }
    for row in rows.iter_mut() {
        *row = settle_lanes(*row, RUN);
    }
    settle_rows::<V, ROWS, ROWS>(rows);
}

/// Orders each row with row `number ^ pattern`.
#[inline(always)]
fn compare_rows<V: Vector, const ROWS: usize>(rows: &mut [V; ROWS], pattern: usize) {
    for upper in 0..ROWS {
        let lower = (upper ^ pattern) % ROWS;
        if upper < lower {
            [rows[upper], rows[lower]] = rows[upper].ordered(rows[lower]);
        }
    }
}

/// In each column, sorts the bitonic runs of `RUN` rows.
#[inline(always)]
fn settle_rows<V: Vector, const ROWS: usize, const RUN: usize>(rows: &mut [V; ROWS]) {
    compare_rows(rows, RUN / 2);
    compare_rows(rows, RUN / 4);
    compare_rows(rows, RUN / 8);
    compare_rows(rows, RUN / 16);
}

/// Sorts the bitonic runs of `run` lanes.
#[inline(always)]
fn settle_lanes<V: Vector>(row: V, run: usize) -> V {
    compare_lanes(compare_lanes(compare_lanes(compare_lanes(row, run / 2), run / 4), run / 8), run / 16)
}

#[inline(always)]
fn compare_lanes<V: Vector>(row: V, gap: usize) -> V {
    if gap == 0 {
        return row;
    }
    let [low, high] = row.ordered(row.exchanged(gap));
    low.blend(high, gap)
}

/// One perfect shuffle for each doubling of the rows turns the order down columns into the order along rows.
#[inline(always)]
fn interleave<V: Vector, const ROWS: usize, const DOUBLING: usize>(rows: &mut [V; ROWS]) {
    let before = *rows;
    for upper in 0..if DOUBLING < ROWS { ROWS / 2 } else { 0 } {
        [rows[2 * upper], rows[2 * upper + 1]] = before[upper].zip(before[upper + ROWS / 2]);
    }
}

/// Holds back the greatest vector of words so far, and merges it with the next from the side whose head is less. A side
/// that has run out goes on with the greatest word, which can only stand in for its equals.
///
/// # Safety
/// The CPU has the vector's instructions.
#[inline(always)]
pub unsafe fn merge<V: Vector>([first, second]: [&[V::Word]; 2], merged: &mut [V::Word]) {
    let head = |side: &[V::Word], at: usize| side.get(at).copied().unwrap_or(Word::MAX);
    // SAFETY: the caller guarantees it, and these words are the slice's.
    let (mut held, mut taken) = (unsafe { V::load(first.as_ptr(), first.len()) }, [V::WIDTH, 0]);
    for place in merged.chunks_mut(V::WIDTH) {
        let takes_first = head(first, taken[0]) <= head(second, taken[1]);
        let start = select_unpredictable(takes_first, first.as_ptr(), second.as_ptr());
        let length = select_unpredictable(takes_first, first.len(), second.len());
        let at = select_unpredictable(takes_first, taken[0], taken[1]);
        taken = [taken[0] + takes_first as usize * V::WIDTH, taken[1] + !takes_first as usize * V::WIDTH];
        // SAFETY: as above.
        let next = unsafe { V::load(start.wrapping_add(at), length.saturating_sub(at)) };
        let [low, high] = held.ordered(next.exchanged(V::WIDTH - 1));
        held = settle_lanes(high, V::WIDTH);
        // SAFETY: as above.
        unsafe { settle_lanes(low, V::WIDTH).store(place.as_mut_ptr(), place.len()) };
    }
}
