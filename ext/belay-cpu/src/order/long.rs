//! Lanes too long for one chunk: their parts are sorted, and then merged in pairs. Any number of chunks can share a
//! merge, and its cost does not depend on the data. No run holds more words than a lane of the output keeps.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::{Job, Result};
use parking_lot::Mutex;

use super::histogram::{BATCH, Histogram};
use super::lanes::Lanes;
use super::runs::{make_runs, merge_ranks};
use super::sorting::{SORTED, longest_run};
use super::words::Word;
use crate::access::{Scratch, SharedScratch};
use crate::memory::reserve;
use crate::runs::piece;

/// Lanes are taken in batches of about this many parts, to keep threads busy and scratch memory small.
const PARTS_PER_BATCH: usize = 32;
/// How many chunks merge as many words as one can sort.
const CHUNKS_PER_RUN: usize = 4;

/// What the current phase's chunks do.
#[derive(Clone, Copy)]
enum Stage {
    Start,
    /// Try to count the keys, and if all parts could, write them out. That spares the sorting and merging.
    Count,
    Spread,
    Sort,
    /// Each run stands for `span` elements of its lane, or for what is left of it.
    Merge {
        span: usize,
    },
    RestoreZeros,
}

pub struct LongLanes<W> {
    lanes: Lanes,
    stage: Stage,
    batch: Range<usize>,
    part_length: usize,
    parts: usize,
    merged_per_chunk: usize,
    /// The first holds the runs, and the second gets the next ones.
    buffers: Vec<SharedScratch<W>>,
    /// For each part of the batch, where the zeros were in its run.
    zeros: Vec<Mutex<Range<usize>>>,
    has_negative_zero: AtomicBool,
    /// For each lane of the batch.
    histograms: Vec<Mutex<Histogram<W>>>,
    has_many_keys: AtomicBool,
}

/// The number of a lane's parts, and their length.
fn cut(length: usize, longest_run: usize) -> (usize, usize) {
    let part_length = length.div_ceil(length.div_ceil(longest_run));
    (length.div_ceil(part_length), part_length)
}

/// The last merge goes to the output.
fn buffers_for(parts: usize) -> usize {
    2.min(parts - 1)
}

impl<W: Word> LongLanes<W> {
    pub fn scratch_bytes([count, length, kept]: [usize; 3]) -> usize {
        let (parts, part_length) = cut(length.max(1), longest_run::<W>());
        let words = count.min(PARTS_PER_BATCH.div_ceil(parts)) * parts * part_length.min(kept);
        words.saturating_mul(buffers_for(parts) * size_of::<W>())
    }

    pub fn new(lanes: Lanes, longest_run: usize) -> Self {
        let ((parts, part_length), merged_per_chunk) =
            (cut(lanes.length, longest_run), longest_run.div_ceil(CHUNKS_PER_RUN));
        let (batch, buffers, zeros, has_negative_zero, histograms, has_many_keys) = Default::default();
        Self {
            lanes,
            stage: Stage::Start,
            batch,
            part_length,
            parts,
            merged_per_chunk,
            buffers,
            zeros,
            has_negative_zero,
            histograms,
            has_many_keys,
        }
    }

    fn words_per_lane(&self) -> usize {
        self.parts * self.part_length.min(self.lanes.kept)
    }

    fn next_batch(&mut self) -> Result<Stage> {
        self.batch = self.batch.end..self.lanes.count.min(self.batch.end + PARTS_PER_BATCH.div_ceil(self.parts));
        if self.lanes.gives_positions {
            return self.begin_sorting();
        }
        reserve(&mut self.zeros, self.batch.len() * self.parts)?;
        self.zeros.resize_with(self.batch.len() * self.parts, Mutex::default);
        self.histograms = self.batch.clone().map(|_| Mutex::default()).collect();
        (self.has_negative_zero, self.has_many_keys) = Default::default();
        let opening = Histogram::<W>::of(&self.lanes, self.batch.start, 0..BATCH.min(self.lanes.length))?;
        if opening.is_some() { Ok(Stage::Count) } else { self.begin_sorting() }
    }

    fn begin_sorting(&mut self) -> Result<Stage> {
        // No later batch is larger than this one.
        while self.buffers.len() < buffers_for(self.parts) {
            let words = self.batch.len() * self.words_per_lane();
            self.buffers.push(SharedScratch::new(words)?);
        }
        Ok(Stage::Sort)
    }

    /// A chunk's lane within the batch, and its part of that lane.
    fn part(&self, chunk: usize) -> (usize, Range<usize>) {
        (chunk / self.parts, piece(chunk % self.parts, self.part_length, self.lanes.length))
    }

