//! Looking at elements as of one call, without waiting.

use std::sync::Arc;

use belay_core::{Job, Region, Result};
use belay_engine::{self as engine, Access, Task, Watch, Work};

use super::Storage;

/// Stands in the queue as a reader, so that later writes cannot change what it finds.
struct Probe<F>(Option<F>, Watch);

impl<F: FnOnce(&Watch) + Send> Work for Probe<F> {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        self.0.take().into_iter().for_each(|look| look(&self.1));
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {
        self.1.signal.fire();
    }
}

impl Storage {
    /// Calls `look` between the writes to `region` that are queued so far and any later ones, and then fires the watch.
    /// The storage is not lazy. With `has_effect`, those earlier writes cannot be cancelled.
    pub(crate) fn probe(
        self: &Arc<Self>,
        region: Region,
        has_effect: bool,
        look: impl FnOnce(&Watch) + Send + 'static,
    ) -> Result<Watch> {
        let watch = Watch::default();
        if engine::is_clear(&self.resource, || region, false) {
            look(&watch);
            watch.signal.fire();
        } else {
            let accesses = [Access { memory: self.clone(), region, writes: false }].into_iter().collect();
            engine::submit(Task {
                has_effect,
                ..Task::bookkeeping(accesses, Box::new(Probe(Some(look), watch.clone())))
            })?;
        }
        Ok(watch)
    }
}
