//! Running tasks, a slice at a time. Workers do it, and so do threads that would otherwise only wait.
//!
//! It calls back into `workers` and `long`, whose threads run it, since a thread at work is what wakes the next.

use std::sync::Arc;
use std::time::Duration;

use belay_core::Result;

use super::{long, workers};
use crate::graph::claim::{Claim, Claimed};
use crate::graph::{graph, ready, worker_pool};
use crate::panics::{guarded, ignoring_panic};
use crate::pause;
use crate::phase::{Next, Phase, Started};
use crate::scope::{self, Ticket};
use crate::sync::{Backoff, Instant};
use crate::trace::{self, Label};
use crate::work::{TaskId, Work};

/// How long a thread stays with one task before it asks whose turn it is.
const SLICE: Duration = Duration::from_micros(500);
/// How long an idle thread watches for work before it sleeps. Waking one costs about as much as a mid-sized op.
const SPIN: Duration = Duration::from_micros(200);

/// One thread's stay with one task.
pub struct Slice {
    began: Instant,
    label: Option<Arc<Label>>,
}

impl Slice {
    pub fn begin(label: Option<Arc<Label>>) -> Self {
        Self { began: Instant::now(), label }
    }

    /// Ends the slice's span in the trace, which must be there before anybody hears that the task is done.
    fn note(&mut self) {
        if let Some(label) = self.label.take() {
            trace::record(label, self.began);
        }
    }

    fn complete(&mut self, task: TaskId, work: Option<Box<dyn Work>>, outcome: Result<()>) {
        if let Some(work) = work {
            ignoring_panic(|| work.complete(outcome));
        }
        self.note();
        let deferred = graph().complete(task);
        deferred.run();
    }

    /// Moves a job on to its next phase, or completes its task.
    fn advance(&mut self, started: &Arc<Started>) -> Option<Arc<Phase>> {
        let (chunks, long) = match started.advance() {
            Next::Chunks(chunks, long) => (chunks, long),
            Next::End(work, outcome) => {
                self.complete(started.task, work, outcome);
                return None;
            }
        };
        if long.is_some_and(|long| long::offer(Phase::new(started, chunks, 1), long, chunks, self.label.clone())) {
            return None;
        }
        let mut graph = graph();
        let phase = Phase::new(started, chunks, graph.workers.limit());
        graph.share(started.task, phase.clone());
        Some(phase)
    }

    /// Ends a long chunk and those that its error withdrew, and moves the job on if they were the phase's last.
    pub fn finish_long(mut self, phase: &Phase, chunks: usize) {
        let label = self.label.clone();
        self.note();
        if phase.finish(chunks) {
            Self::begin(label).advance(&phase.started);
            workers::wake_if_needed(graph());
        }
    }

    fn start(&mut self, task: TaskId, mut work: Box<dyn Work>, ticket: Option<Arc<Ticket>>) -> Option<Arc<Phase>> {
        match scope::check(&ticket).and_then(|()| guarded(|| work.start())) {
            Ok(Some(job)) => self.advance(&Started::new(task, ticket, work, job)),
            outcome => {
                self.complete(task, Some(work), outcome.map(drop));
                None
            }
        }
    }
}

/// Claims work and runs one slice of it. Returns false if there was none.
pub fn run_slice(stop: &impl Fn() -> bool) -> bool {
    let claimed = graph().claim();
    claimed.map(|claimed| run_claimed(claimed, stop)).is_some()
}

pub fn run_claimed((claim, order, label): Claimed, stop: &impl Fn() -> bool) {
    let began = Instant::now();
    let mut slice = Slice { began, label };
    let mut phase = match claim {
        Claim::Start(task, work, ticket) => slice.start(task, work, ticket),
        Claim::Share(phase) => Some(phase),
    };
    // Others are woken only after the first chunk, by when the caller may have come to help instead.
    let mut has_woken = false;
    let mut is_over = || {
        if !std::mem::replace(&mut has_woken, true) && worker_pool::has_capacity() {
            workers::wake_if_needed(graph());
        }
        began.elapsed() >= SLICE || pause::is_requested() || stop()
    };
    while let Some(current) = phase {
        phase = if current.run(&mut is_over) { slice.advance(&current.started).filter(|_| !is_over()) } else { None };
    }
    slice.note();
    graph().ready.account(order, began.elapsed().as_nanos() as i64);
}

/// Watches for new work for a short while. Returns whether any came since `offers`.
pub fn spin(offers: u32, stop: &impl Fn() -> bool) -> bool {
    let (began, backoff) = (Instant::now(), Backoff::new());
    while ready::offers() == offers {
        if stop() || pause::is_requested() || began.elapsed() >= SPIN {
            return false;
        }
        backoff.snooze();
    }
    true
}
