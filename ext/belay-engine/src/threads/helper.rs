//! A thread of the program that works while it waits.

use std::time::Duration;

use super::runner::{run_claimed, run_slice, spin};
use super::{collective, workers};
use crate::graph::claim::{SHORT_COST, short_ops_in_a_row};
use crate::graph::{graph, ready};
use crate::pause::{self, Active};
use crate::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::sync::{Instant, hint, statics, thread};

/// After so many short ops in a row, the queue is taken to hold a chain of them.
const CHAIN_FROM: u32 = 32;

statics! {
    /// The count of short ops that a caller last saw, with those that it then ran itself.
    static CAUGHT_UP_AT: AtomicU32 = AtomicU32::new(0);
}

/// Works on the queue in a worker's place until `stop` says so, or there is nothing to do.
pub fn help(stop: impl Fn() -> bool) {
    let _active = Active::enter();
    if !graph().workers.try_add_helper() {
        return;
    }
    while !stop() && !pause::is_requested() {
        let offers = ready::offers();
        if !run_slice(&stop) && !collective::poll_while_waiting(offers, &stop).unwrap_or_else(|| spin(offers, &stop)) {
            break;
        }
    }
    let mut graph = graph();
    graph.workers.remove_helper();
    workers::wake_if_needed(graph);
}

/// For a caller that could run its op on the spot, once `is_clear`. Returns whether it has become so.
///
/// Queuing a short op takes longer than running it, so a loop of them that has once fallen behind would stay behind.
/// While there is such a chain, each call therefore gives it as much time as a short op may take.
#[inline]
pub fn catch_up(is_clear: impl Fn() -> bool) -> bool {
    short_ops_in_a_row() >= CHAIN_FROM && advance_chain() && is_clear()
}

/// Returns whether the chain is moving.
#[cold]
fn advance_chain() -> bool {
    let began = Instant::now();
    let is_over = || began.elapsed() >= Duration::from_nanos(SHORT_COST);
    let count = short_ops_in_a_row();
    let mut is_moving = count != CAUGHT_UP_AT.load(Relaxed);
    if is_moving {
        // A worker has it. Taking turns, or even the lock, would move its data from core to core.
        while !is_over() {
            hint::spin_loop();
        }
        if short_ops_in_a_row() == count {
            // That worker may be waiting for this very core.
            thread::yield_now();
        }
        CAUGHT_UP_AT.store(count, Relaxed);
    } else {
        while let Some(claimed) = (!is_over()).then(|| graph().claim_short()).flatten() {
            run_claimed(claimed, &|| false);
            is_moving = true;
        }
        CAUGHT_UP_AT.store(short_ops_in_a_row(), Relaxed);
        workers::wake_if_needed(graph());
    }
    is_moving
}
