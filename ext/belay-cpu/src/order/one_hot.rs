use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::network::label_error;
use belay_core::{DType, Element, Job, Result, with_element};

use crate::access::{Input, Output};
use crate::runs::{Runs, piece};

/// The labels that a chunk checks, and the elements that one writes.
const CHUNK: usize = 1 << 16;
const ALL_VALID: usize = usize::MAX;

enum Stage {
    Start,
    Check,
    Fill,
}

/// Writes a row of zeros for each label, with a one at its position. The first label out of range is the error.
pub struct OneHotJob {
    labels: Input,
    runs: Runs,
    depth: usize,
    output: Output,
    stage: Stage,
    first_bad: AtomicUsize,
}

impl OneHotJob {
    pub(crate) fn over(labels: Input, output: Output) -> Self {
        let (runs, depth) = (Runs::new(&labels.layout), output.layout.shape[labels.layout.ndim()]);
        Self { labels, runs, depth, output, stage: Stage::Start, first_bad: AtomicUsize::new(ALL_VALID) }
    }

    /// Visits each row with its label. A negative one wraps, and so is above any depth.
    #[inline(always)]
    fn each_label(&self, rows: Range<usize>, mut visit: impl FnMut(usize, u64)) {
        for (done, run) in self.runs.within(rows.clone()) {
            with_element!(self.labels.dtype, T => {
                self.labels.read(run, |step, label: T| visit(rows.start + done + step, label.cast()))
            });
        }
    }

    fn check(&self, chunk: usize) {
        let mut first_bad = ALL_VALID;
        self.each_label(piece(chunk, CHUNK, self.runs.size()), |row, label| {
            first_bad = first_bad.min(if label < self.depth as u64 { ALL_VALID } else { row });
        });
        self.first_bad.fetch_min(first_bad, Relaxed);
    }

    fn verdict(&self) -> Result<()> {
        let (row, mut label) = (self.first_bad.load(Relaxed), 0);
        if row == ALL_VALID {
            return Ok(());
        }
        self.each_label(row..row + 1, |_, found| label = found);
        Err(label_error(if self.labels.dtype == DType::U64 { label as i128 } else { label as i64 as i128 }, self.depth))
    }

    fn fill<T: Element>(&self, chunk: usize, one: T) {
        let own = piece(chunk, CHUNK, self.output.layout.size());
        let elements = self.output.cells(self.output.flat(own.clone()));
        elements.iter().for_each(|element| element.set(T::default()));
        self.each_label(own.start / self.depth..own.end.div_ceil(self.depth), |row, label| {
            if let Some(element) = elements.get((row * self.depth).wrapping_add(label as usize).wrapping_sub(own.start))
            {
                element.set(one);
            }
        });
    }
}

impl Job for OneHotJob {
    fn next_phase(&mut self) -> Result<usize> {
        let size;
        (self.stage, size) = match self.stage {
            Stage::Start => (Stage::Check, self.runs.size()),
            Stage::Check => self.verdict().map(|()| (Stage::Fill, self.output.layout.size()))?,
            Stage::Fill => return Ok(0),
        };
        Ok(size.div_ceil(CHUNK))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match self.stage {
            Stage::Start => unreachable!("no phase has begun"),
            Stage::Check => self.check(chunk),
            Stage::Fill => with_element!(self.output.dtype, T => self.fill(chunk, T::from_i64(1))),
        }
        Ok(())
    }
}
