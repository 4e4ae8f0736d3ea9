use belay_core::order::Ranking;
use belay_core::{DType, Job, Result};

use super::lanes::Lanes;
use super::long::LongLanes;
use super::runs::make_runs;
use super::sorting::{SORTED, longest_run};
use super::words::Word;
use crate::access::{Input, Output, Scratch};
use crate::jobs::delegate_jobs;
use crate::runs::piece;

/// The elements that a chunk of several lanes sorts.
const CHUNK: usize = 1 << 14;

/// Evaluates `$body` with `$type` naming the narrowest [`Word`] that holds a key, and a position if those are wanted.
macro_rules! with_sort_word {
    ($dtype:expr, $ranking:expr, $length:expr, $type:ident => $body:expr) => {
        match ($ranking.gives_positions, $dtype.has_short_key()) {
            (false, true) => with_sort_word!(i32, $type => $body),
            (false, false) => with_sort_word!(i64, $type => $body),
            (true, true) if u32::try_from($length).is_ok() => with_sort_word!(i64, $type => $body),
            (true, _) => with_sort_word!(i128, $type => $body),
        }
    };
    ($word:ty, $type:ident => $body:expr) => {{
        type $type = $word;
        $body
    }};
}

/// Sorts each lane.
pub struct SortJob(Box<dyn Job>);

impl SortJob {
    pub(crate) fn over(source: Input, ranking: Ranking, output: Output) -> Self {
        let (dtype, lanes) = (source.dtype, Lanes::new(source, ranking, output));
        Self(with_sort_word!(dtype, ranking, lanes.length, W => method::<W>(lanes, longest_run::<W>())))
    }

    /// The most that it takes for `size` elements, in lanes of `length` whose first `kept` are wanted.
    pub fn scratch_bytes(dtype: DType, ranking: Ranking, [size, length, kept]: [usize; 3]) -> usize {
        let lanes = [size / length.max(1), length, kept];
        with_sort_word!(dtype, ranking, length, W => LongLanes::<W>::scratch_bytes(lanes))
    }
}

pub(super) fn method<W: Word>(lanes: Lanes, longest_run: usize) -> Box<dyn Job> {
    if lanes.length > longest_run && lanes.count * lanes.kept > 0 {
        return Box::new(LongLanes::<W>::new(lanes, longest_run));
    }
    let lanes_per_chunk = CHUNK.div_ceil(lanes.length.max(1));
    let chunks = if lanes.kept == 0 { 0 } else { lanes.count.div_ceil(lanes_per_chunk) };
    Box::new(ShortLanes { lanes, lanes_per_chunk, chunks, sort: sort_chunk::<W> })
}

delegate_jobs!(SortJob => 0);

/// Lanes that one chunk can sort.
struct ShortLanes {
    lanes: Lanes,
    lanes_per_chunk: usize,
    chunks: usize,
    sort: fn(&Self, usize) -> Result<()>,
}

fn sort_chunk<W: Word>(ShortLanes { lanes, lanes_per_chunk, .. }: &ShortLanes, chunk: usize) -> Result<()> {
    let own = piece(chunk, *lanes_per_chunk, lanes.count);
    Scratch::lend(&SORTED, own.len() * lanes.kept, |runs: &mut [W]| {
        let has_negative_zero = make_runs(lanes, own.clone(), 0..lanes.length, runs)?;
        lanes.store(own.start * lanes.kept, runs);
        for (lane, run) in own.zip(runs.chunks_exact(lanes.kept)).take_while(|_| has_negative_zero) {
            lanes.restore_zeros(lane, 0..lanes.length, lanes.zeros_in(run));
        }
        Ok(())
    })
}

impl Job for ShortLanes {
    fn next_phase(&mut self) -> Result<usize> {
        Ok(std::mem::take(&mut self.chunks))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        (self.sort)(self, chunk)
    }
}
