//! A thread of the program that works while it waits.

use super::runner::{run_slice, spin};
use super::{collective, workers};
use crate::graph::{graph, ready};
use crate::pause::{self, Active};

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
