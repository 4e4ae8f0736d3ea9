//! Work stealing among a phase's chunks.
//!
//! Each core has its own run of chunks, the same from one op to the next, so it tends to find their data in its cache.
//! A thread that has finished its run steals from the far end of the others.

use std::ops::Range;

use crossbeam::utils::CachePadded;

use crate::sync::Mutex;
use crate::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct ChunkQueues {
    runs: Box<[CachePadded<Mutex<Range<usize>>>]>,
    /// How many runs are not empty.
    open: AtomicUsize,
}

impl ChunkQueues {
    pub fn new(chunks: usize, threads: usize) -> Self {
        let count = threads.min(chunks);
        let bound = |run: usize| run * (chunks / count) + run.min(chunks % count);
        let runs = (0..count).map(|run| Mutex::new(bound(run)..bound(run + 1)).into()).collect();
        Self { runs, open: count.into() }
    }

    pub fn is_over(&self) -> bool {
        self.open.load(Relaxed) == 0
    }

    /// Chunks for the thread on `core`. Each is given out once, to whichever thread asks first.
    pub fn for_core(&self, core: usize) -> impl Iterator<Item = usize> {
        let mut passed = 0;
        std::iter::from_fn(move || {
            while passed < self.runs.len() && !self.is_over() {
                let run = &self.runs[(core + passed) % self.runs.len()];
                match self.shorten(run, |run| if passed == 0 { run.next() } else { run.next_back() }) {
                    Some(chunk) => return Some(chunk),
                    None => passed += 1,
                }
            }
            None
        })
    }

    /// Withdraws the chunks from `first` on that have not been given out, and returns how many there were.
    pub fn withdraw_from(&self, first: usize) -> usize {
        let cut = |run: &mut Range<usize>| {
            let end = first.clamp(run.start, run.end);
            std::mem::replace(&mut run.end, end) - end
        };
        self.runs.iter().map(|run| self.shorten(run, cut)).sum()
    }

    fn shorten<R>(&self, run: &Mutex<Range<usize>>, change: impl FnOnce(&mut Range<usize>) -> R) -> R {
        let mut run = run.lock();
        let was_open = !run.is_empty();
        let result = change(&mut run);
        if was_open && run.is_empty() {
            self.open.fetch_sub(1, Relaxed);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_takes_its_own_run_and_then_the_ends_of_the_others() {
        let queues = ChunkQueues::new(8, 3);
        assert_eq!(queues.for_core(0).next(), Some(0));
        assert_eq!(queues.for_core(4).collect::<Vec<_>>(), [3, 4, 5, 7, 6, 2, 1]);
        assert!(queues.is_over());
    }

    #[test]
    fn a_withdrawal_leaves_the_lower_chunks() {
        let queues = ChunkQueues::new(9, 3);
        assert_eq!(queues.for_core(1).next(), Some(3));
        assert_eq!((queues.withdraw_from(3), queues.is_over()), (5, false));
        assert_eq!(queues.for_core(0).collect::<Vec<_>>(), [0, 1, 2]);
        assert!(queues.is_over());
    }
}
