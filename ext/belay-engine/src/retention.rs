//! Counting the memory of saves and callbacks towards the backlog.

use std::sync::Arc;

use crate::graph::retained::RetainedBy;
use crate::graph::{change_backlog, graph};
use crate::signal::Signal;

/// Counts until it is dropped.
pub struct Retention(RetainedBy, usize);

/// `piece` identifies the memory, which counts once however many items keep it.
pub fn retain(holder: RetainedBy, piece: usize, bytes: usize) -> Retention {
    graph().backlog.retain(holder, piece, bytes);
    Retention(holder, piece)
}

/// `None` if this much may be retained. Otherwise a signal that fires when it is worth asking again.
pub fn when_retainable(holder: RetainedBy, bytes: usize) -> Option<Arc<Signal>> {
    graph().backlog.when_retainable(holder, bytes)
}

impl Drop for Retention {
    fn drop(&mut self) {
        change_backlog(|backlog| backlog.release(self.0, self.1)).inspect(|signal| signal.fire());
    }
}
