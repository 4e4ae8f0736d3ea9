//! The loops of rolling statistics, after van Herk (1992).
//!
//! Successive windows form a *block*. Each of them is a suffix of the block's *tail*, then its *core*, then a prefix of
//! its *head*, so one pass up the tail and one down the head serve them all. Only wide windows have a core.

use belay_core::scan::{Rolling, Statistic};

use super::reducers::{Reducer, State, Summary};
use crate::access::strips::SLOTS;

/// The windows in a block, if they are at least twice as wide as that. Narrower ones have blocks of their own width.
pub const PIECE: usize = 256;

pub type Row = [f64; SLOTS];

/// How a lane is cut up. It depends on the width alone, since rounding follows it.
#[derive(Clone, Copy)]
pub struct Cuts {
    pub block: usize,
    /// The elements in a tail.
    pub tail: usize,
    /// The pieces in a core.
    pub pieces: usize,
    /// The windows that one slot takes: whole blocks, and just one if it has a core.
    pub stretch: usize,
}

impl Cuts {
    pub fn new(width: usize) -> Self {
        let pieces = (width / PIECE).saturating_sub(1);
        let block = if pieces == 0 { width } else { PIECE };
        Self { block, tail: width - 1 - pieces * PIECE, pieces, stretch: PIECE.next_multiple_of(block) }
    }
}

/// A state for each slot.
#[derive(Clone, Copy)]
pub struct States(Row, Row);

impl States {
    #[inline(always)]
    pub fn empty<F: Reducer>() -> Self {
        Self([F::EMPTY.0; SLOTS], [F::EMPTY.1; SLOTS])
    }

    #[inline(always)]
    fn get(&self, slot: usize) -> State {
        (self.0[slot], self.1[slot])
    }

    #[inline(always)]
    fn accumulate<F: Reducer>(&mut self, row: Row, pivots: &Row, count: f64) {
        for slot in 0..SLOTS {
            let value = if F::HAS_PIVOT { row[slot] - pivots[slot] } else { row[slot] };
            (self.0[slot], self.1[slot]) = F::accumulate(self.get(slot), value, count);
        }
    }
}

/// A summary for each slot, all of as many elements.
#[derive(Clone, Copy)]
pub struct Summaries {
    states: States,
    pivots: Row,
    count: f64,
}

impl Summaries {
    #[inline(always)]
    pub fn empty<F: Reducer>() -> Self {
        Self { states: States::empty::<F>(), pivots: [0.0; SLOTS], count: 0.0 }
    }

    #[inline(always)]
    pub fn of<F: Reducer>(rows: &[Row]) -> Self {
        let (mut states, pivots, mut count) = (States::empty::<F>(), rows[0], 0.0);
        for row in rows {
            count += 1.0;
            states.accumulate::<F>(*row, &pivots, count);
        }
        Self { states, pivots, count }
    }

    pub fn get(&self, slot: usize) -> Summary {
        Summary { state: self.states.get(slot), pivot: self.pivots[slot], count: self.count }
    }

    pub fn set(&mut self, slot: usize, Summary { state, pivot, count }: Summary) {
        ((self.states.0[slot], self.states.1[slot]), self.pivots[slot], self.count) = (state, pivot, count);
    }
}

/// The rows hold a tail, and then the last element of each window. The results replace them, from the first on.
/// `suffixes` is working memory, one longer than a tail, and its last states are empty.
#[inline(always)]
pub fn slide<F: Reducer>(rolling: Rolling, cuts: Cuts, cores: &Summaries, rows: &mut [Row], suffixes: &mut [States]) {
    let (windows, divisor, width) = (rows.len() - cuts.tail, rolling.divisor(), rolling.width as f64);
    for first in (0..windows).step_by(cuts.block) {
        let rows = &mut rows[first..];
        let pivots = if cuts.pieces == 0 { rows[cuts.tail] } else { cores.pivots };

        let (mut states, mut count) = (States::empty::<F>(), 0.0);
        for (row, suffix) in rows[..cuts.tail].iter().zip(&mut suffixes[..cuts.tail]).rev() {
            count += 1.0;
            states.accumulate::<F>(*row, &pivots, count);
            suffix.0 = states.0;
            if F::HAS_PIVOT {
                suffix.1 = states.1;
            }
        }

        (states, count) = (cores.states, cores.count);
        for (window, suffix) in suffixes[..cuts.block.min(windows - first)].iter().enumerate() {
            count += 1.0;
            states.accumulate::<F>(rows[cuts.tail + window], &pivots, count);
            let mut results = [0.0; SLOTS];
            for (slot, result) in results.iter_mut().enumerate() {
                *result = F::result(F::merge(suffix.get(slot), states.get(slot), [width - count, count]));
            }
            rows[window] = results;
        }
    }
    // Apart from the loops above, which vectorise best with no branch in them.
    let results = rows[..windows].as_flattened_mut().iter_mut();
    match rolling.statistic {
        Statistic::Mean | Statistic::Variance => results.for_each(|result| *result /= divisor),
        Statistic::Deviation => results.for_each(|result| *result = (*result / divisor).sqrt()),
        Statistic::Sum | Statistic::Min | Statistic::Max => {}
    }
}
