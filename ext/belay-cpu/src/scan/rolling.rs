use belay_core::scan::{Rolling, Statistic};
use belay_core::{Job, Result};

use super::cores::Cores;
use super::reducers::{Greatest, Least, Moments, Reducer, Total};
use super::windows::{Cuts, PIECE, States, Summaries, slide};
use crate::access::strips::{Lanes, SLOTS, Strip};
use crate::access::{Input, Output};
use crate::map::FillJob;
use crate::memory::filled;
use crate::runs::piece;
use crate::simd::vectorized;

/// Elements that a chunk loads.
const CHUNK: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Phase {
    /// Fills the positions that no window ends at.
    Blank,
    /// This and the rounds of linking are only for windows that have a core.
    Summarize,
    Link(usize),
    Slide,
}

pub struct RollingJob {
    rolling: Rolling,
    cuts: Cuts,
    source: Lanes<Input>,
    output: Lanes<Output>,
    /// In each lane.
    windows: usize,
    blank: FillJob,
    cores: Option<Cores>,
    phase: Phase,
}

impl RollingJob {
    pub(crate) fn over(rolling: Rolling, source: Input, axis: usize, output: Output) -> Self {
        let length = source.layout.shape[axis];
        Self {
            rolling,
            cuts: Cuts::new(rolling.width),
            windows: length - rolling.blanks(length),
            blank: FillJob::new(&Rolling::blank(output.dtype), &output, axis, rolling.blanks(length)),
            source: Lanes::new(source, axis),
            output: Lanes::new(output, axis),
            cores: None,
            phase: Phase::Blank,
        }
    }

    /// How many stretches of each lane this phase takes, and the rows that one needs.
    fn stretches(&self) -> (usize, usize) {
        let Cuts { tail, pieces, stretch, .. } = self.cuts;
        match self.phase {
            Phase::Summarize => (self.windows.div_ceil(stretch) + pieces - 1, PIECE),
            _ => (self.windows.div_ceil(stretch), tail + stretch.min(self.windows)),
        }
    }

    /// The stretches in a chunk, and in all lanes together.
    fn shares(&self) -> (usize, usize) {
        let (count, rows) = self.stretches();
        ((CHUNK / rows).next_multiple_of(SLOTS), count * self.source.count())
    }

    /// Visits a chunk's stretches, a row's worth at a time, as strips that count windows.
    fn each_set(&self, chunk: usize, mut visit: impl FnMut(&[Strip])) {
        let ((share, total), lanes, stretch) = (self.shares(), self.source.count(), self.cuts.stretch);
        let numbers = piece(chunk, share, total);
        let (mut lane, mut start) = (numbers.start % lanes, numbers.start / lanes * stretch);
        for first in numbers.clone().step_by(SLOTS) {
            let mut strips = [Strip::default(); SLOTS];
            let strips = &mut strips[..SLOTS.min(numbers.end - first)];
            for strip in strips.iter_mut() {
                *strip = Strip { lane, start, length: stretch.min(self.windows.saturating_sub(start)) };
                (lane, start) = if lane + 1 < lanes { (lane + 1, start) } else { (0, start + stretch) };
            }
            visit(strips);
        }
    }

    fn summarize<F: Reducer>(&self, cores: &Cores, chunk: usize) -> Result<()> {
        let mut rows = filled(PIECE, || [0.0; SLOTS])?;
        self.each_set(chunk, |strips| {
            let pieces = moved(strips, self.cuts.tail, Some(PIECE));
            self.source.load(&pieces[..strips.len()], &mut rows);
            let summaries = vectorized!(Summaries::of::<F>(&rows));
            for (slot, strip) in strips.iter().enumerate() {
                cores.record(strip.lane, strip.start / PIECE, summaries.get(slot));
            }
        });
        Ok(())
    }

    fn slide<F: Reducer>(&self, chunk: usize) -> Result<()> {
        let Self { rolling, cuts, .. } = *self;
        let mut rows = filled(self.stretches().1, || [0.0; SLOTS])?;
        let mut suffixes = filled(cuts.tail + 1, States::empty::<F>)?;
        self.each_set(chunk, |strips| {
            let (tails, heads) = (moved(strips, 0, Some(cuts.tail)), moved(strips, rolling.width - 1, None));
            let (tails, heads) = (&tails[..strips.len()], &heads[..strips.len()]);
            // Only the last stretch of a lane is short, so the first strip is the longest.
            let (rows, mut summaries) = (&mut rows[..cuts.tail + heads[0].length], Summaries::empty::<F>());
            if let Some(cores) = &self.cores {
                let core = |strip: &Strip| cores.get::<F>(strip.lane, strip.start / PIECE);
                strips.iter().enumerate().for_each(|(slot, strip)| summaries.set(slot, core(strip)));
            }
            self.source.load(tails, rows);
            self.source.load(heads, &mut rows[cuts.tail..]);
            vectorized!(slide::<F>(rolling, cuts, &summaries, rows, &mut suffixes));
            self.output.store(heads, rows);
        });
        Ok(())
    }

    fn run<F: Reducer>(&self, chunk: usize) -> Result<()> {
        match (self.phase, &self.cores) {
            (Phase::Blank, _) => self.blank.run_chunk(chunk),
            (Phase::Summarize, Some(cores)) => self.summarize::<F>(cores, chunk),
            (Phase::Link(round), Some(cores)) => {
                cores.link::<F>(round, chunk);
                Ok(())
            }
            _ => self.slide::<F>(chunk),
        }
    }
}

/// The strips that begin `distance` further along their lanes, with another length if one is given.
fn moved(strips: &[Strip], distance: usize, length: Option<usize>) -> [Strip; SLOTS] {
    let mut moved = [Strip::default(); SLOTS];
    for (moved, strip) in moved.iter_mut().zip(strips) {
        *moved = Strip { lane: strip.lane, start: strip.start + distance, length: length.unwrap_or(strip.length) };
    }
    moved
}

impl Job for RollingJob {
    fn next_phase(&mut self) -> Result<usize> {
        let rounds = self.cores.as_ref().map_or(0, Cores::rounds);
        self.phase = match self.phase {
            Phase::Blank => match self.blank.next_phase()? {
                0 if self.windows == 0 || self.source.count() == 0 => return Ok(0),
                0 if self.cuts.pieces == 0 => Phase::Slide,
                0 => Phase::Summarize,
                chunks => return Ok(chunks),
            },
            Phase::Summarize => Phase::Link(0),
            Phase::Link(round) if round + 1 < rounds => Phase::Link(round + 1),
            Phase::Link(_) => Phase::Slide,
            Phase::Slide => return Ok(0),
        };
        if let Phase::Summarize = self.phase {
            self.cores = Some(Cores::new(self.source.count(), self.stretches().0, self.cuts.pieces)?);
        }
        let (share, total) = self.shares();
        Ok(match (self.phase, &self.cores) {
            (Phase::Link(_), Some(cores)) => cores.chunks(),
            _ => total.div_ceil(share),
        })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match self.rolling.statistic {
            Statistic::Sum | Statistic::Mean => self.run::<Total>(chunk),
            Statistic::Min => self.run::<Least>(chunk),
            Statistic::Max => self.run::<Greatest>(chunk),
            Statistic::Variance | Statistic::Deviation => self.run::<Moments>(chunk),
        }
    }
}
