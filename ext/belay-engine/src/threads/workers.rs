//! The worker threads.

use super::{reserved_core, runner};
use crate::graph::worker_pool::{Parker, is_oversubscribed};
use crate::graph::{Graph, graph, ready};
use crate::pause::{self, Active};
use crate::spawn::spawn;
use crate::sync::{MutexGuard, yield_to_callers};

/// Puts one more worker to work if there is some that nobody is about to take. That one wakes the next.
pub fn wake_if_needed(mut locked: MutexGuard<'_, Graph>) {
    if locked.workers.awake() >= locked.workers.limit() || locked.workers.spinning > 0 || locked.next_ready().is_none()
    {
        return;
    }
    locked.workers.count_waking();
    let parker = locked.workers.parked.pop();
    drop(locked);
    if let Some(parker) = parker {
        parker.unpark();
    } else if spawn("belay-worker", work).is_err() {
        // Whoever waits still makes progress, by helping.
        graph().workers.count_leaving();
    }
}

fn work(mut active: Active) {
    yield_to_callers();
    let parker = Parker::for_this_thread();
    let mut may_spin = true;
    loop {
        reserved_core::park_if_core_is_wanted();
        if pause::is_requested() {
            drop(active);
            active = Active::enter();
        }
        let offers = ready::offers();
        if !is_oversubscribed() && runner::run_slice(&is_oversubscribed) {
            may_spin = true;
            continue;
        }
        let mut locked = graph();
        let is_wanted = locked.workers.awake() <= locked.workers.limit();
        if is_wanted && locked.next_ready().is_some() {
            continue;
        }
        let worker_pool = &mut locked.workers;
        // One core is left to the program, which is what will bring the next work.
        if is_wanted && may_spin && worker_pool.spinning + 1 < worker_pool.limit() {
            worker_pool.spinning += 1;
            drop(locked);
            may_spin = runner::spin(offers, &is_oversubscribed);
            graph().workers.spinning -= 1;
            continue;
        }
        worker_pool.count_leaving();
        worker_pool.parked.push(parker.clone());
        drop(locked);
        drop(active);
        parker.park();
        active = Active::enter();
        may_spin = true;
    }
}
