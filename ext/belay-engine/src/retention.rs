//! Counting the memory of saves and callbacks towards the backlog.

use std::sync::Arc;

use crate::graph::graph;
use crate::graph::retained::Retainer;
use crate::signal::Signal;

/// Counts until it is dropped.
pub struct Retention(Retainer, usize);

/// `piece` identifies the memory, which counts once however many items keep it.
pub fn retain(retainer: Retainer, piece: usize, bytes: usize) -> Retention {
    graph().backlog.retain(retainer, piece, bytes);
    Retention(retainer, piece)
}

/// `None` if there is room to retain this much. Otherwise a signal that fires when it is worth asking again.
pub fn when_retainable(retainer: Retainer, bytes: usize) -> Option<Arc<Signal>> {
    graph().backlog.when_retainable(retainer, bytes)
}

impl Drop for Retention {
    fn drop(&mut self) {
        let mut graph = graph();
        let release = graph.backlog.release(self.0, self.1);
        let mut aftermath = graph.note_shrinkage();
        aftermath.signals.extend(release);
        drop(graph);
        aftermath.run();
    }
}
