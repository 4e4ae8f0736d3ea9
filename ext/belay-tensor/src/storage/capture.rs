//! Adding a view's values to the undo log, ahead of the kernel that will replace them.

use std::sync::Arc;

use belay_core::{Job, Result, run_to_end};
use belay_engine::{self as engine, SHORT_COST, Task, Work};

use super::{Array, Recorder, Runs, Storage};

const CHUNK_ELEMENTS: usize = 1 << 15;

#[derive(Clone)]
struct Capture {
    storage: Arc<Storage>,
    runs: Runs,
    recorder: Arc<Recorder>,
    has_run: bool,
}

impl Array {
    /// `recorder` is its storage's, and has promised room for its runs.
    pub(crate) fn capture(&self, recorder: Arc<Recorder>) -> Result<()> {
        let mut capture =
            Capture { storage: self.storage.clone(), runs: Runs::of(&self.layout), recorder, has_run: false };
        let cost = 2 * self.size() as u64;
        if cost <= SHORT_COST && self.is_ready() {
            return run_to_end(&mut capture);
        }
        engine::submit(Task { cost, ..Task::bookkeeping(self.access(false).into_iter().collect(), Box::new(capture)) })
    }
}

impl Capture {
    fn runs_in_a_chunk(&self) -> usize {
        CHUNK_ELEMENTS / self.runs.longest().max(8)
    }
}

impl Work for Capture {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        Ok(Some(Box::new(self.clone())))
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}

impl Job for Capture {
    fn next_phase(&mut self) -> Result<usize> {
        // With no memory the storage has failed whole, and has no values to keep.
        let is_over = std::mem::replace(&mut self.has_run, true) || !self.storage.has_memory();
        Ok(if is_over { 0 } else { self.runs.count().div_ceil(self.runs_in_a_chunk()) })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        for index in (chunk * self.runs_in_a_chunk()..self.runs.count()).take(self.runs_in_a_chunk()) {
            // SAFETY: the runs are those of a view of the storage, which is allocated, and no task is writing them.
            unsafe { self.recorder.record(&self.storage, self.runs.get(index)) };
        }
        Ok(())
    }
}
