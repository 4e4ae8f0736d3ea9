//! The cores of wide windows. A core is itself a window over the summaries of a lane's pieces, so it is found the same
//! way: as a suffix of one *group* of pieces, and a prefix of the next.

use std::cell::Cell;
use std::ops::Range;

use belay_core::{DType, Result};

use super::reducers::{Reducer, Summary};
use crate::access::Output;
use crate::runs::{Run, piece};

/// The pieces that one chunk links. Longer groups take several rounds.
const LINKED: usize = if cfg!(test) { 1 << 3 } else { 1 << 14 };

/// The numbers in a summary.
const FIELDS: usize = 4;

/// A summary in the table.
struct Slot<'a>(&'a [Cell<f64>; FIELDS]);

impl Slot<'_> {
    fn get(&self) -> Summary {
        let [first, second, pivot, count] = self.0.each_ref().map(Cell::get);
        Summary { state: (first, second), pivot, count }
    }

    fn set(&self, Summary { state, pivot, count }: Summary) {
        self.0.iter().zip([state.0, state.1, pivot, count]).for_each(|(cell, number)| cell.set(number));
    }
}

struct Entry<'a> {
    /// From the start of its group through this piece.
    prefix: Slot<'a>,
    /// From this piece through the end of its group.
    suffix: Slot<'a>,
}

pub struct Cores {
    table: Output,
    lanes: usize,
    /// In each lane.
    pieces: usize,
    /// The pieces in a core, and so in a group.
    group: usize,
}

impl Cores {
    pub fn new(lanes: usize, pieces: usize, group: usize) -> Result<Self> {
        Ok(Self { table: Output::scratch(DType::F64, lanes * pieces * 2 * FIELDS)?, lanes, pieces, group })
    }

    fn entry(&self, lane: usize, piece: usize) -> Entry<'_> {
        debug_assert!(lane < self.lanes && piece < self.pieces);
        let (slots, _) =
            self.table.cells(Run::adjacent((lane * self.pieces + piece) * 2 * FIELDS, 2 * FIELDS)).as_chunks();
        Entry { prefix: Slot(&slots[0]), suffix: Slot(&slots[1]) }
    }

    pub fn record(&self, lane: usize, piece: usize, summary: Summary) {
        let entry = self.entry(lane, piece);
        entry.prefix.set(summary);
        entry.suffix.set(summary);
    }

    pub fn rounds(&self) -> usize {
        self.group.div_ceil(LINKED)
    }

    fn groups(&self) -> usize {
        self.lanes * self.pieces.div_ceil(self.group)
    }

    fn groups_per_chunk(&self) -> usize {
        LINKED.div_ceil(self.group)
    }

    pub fn chunks(&self) -> usize {
        self.groups().div_ceil(self.groups_per_chunk())
    }

    /// Once every piece has been recorded, and the earlier rounds have ended.
    pub fn link<F: Reducer>(&self, round: usize, chunk: usize) {
        for number in piece(chunk, self.groups_per_chunk(), self.groups()) {
            let (lane, Range { start, end }) =
                (number % self.lanes, piece(number / self.lanes, self.group, self.pieces));
            for step in piece(round, LINKED, end - start).filter(|&step| step > 0) {
                let [before, forward] = [start + step - 1, start + step].map(|piece| self.entry(lane, piece).prefix);
                forward.set(before.get().merge::<F>(forward.get()));
                let [backward, after] = [end - 1 - step, end - step].map(|piece| self.entry(lane, piece).suffix);
                backward.set(backward.get().merge::<F>(after.get()));
            }
        }
    }

    /// The core that begins with this piece, once the last round has ended.
    pub fn get<F: Reducer>(&self, lane: usize, piece: usize) -> Summary {
        let (first, last) =
            (self.entry(lane, piece).suffix.get(), self.entry(lane, piece + self.group - 1).prefix.get());
        if piece.is_multiple_of(self.group) { first } else { first.merge::<F>(last) }
    }
}
