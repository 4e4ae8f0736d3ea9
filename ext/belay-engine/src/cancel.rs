//! Cancelling a scope's work.

use std::sync::Arc;
use std::time::Duration;

use belay_core::Error;

use crate::graph::{change_backlog, graph};
use crate::scope::Scope;
use crate::threads::{long, workers};
use crate::timer;

impl Scope {
    /// Its tasks fail with `error`: those that are running at their next chunk, and the rest at once. Tasks that an
    /// effect needs go on, and so do those that a GPU has been given. Returns whether it cancelled any.
    pub fn cancel(&self, error: &Error) -> bool {
        let mut graph = graph();
        let has_cancelled = graph.cancel(self, error);
        graph.streams.wake_busy();
        workers::wake_if_needed(graph);
        // Outputs that will never be allocated have left the backlog.
        change_backlog(|_| ());
        long::resume();
        has_cancelled
    }

    /// It can be called once.
    pub fn cancel_after(self: &Arc<Self>, delay: Duration, error: Error) {
        let scope = Arc::downgrade(self);
        self.timeout.get_or_init(|| timer::after(delay, move || _ = scope.upgrade().map(|it| it.cancel(&error))));
    }
}
