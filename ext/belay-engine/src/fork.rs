//! Carrying the queue across a fork.

use crate::graph::graph;
use crate::graph::worker_pool::WorkerPool;
use crate::sync::{ForkHandlers, Once, statics};
use crate::threads::{long, workers};
use crate::{pause, timer};

statics! {
    static INSTALLATION: Once = Once::new();
}

pub fn install_handlers() {
    let handlers =
        ForkHandlers { before: Some(pause::stop), in_parent: Some(pause::go_on), in_child: Some(forget_threads) };
    INSTALLATION.call_once(|| handlers.install());
}

/// The child has the whole graph in a consistent state, and none of the threads.
extern "C" fn forget_threads() {
    let mut graph = graph();
    graph.workers = WorkerPool::new(graph.workers.limit());
    graph.streams.forget_threads();
    graph.collectives.forget_thread();
    long::forget_threads();
    timer::forget_thread();
    pause::forget_threads();
}

/// Starts workers on whatever a forked child inherited.
pub fn resume() {
    long::resume();
    timer::resume();
    let mut graph = graph();
    graph.streams.wake_busy();
    graph.collectives.wake_if_needed();
    workers::wake_if_needed(graph);
}
