//! A thread for each of a GPU's streams, so that no worker and no thread of the program ever calls a driver.
//!
//! A stream issues GPU tasks as they become free to start, and completes them in that same order. No GPU task is issued
//! before one that it depends on, so the streams cannot wait for each other in a circle.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use belay_core::{Device, Progress, Result, StreamKind, error};

use super::polling::{SPIN, back_off};
use super::workers;
use crate::graph::claim::BATCH_LINGER;
use crate::graph::{Graph, graph};
use crate::panics::{guarded, ignoring_panic};
use crate::pause::Active;
use crate::scope::{self, Ticket};
use crate::spawn::LazyThread;
use crate::sync::{Instant, Mutex, thread};
use crate::trace::{self, Label};
use crate::work::{GpuTask, StreamId, TaskId};

/// Enough to keep a GPU busy. More would only allocate outputs long before they are written.
const MOST_IN_FLIGHT: usize = 128;
/// What a GPU has been given cannot be cancelled. So a task in a scope is held back while the GPU has two tasks, and work
/// that would take one CPU core this many nanoseconds.
const MOST_COST_AHEAD: u64 = 250_000_000;

#[derive(Default)]
struct StreamTasks {
    issuing: Option<InFlight>,
    /// By sequence, those that wait for all older tasks.
    postponed: BTreeMap<u64, InFlight>,
    issued: VecDeque<InFlight>,
    /// In a trace, a GPU task begins no sooner than the one before it ended.
    traced_until: Option<Instant>,
}

struct InFlight {
    task: TaskId,
    work: Box<dyn GpuTask>,
    cost: u64,
    /// Until the first attempt to issue it.
    ticket: Option<Arc<Ticket>>,
    outcome: Result<()>,
    label: Option<(Arc<Label>, Instant)>,
}

/// Starts a GPU's threads now, while a failure can still be reported. It must come before any work for that GPU.
pub fn open_streams(device: Device) -> Result<()> {
    let streams = &mut graph().streams;
    [StreamKind::Compute, StreamKind::Upload, StreamKind::Download].into_iter().try_for_each(|kind| {
        let thread = || {
            // Kept outside the thread, so that a forked child's own thread can take them over.
            let tasks = Mutex::default();
            let name = format!("belay-{device} {kind:?}").to_lowercase();
            LazyThread::new(name, move || serve((device, kind), &tasks))
        };
        let started = streams.open((device, kind), thread);
        started.map_err(|cause| error!(Device, "cannot start a thread for {device}: {cause}"))
    })
}

impl StreamTasks {
    /// Returns whether it got anywhere.
    fn issue_next(&mut self, stream: StreamId) -> bool {
        if self.issuing.is_none() && self.issued.len() < MOST_IN_FLIGHT {
            let mut graph = graph();
            let due = self.postponed.first_entry().filter(|first| !graph.nodes.has_older_than(*first.key()));
            self.issuing = due.map(|first| first.remove()).or_else(|| InFlight::claim(&mut graph, stream));
        }
        let Some(it) = &mut self.issuing else { return false };
        let cancellation = scope::check(&it.ticket);
        if (cancellation.is_err() || it.work.needs_outcomes()) && graph().nodes.get(it.task).blockers > 0 {
            return false;
        }
        if cancellation.is_err() {
            // Before it counts as issued, so that its dependents know of its failure when they are.
            it.outcome = cancellation;
            return self.issuing.take().map(|it| self.complete(stream, it)).is_some();
        }
        let cost_ahead = || self.issued.iter().map(|it| it.cost).fold(0, u64::saturating_add);
        if it.ticket.is_some() && self.issued.len() >= 2 && cost_ahead() >= MOST_COST_AHEAD {
            return false;
        }
        it.ticket = None;
        let progress = self.issuing.as_mut().map(|it| it.step(Progress::Done, |work| work.issue()));
        if let Some(it) = self.issuing.take_if(|_| progress == Some(Progress::Last)) {
            self.postponed.insert(graph().nodes.get(it.task).sequence, it);
            return true;
        }
        let Some(it) = self.issuing.take_if(|_| progress == Some(Progress::Done)) else {
            return progress == Some(Progress::Again);
        };
        graph().note_issued(it.task);
        self.issued.push_back(it);
        true
    }

    /// Returns whether a GPU task was completed.
    fn complete_next(&mut self, stream: StreamId) -> bool {
        let is_over = |it: &mut InFlight| {
            let is_free = graph().nodes.get(it.task).blockers == 0;
            is_free && (it.outcome.is_err() || it.step(true, |work| work.is_done()))
        };
        if !self.issued.front_mut().is_some_and(is_over) {
            return false;
        }
        self.issued.pop_front().map(|it| self.complete(stream, it)).is_some()
    }

    fn complete(&mut self, stream: StreamId, InFlight { task, work, outcome, label, .. }: InFlight) {
        ignoring_panic(|| work.complete(outcome));
        if let Some((label, began)) = label {
            trace::record(label, began.max(self.traced_until.unwrap_or(began)));
            self.traced_until = Some(Instant::now());
        }
        let mut graph = graph();
        graph.streams.at(stream).unfinished -= 1;
        let deferred = graph.complete(task);
        workers::wake_if_needed(graph);
        deferred.run();
    }
}

impl InFlight {
    fn claim(graph: &mut Graph, stream: StreamId) -> Option<Self> {
        let (task, work) = graph.claim_gpu_task(stream)?;
        let node = graph.nodes.get(task);
        let label = node.label.clone().map(|label| (label, Instant::now()));
        Some(Self { task, work, cost: node.cost, ticket: node.ticket.clone(), outcome: Ok(()), label })
    }

    fn step<T>(&mut self, if_failed: T, step: impl FnOnce(&mut dyn GpuTask) -> Result<T>) -> T {
        guarded(|| step(&mut *self.work)).unwrap_or_else(|error| {
            self.outcome = Err(error);
            if_failed
        })
    }
}

/// It polls, since a thread that is blocked in the driver could not be paused for a fork or for exit.
fn serve(stream: StreamId, tasks: &Mutex<StreamTasks>) {
    let mut progressed_at = Instant::now();
    loop {
        let active = Active::enter();
        let mut tasks = tasks.lock();
        let has_progressed = tasks.issue_next(stream) | tasks.complete_next(stream);
        let is_busy = tasks.issuing.is_some() || !tasks.issued.is_empty() || !tasks.postponed.is_empty();
        drop(tasks);
        if has_progressed {
            progressed_at = Instant::now();
            continue;
        }
        let is_lingering = !is_busy && !graph().streams.at(stream).ready.is_empty();
        drop(active);
        match progressed_at.elapsed() {
            _ if is_lingering => thread::park_timeout(BATCH_LINGER),
            idle if idle < SPIN => thread::yield_now(),
            idle if is_busy => back_off(idle),
            _ => {
                thread::park();
                progressed_at = Instant::now();
            }
        }
    }
}
