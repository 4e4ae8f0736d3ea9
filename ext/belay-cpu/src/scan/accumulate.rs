//! Running results. A lane is taken strictly in order: regrouping would let a cumulative sum of positive numbers fall,
//! and turn a product that has reached 0 into NaN.

use std::ops::Range;

use belay_core::scan::Accumulation;
use belay_core::{DType, Element, Job, Result};

use super::recurrences::{Recurrence, SkippingAverage, average, descend};
use super::reducers::{greater, lesser};
use crate::access::strips::{Lanes, SLOTS, Strip};
use crate::access::{Input, Output};
use crate::memory::filled;
use crate::runs::piece;
use crate::simd::vectorized;

/// Elements in a chunk.
const CHUNK: usize = 1 << 17;
/// Elements in the rows that are worked on at a time.
const SLAB: usize = 1 << 10;
/// With fewer lanes than this, taking them one by one beats leaving slots idle.
const FEWEST_INTERLEAVED: usize = 6;
/// The fewest lanes in a chunk that takes them interleaved, so that it reads runs of several cache lines.
const LEAST_BREADTH: usize = 4 * SLOTS;

/// Each phase takes every lane one segment further.
pub struct AccumulateJob {
    accumulation: Accumulation,
    source: Lanes<Input>,
    output: Lanes<Output>,
    dtype: DType,
    is_interleaved: bool,
    /// The lanes in a chunk.
    breadth: usize,
    segment: usize,
    positions: Range<usize>,
    /// The two numbers of each lane's `Carry`. Lanes that fit a slab need none.
    carries: Option<Output>,
}

impl AccumulateJob {
    /// Floats are accumulated in float64, and integers in 64 bits.
    pub(crate) fn over(accumulation: Accumulation, source: Input, axis: usize, output: Output) -> Self {
        let (dtype, source, output) = (output.dtype, Lanes::new(source, axis), Lanes::new(output, axis));
        let is_interleaved = source.count() >= FEWEST_INTERLEAVED;
        let segment = source.length().clamp(1, if is_interleaved { CHUNK / LEAST_BREADTH } else { CHUNK });
        let breadth = (CHUNK / segment).next_multiple_of(if is_interleaved { SLOTS } else { 1 });
        Self { accumulation, source, output, dtype, is_interleaved, breadth, segment, positions: 0..0, carries: None }
    }

    fn run<T: Element>(&self, chunk: usize, next: impl Recurrence<T>) -> Result<()> {
        if self.is_interleaved { self.run_slots::<T, SLOTS>(chunk, next) } else { self.run_slots::<T, 1>(chunk, next) }
    }

    fn run_slots<T: Element, const N: usize>(&self, chunk: usize, next: impl Recurrence<T>) -> Result<()> {
        let (lanes, end) = (piece(chunk, self.breadth, self.source.count()), self.positions.end);
        let mut slab = filled(self.positions.len().min(SLAB / N), || [T::default(); N])?;
        let depth = slab.len();
        for start in self.positions.clone().step_by(depth) {
            let rows = &mut slab[..depth.min(end - start)];
            for first in lanes.clone().step_by(N) {
                let strips: [_; N] =
                    std::array::from_fn(|slot| Strip { lane: first + slot, start, length: rows.len() });
                let strips = &strips[..N.min(lanes.end - first)];
                let cells = |all: &Output| all.flat(2 * first..2 * (first + strips.len()));
                let (carries, _) = self.carries.as_ref().map_or(&[][..], |all| all.cells(cells(all))).as_chunks::<2>();
                self.source.load(strips, rows);
                let mut carry = next.start(rows[0]);
                if start > 0 {
                    for (slot, [last, weight]) in carries.iter().enumerate() {
                        (carry.last[slot], carry.weight[slot]) = (last.get(), weight.get());
                    }
                }
                let (before, given) = (carry, usize::from(start == 0));
                let rest = &mut rows[given..];
                carry.last =
                    if N == 1 { descend(carry.last, rest, next) } else { vectorized!(descend(carry.last, rest, next)) };
                if next.has_met_gap(&carry, strips.len()) {
                    self.source.load(strips, rows);
                    rows[..given].fill(before.last);
                    carry = vectorized!(next.descend_over_gaps(before, &mut rows[given..]));
                }
                for (slot, [last, weight]) in carries.iter().enumerate() {
                    last.set(carry.last[slot]);
                    weight.set(carry.weight[slot]);
                }
                self.output.store(strips, rows);
            }
        }
        Ok(())
    }
}

impl Job for AccumulateJob {
    fn next_phase(&mut self) -> Result<usize> {
        let (lanes, length, done) = (self.source.count(), self.source.length(), self.positions.end);
        if lanes == 0 || done == length {
            return Ok(0);
        }
        if done == 0 && length > SLAB / SLOTS {
            self.carries = Some(Output::scratch(DType::I64, 2 * lanes)?);
        }
        self.positions = done..length.min(done + self.segment);
        Ok(lanes.div_ceil(self.breadth))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        // An unsigned integer is held as its bits, which must be reinterpreted to be compared.
        let flip = if self.dtype == DType::U64 { i64::MIN } else { 0 };
        match (self.accumulation, self.dtype.is_float()) {
            (Accumulation::Sum, true) => self.run(chunk, |total: f64, x| total + x),
            (Accumulation::Prod, true) => self.run(chunk, |total: f64, x| total * x),
            (Accumulation::Min, true) => self.run(chunk, lesser),
            (Accumulation::Max, true) => self.run(chunk, greater),
            (Accumulation::Average { alpha }, _) => self.run(chunk, move |last, value| average(alpha, last, value)),
            (Accumulation::SkippingAverage { alpha }, _) => self.run(chunk, SkippingAverage { alpha }),
            (Accumulation::Sum, false) => self.run(chunk, i64::wrapping_add),
            (Accumulation::Prod, false) => self.run(chunk, i64::wrapping_mul),
            (Accumulation::Min, false) => self.run(chunk, move |a: i64, b| (a ^ flip).min(b ^ flip) ^ flip),
            (Accumulation::Max, false) => self.run(chunk, move |a: i64, b| (a ^ flip).max(b ^ flip) ^ flip),
        }
    }
}