    fn count_part(&self, chunk: usize) -> Result<()> {
        let (lane, part) = self.part(chunk);
        let Some((histogram, has_negative_zero)) = Histogram::of(&self.lanes, self.batch.start + lane, part)? else {
            self.has_many_keys.store(true, Relaxed);
            return Ok(());
        };
        self.has_negative_zero.fetch_or(has_negative_zero, Relaxed);
        *self.zeros[chunk].lock() = histogram.ranks_of(self.lanes.zero());
        self.histograms[lane].lock().merge(&histogram);
        Ok(())
    }

    fn spread_part(&self, chunk: usize) -> Result<()> {
        let (lane, ranks) = self.part(chunk);
        let histogram = self.histograms[lane].lock().clone();
        histogram.store(&self.lanes, self.batch.start + lane, ranks)
    }

    /// Where a buffer has run `number` among those of `span`, in a lane of the batch. It is empty if it lies past the lane's end.
    fn run(&self, lane: usize, span: usize, number: usize) -> Range<usize> {
        let length = piece(number, span, self.lanes.length).len().min(self.lanes.kept);
        let start = lane * self.words_per_lane() + if length > 0 { number * span.min(self.lanes.kept) } else { 0 };
        start..start + length
    }

    /// How many pairs of runs a lane has, and how many chunks share each.
    fn merges(&self, span: usize) -> (usize, usize) {
        (self.lanes.length.div_ceil(2 * span), self.lanes.kept.min(2 * span).div_ceil(self.merged_per_chunk))
    }

    fn sort_part(&self, chunk: usize) -> Result<()> {
        let (lane, part) = self.part(chunk);
        self.buffers[0].write(self.run(lane, self.part_length, chunk % self.parts), |run| {
            let lane = self.batch.start + lane;
            self.has_negative_zero.fetch_or(make_runs(&self.lanes, lane..lane + 1, part, run)?, Relaxed);
            if let Some(zeros) = self.zeros.get(chunk) {
                *zeros.lock() = self.lanes.zeros_in(run);
            }
            Ok(())
        })
    }

    fn merge_share(&self, span: usize, chunk: usize) -> Result<()> {
        let (pairs, shares) = self.merges(span);
        let (lane, pair) = (chunk / shares / pairs, chunk / shares % pairs);
        let [first, second] = [0, 1].map(|side| self.run(lane, span, 2 * pair + side));
        let ranks = piece(chunk % shares, self.merged_per_chunk, self.lanes.kept.min(first.len() + second.len()));
        if ranks.is_empty() {
            return Ok(());
        }
        let merge_into = |merged: &mut [W]| {
            let runs = &self.buffers[0];
            runs.read(first, |first| runs.read(second, |second| merge_ranks([first, second], ranks.clone(), merged)));
        };
        if pairs > 1 {
            let start = self.run(lane, 2 * span, pair).start;
            self.buffers[1].write(start + ranks.start..start + ranks.end, merge_into);
            return Ok(());
        }
        Scratch::lend(&SORTED, ranks.len(), |merged| {
            merge_into(merged);
            self.lanes.store((self.batch.start + lane) * self.lanes.kept + ranks.start, merged);
            Ok(())
        })
    }

    fn restore_zeros(&self, chunk: usize) {
        let ((lane, part), number) = (self.part(chunk), chunk % self.parts);
        let zeros = &self.zeros[lane * self.parts..][..self.parts];
        let lesser: usize = zeros.iter().map(|zeros| zeros.lock().start).sum();
        let first = lesser + zeros[..number].iter().map(|zeros| zeros.lock().len()).sum::<usize>();
        let ranks = first..first + zeros[number].lock().len();
        self.lanes.restore_zeros(self.batch.start + lane, part, ranks);
    }
}

impl<W: Word> Job for LongLanes<W> {
    fn next_phase(&mut self) -> Result<usize> {
        let has_negative_zero = *self.has_negative_zero.get_mut();
        self.stage = match self.stage {
            Stage::Count if self.has_many_keys.load(Relaxed) => self.begin_sorting()?,
            Stage::Count => Stage::Spread,
            Stage::Sort => Stage::Merge { span: self.part_length },
            Stage::Merge { span } if 2 * span < self.lanes.length => {
                self.buffers.swap(0, 1);
                Stage::Merge { span: 2 * span }
            }
            Stage::Spread | Stage::Merge { .. } if has_negative_zero => Stage::RestoreZeros,
            _ if self.batch.end == self.lanes.count => return Ok(0),
            _ => self.next_batch()?,
        };
        let per_lane = if let Stage::Merge { span } = self.stage { self.merges(span) } else { (self.parts, 1) };
        Ok(self.batch.len() * per_lane.0 * per_lane.1)
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match self.stage {
            Stage::Start => unreachable!("no phase has begun"),
            Stage::Count => self.count_part(chunk),
            Stage::Spread => self.spread_part(chunk),
            Stage::Sort => self.sort_part(chunk),
            Stage::Merge { span } => self.merge_share(span, chunk),
            Stage::RestoreZeros => {
                self.restore_zeros(chunk);
                Ok(())
            }
        }
    }
}
