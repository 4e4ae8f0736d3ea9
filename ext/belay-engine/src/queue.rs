//! The queue as a whole: its settings, and what there is to ask of it or wait for.

use std::sync::Arc;

use belay_core::Region;

use crate::fork;
use crate::graph::backlog::Limits;
use crate::graph::{change_backlog, graph};
use crate::resource::Resource;
use crate::signal::Signal;
use crate::sync::atomic::{AtomicU64, Ordering::Relaxed};
use crate::sync::statics;
use crate::threads::workers;

statics! {
    static COMPLETED_INLINE: AtomicU64 = AtomicU64::new(0);
}

pub fn configure(threads: usize, limits: Limits) {
    fork::install_handlers();
    change_backlog(|backlog| backlog.set_limits(limits));
    let mut graph = graph();
    graph.workers.set_limit(threads);
    workers::wake_if_needed(graph);
}

/// How many chunks may run at once.
pub fn threads() -> usize {
    graph().workers.limit()
}

/// Whether no queued task conflicts with this access, so that the caller may make it on the spot. That stays true
/// until the next submission.
#[inline]
pub fn is_clear(resource: &Resource, region: impl FnOnce() -> Region, writes: bool) -> bool {
    resource.is_idle() || {
        let region = region();
        graph().tracker_of(resource).is_none_or(|tracker| !tracker.conflicts(&region, writes))
    }
}

/// Counts an op that its caller ran on the spot. Callers take turns, so this needs no atomic addition.
#[inline]
pub fn count_inline() {
    COMPLETED_INLINE.store(COMPLETED_INLINE.load(Relaxed) + 1, Relaxed);
}

pub fn completed_ops() -> u64 {
    graph().completed + COMPLETED_INLINE.load(Relaxed)
}

pub fn pending_ops() -> usize {
    graph().backlog.ops
}

/// Fires once every task submitted so far has completed.
pub fn when_drained() -> Arc<Signal> {
    graph().close_epoch()
}

/// Fires once a submission that was refused is worth trying again.
pub fn when_not_full() -> Arc<Signal> {
    graph().backlog.when_not_full()
}

/// Fires once [`is_backlogged`] is false.
pub fn when_relieved() -> Arc<Signal> {
    graph().backlog.when_relieved()
}

pub fn is_backlogged() -> bool {
    graph().backlog.is_backlogged()
}
