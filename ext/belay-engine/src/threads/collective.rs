//! Tasks that wait for other processes. They are polled, so that none ever keeps a worker.
//!
//! One thread polls them all. A thread of the program that is waiting anyway polls them too, which saves a hand-off
//! in each direction.

use std::time::Duration;

use belay_core::{Progress, Result, error};

use super::polling::{SPIN, back_off};
use super::workers;
use crate::graph::collectives::{self, Open};
use crate::graph::{graph, ready};
use crate::panics::{guarded, ignoring_panic};
use crate::pause::{self, Active};
use crate::spawn::LazyThread;
use crate::sync::{Instant, hint, thread, yield_to_callers};
use crate::trace;

/// While the program's threads are polling the collectives, the thread only checks this often, and is not woken for
/// each. It would take their core just to find nothing to do.
const CHECK_INTERVAL: Duration = Duration::from_micros(500);

/// How long a helper polls with no progress. If it slept sooner, waking it would make it late for the next collective,
/// where its peers would fall asleep in turn.
const HELPER_TIMEOUT: Duration = Duration::from_millis(2);

/// Starts the thread now, while a failure can still be reported. It must come before any collective.
pub fn open_collectives() -> Result<()> {
    let collectives = &mut graph().collectives;
    let started = collectives.thread.get_or_insert_with(|| LazyThread::new("belay-group", serve)).start();
    started.map(drop).map_err(|cause| error!(Group, "cannot start a thread for the group: {cause}"))
}

impl Open {
    /// Gives itself back, and whether it got anywhere, unless that completed it.
    fn poll(mut self) -> Option<(Self, bool)> {
        let progress = guarded(|| self.collective.poll());
        if let Ok(progress @ (Progress::Again | Progress::Later)) = progress {
            return Some((self, progress == Progress::Again));
        }
        let was_public = self.collective.suits_any_thread();
        ignoring_panic(|| self.collective.complete(progress.map(drop)));
        self.label.into_iter().for_each(|(label, began)| trace::record(label, began));
        let deferred = graph().retire(self.task);
        collectives::count_end(was_public);
        deferred.run();
        None
    }
}

/// For a helper that has found no other work since `offers`. Returns false if it waited for the peers in vain, and
/// `None` if there is nothing to wait for.
pub fn poll_while_waiting(offers: u32, stop: &impl Fn() -> bool) -> Option<bool> {
    if !collectives::is_any_public() {
        return None;
    }
    let (mut taken, mut progressed_at) = (None, Instant::now());
    loop {
        let mut has_progressed = false;
        if let Some(open) =
            taken.take().or_else(|| graph().collectives.take(|collective| collective.suits_any_thread()))
        {
            let Some(unfinished) = open.poll() else {
                graph().collectives.was_helped = true;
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
        let has_timed_out = progressed_at.elapsed() >= HELPER_TIMEOUT;
        if has_timed_out
            || stop()
            || pause::is_requested()
            || ready::offers() != offers
            || !collectives::is_any_public()
        {
            let collectives = &mut graph().collectives;
            collectives.free.extend(taken);
            collectives.wake_if_needed();
            return Some(!has_timed_out);
        }
    }
}

fn serve() {
    yield_to_callers();
    let mut progressed_at = Instant::now();
    loop {
        let active = Active::enter();
        let mut locked = graph();
        let taken = locked.collectives.take(|_| true);
        let backs_off = taken.is_none() && std::mem::take(&mut locked.collectives.was_helped);
        locked.collectives.is_backing_off = backs_off;
        drop(locked);
        let Some(open) = taken else {
            drop(active);
            if backs_off {
                thread::park_timeout(CHECK_INTERVAL)
            } else {
                thread::park()
            }
            progressed_at = Instant::now();
            continue;
        };
        let has_progressed = match open.poll() {
            Some((open, has_progressed)) => {
                graph().collectives.free.push_back(open);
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
            idle => back_off(idle),
        }
    }
}
