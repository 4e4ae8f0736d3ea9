//! A thread for each of a GPU's queues, so that no worker and no thread of the program ever calls a driver.
//!
//! A line issues errands as they become free to start, and completes them in that same order. No errand is issued
//! before one that it depends on, so the lines cannot wait for each other in a circle.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use belay_core::{Device, Progress, Result, StreamKind, error};

use super::polling::{SPIN, nap};
use super::workers;
use crate::attendant::Attendant;
use crate::graph::claim::BATCH_LINGER;
use crate::graph::{Graph, graph};
use crate::panics::{guarded, ignoring_panic};
use crate::pause::Active;
use crate::sync::{Instant, Mutex, thread};
use crate::trace::{self, Label};
use crate::work::{GpuTask, StreamId, TaskId};

/// Enough to keep a GPU busy. More would only allocate outputs long before they are written.
const MOST_IN_FLIGHT: usize = 128;

#[derive(Default)]
struct Flights {
    issuing: Option<Flight>,
    /// By sequence, those that wait for all older tasks.
    set_aside: BTreeMap<u64, Flight>,
    issued: VecDeque<Flight>,
    /// In a trace, an errand begins no sooner than the one before it ended.
    traced_until: Option<Instant>,
}

struct Flight {
    task: TaskId,
    errand: Box<dyn GpuTask>,
    outcome: Result<()>,
    label: Option<(Arc<Label>, Instant)>,
}

/// Starts a GPU's threads now, while a failure can still be reported. It must come before any work for that GPU.
pub fn open_streams(device: Device) -> Result<()> {
    let lines = &mut graph().lines;
    [StreamKind::Compute, StreamKind::Upload, StreamKind::Download].into_iter().try_for_each(|channel| {
        let attendant = || {
            // Kept outside the thread, so that a forked child's own thread can take them over.
            let flights = Mutex::default();
            let name = format!("belay-{device} {channel:?}").to_lowercase();
            Attendant::new(name, move || serve((device, channel), &flights))
        };
        let started = lines.open((device, channel), attendant);
        started.map_err(|cause| error!(Device, "cannot start a thread for {device}: {cause}"))
    })
}

impl Flights {
    /// Returns whether it got anywhere.
    fn issue_next(&mut self, line: StreamId) -> bool {
        if self.issuing.is_none() && self.issued.len() < MOST_IN_FLIGHT {
            let mut graph = graph();
            let due = self.set_aside.first_entry().filter(|first| !graph.nodes.has_older_than(*first.key()));
            self.issuing = due.map(|first| first.remove()).or_else(|| Flight::claim(&mut graph, line));
        }
        let is_early = |flight: &Flight| flight.errand.needs_outcomes() && graph().nodes.get(flight.task).blockers > 0;
        if self.issuing.as_ref().is_some_and(is_early) {
            return false;
        }
        let progress = self.issuing.as_mut().map(|flight| flight.step(Progress::Done, |errand| errand.issue()));
        if let Some(flight) = self.issuing.take_if(|_| progress == Some(Progress::Last)) {
            self.set_aside.insert(graph().nodes.get(flight.task).sequence, flight);
            return true;
        }
        let Some(flight) = self.issuing.take_if(|_| progress == Some(Progress::Done)) else {
            return progress == Some(Progress::Again);
        };
        graph().note_issued(flight.task);
        self.issued.push_back(flight);
        true
    }

    /// Returns whether an errand was completed.
    fn complete_next(&mut self, line: StreamId) -> bool {
        let is_over = |flight: &mut Flight| {
            let is_free = graph().nodes.get(flight.task).blockers == 0;
            is_free && (flight.outcome.is_err() || flight.step(true, |errand| errand.is_done()))
        };
        if !self.issued.front_mut().is_some_and(is_over) {
            return false;
        }
        let Flight { task, errand, outcome, label } = self.issued.pop_front().expect("it has just been looked at");
        ignoring_panic(|| errand.complete(outcome));
        if let Some((label, began)) = label {
            trace::record(label, began.max(self.traced_until.unwrap_or(began)));
            self.traced_until = Some(Instant::now());
        }
        let mut graph = graph();
        graph.lines.at(line).unfinished -= 1;
        let aftermath = graph.complete(task);
        workers::wake_if_needed(graph);
        aftermath.run();
        true
    }
}

impl Flight {
    fn claim(graph: &mut Graph, line: StreamId) -> Option<Self> {
        let (task, errand) = graph.claim_errand(line)?;
        let label = graph.nodes.get(task).label.clone().map(|label| (label, Instant::now()));
        Some(Self { task, errand, outcome: Ok(()), label })
    }

    fn step<T>(&mut self, if_failed: T, step: impl FnOnce(&mut dyn GpuTask) -> Result<T>) -> T {
        guarded(|| step(&mut *self.errand)).unwrap_or_else(|error| {
            self.outcome = Err(error);
            if_failed
        })
    }
}

/// It polls, since a thread that is blocked in the driver could not be paused for a fork or for exit.
fn serve(line: StreamId, flights: &Mutex<Flights>) {
    let mut progressed_at = Instant::now();
    loop {
        let active = Active::enter();
        let mut flights = flights.lock();
        let has_progressed = flights.issue_next(line) | flights.complete_next(line);
        let is_flying = flights.issuing.is_some() || !flights.issued.is_empty() || !flights.set_aside.is_empty();
        drop(flights);
        if has_progressed {
            progressed_at = Instant::now();
            continue;
        }
        let is_lingering = !is_flying && !graph().lines.at(line).ready.is_empty();
        drop(active);
        match progressed_at.elapsed() {
            _ if is_lingering => thread::park_timeout(BATCH_LINGER),
            idle if idle < SPIN => thread::yield_now(),
            idle if is_flying => nap(idle),
            _ => {
                thread::park();
                progressed_at = Instant::now();
            }
        }
    }
}
