//! Tasks that wait for other processes. They are polled, so that none ever keeps a worker.
//!
//! One thread sees to them all. A thread of the program that is waiting anyway polls them too, which saves a hand-off
//! in each direction.

use std::time::Duration;

use belay_core::{Progress, Result, error};

use super::polling::{SPIN, nap};
use super::workers;
use crate::attendant::Attendant;
use crate::graph::meetings::{self, Open};
use crate::graph::{graph, ready};
use crate::panics::{guarded, ignoring_panic};
use crate::pause::{self, Active};
use crate::sync::{Instant, hint, thread, yield_to_callers};
use crate::trace;

/// While the program's threads are seeing to the meetings, the thread only looks in this often, and is not woken for
/// each. It would take their core just to find nothing to do.
const DOZE: Duration = Duration::from_micros(500);

/// How long a helper polls with no progress. If it slept sooner, waking it would make it late for the next meeting,
/// where its peers would fall asleep in turn.
const PATIENCE: Duration = Duration::from_millis(2);

/// Starts the thread now, while a failure can still be reported. It must come before any meeting.
pub fn open_collectives() -> Result<()> {
    let meetings = &mut graph().meetings;
    let started = meetings.attendant.get_or_insert_with(|| Attendant::new("belay-group", serve)).start();
    started.map(drop).map_err(|cause| error!(Group, "cannot start a thread for the group: {cause}"))
}

impl Open {
    /// Gives itself back, and whether it got anywhere, unless that completed it.
    fn poll(mut self) -> Option<(Self, bool)> {
        let progress = guarded(|| self.meeting.poll());
        if let Ok(progress @ (Progress::Again | Progress::Later)) = progress {
            return Some((self, progress == Progress::Again));
        }
        let was_public = self.meeting.suits_any_thread();
        ignoring_panic(|| self.meeting.complete(progress.map(drop)));
        self.label.into_iter().for_each(|(label, began)| trace::record(label, began));
        let aftermath = graph().retire(self.task);
        meetings::count_end(was_public);
        aftermath.run();
        None
    }
}

/// For a helper that has found no other work since `offers`. Returns false if it waited for the peers in vain, and
/// `None` if there is nothing to wait for.
pub fn attend(offers: u32, stop: &impl Fn() -> bool) -> Option<bool> {
    if !meetings::is_any_public() {
        return None;
    }
    let (mut taken, mut progressed_at) = (None, Instant::now());
    loop {
        let mut has_progressed = false;
        if let Some(open) = taken.take().or_else(|| graph().meetings.take(|meeting| meeting.suits_any_thread())) {
            let Some(unfinished) = open.poll() else {
                graph().meetings.was_relieved = true;
                return Some(true);
            };
            (taken, has_progressed) = (Some(unfinished.0), unfinished.1);
        }
        if has_progressed {
            progressed_at = Instant::now();
        } else if taken.is_some() && progressed_at.elapsed() < SPIN {
            // On a busy machine, yielding could cost a whole time slice, and a running peer answers far sooner.
            hint::spin_loop();
        } else {
            thread::yield_now();
        }
        let is_in_vain = progressed_at.elapsed() >= PATIENCE;
        if is_in_vain || stop() || pause::is_requested() || ready::offers() != offers || !meetings::is_any_public() {
            let meetings = &mut graph().meetings;
            meetings.free.extend(taken);
            meetings.wake_if_needed();
            return Some(!is_in_vain);
        }
    }
}

fn serve() {
    yield_to_callers();
    let mut progressed_at = Instant::now();
    loop {
        let active = Active::enter();
        let mut locked = graph();
        let taken = locked.meetings.take(|_| true);
        let dozes = taken.is_none() && std::mem::take(&mut locked.meetings.was_relieved);
        locked.meetings.is_dozing = dozes;
        drop(locked);
        let Some(open) = taken else {
            drop(active);
            if dozes {
                thread::park_timeout(DOZE)
            } else {
                thread::park()
            }
            progressed_at = Instant::now();
            continue;
        };
        let has_progressed = match open.poll() {
            Some((open, has_progressed)) => {
                graph().meetings.free.push_back(open);
                has_progressed
            }
            None => {
                workers::wake_if_needed(graph());
                true
            }
        };
        drop(active);
        match progressed_at.elapsed() {
            _ if has_progressed => progressed_at = Instant::now(),
            idle if idle < SPIN => thread::yield_now(),
            idle => nap(idle),
        }
    }
}
