//! An op that checks each element that it meets against a serial run of the program.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use belay_core::{Error, ErrorKind, Layout, Result, bail};
use belay_engine::{Failure, Lease};

use crate::array::{Array, LENGTH};
use crate::lease::Record;

/// Reads a span of one array, and stores its call's number over the same span of another, an element to a chunk.
pub struct Op {
    pub call: u64,
    pub source: Arc<Array>,
    pub target: Arc<Array>,
    pub span: Range<usize>,
    /// The source and the target, as a serial run has them just before this op.
    pub serial: [[u64; LENGTH]; 2],
    /// The chunks from this one on fail.
    pub fails_from: usize,
    pub chunks_run: AtomicUsize,
    pub cancellation: Cancellation,
}

/// Set if the op ends as cancelled: the error, and how many chunks had run.
pub type Cancellation = Arc<OnceLock<(Error, usize)>>;

impl Op {
    pub fn run_chunk(&self, chunk: usize) -> Result<()> {
        let (at, call) = (self.span.start + chunk, self.call);
        if chunk >= self.fails_from {
            bail!(Range, "chunk {chunk}");
        }
        assert_eq!(self.source.words[at].get(), self.serial[0][at], "not the serial order: call {call} read");
        self.overwrite(at);
        self.chunks_run.fetch_add(1, Relaxed);
        Ok(())
    }

    fn overwrite(&self, at: usize) {
        // A forked child runs a long chunk again.
        let (old, call) = (self.target.words[at].get(), self.call);
        assert!(old == self.serial[1][at] || old == call, "not the serial order: call {call} overwrote {old}");
        self.target.store(at, call);
    }

    pub fn run(&self) -> Result<()> {
        (0..self.span.len()).try_for_each(|chunk| self.run_chunk(chunk))
    }

    /// Records a failure as `belay-tensor` does, and lets go of the lease.
    pub fn complete(&self, outcome: Result<()>, lease: Arc<Record>) {
        let run = self.chunks_run.load(Relaxed);
        if let Some(error) = outcome.clone().err().filter(|error| error.kind() == ErrorKind::Cancelled) {
            // Failing its elements is a write like any other, which must come in its turn.
            self.span.clone().for_each(|at| self.overwrite(at));
            self.cancellation.set((error, run)).expect("an op is completed once");
            return lease.end();
        }
        assert!(run >= self.span.len().min(self.fails_from), "call {} was completed after {run} chunks", self.call);
        assert_eq!(outcome.is_err(), self.fails_from < self.span.len(), "{outcome:?}");
        if let Err(error) = outcome {
            let layout = Layout::contiguous(&[LENGTH]).sliced(0, self.span.start, self.span.len(), 1);
            self.target.resource.fail(&layout, &Failure::report(error, &lease.origin()));
        }
        lease.end();
    }
}
