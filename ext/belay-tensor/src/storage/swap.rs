//! Two storages trading their memory, in place of a copy.

use std::sync::Arc;

use belay_core::{Job, Result};
use belay_engine::{Lease, Memory, Task, Work};

use super::Storage;
use crate::Array;
use crate::launch::{mirror_failures, report_failure};

impl Storage {
    pub fn can_swap(&self) -> bool {
        !self.is_inline() && self.device.is_cpu() && self.custody.is_sole()
    }

    /// A task that gives this one's memory and failures to `old`, a new storage of its size, and leaves it garbage.
    pub fn swap_task(self: &Arc<Self>, old: &Arc<Self>, lease: Arc<dyn Lease>) -> Task {
        assert!(self.can_swap() && old.can_swap() && self.bytes == old.bytes);
        let [current, old] = [self, old].map(|storage| Array::whole(storage.clone()));
        let accesses = [&current, &old].iter().filter_map(|array| array.access(true)).collect();
        Task::bookkeeping(accesses, Box::new(Swap { current, old, lease }))
    }
}

struct Swap {
    current: Array,
    old: Array,
    lease: Arc<dyn Lease>,
}

impl Work for Swap {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        self.current.storage.allocate()?;
        self.old.storage.allocate()?;
        // SAFETY: this task has reserved the whole of both storages, which are of one size.
        unsafe { self.current.storage.swap_memory(&self.old.storage) };
        Ok(None)
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        match outcome {
            Ok(()) => {
                mirror_failures(&self.current, &self.old);
                let pending = self.current.pending_error();
                pending.inspect(|error| self.old.storage.resource().add_pending_error(&self.old.layout, error));
            }
            Err(error) => {
                self.old.storage.resource().fail(&self.old.layout, &report_failure(error, || self.lease.origin()))
            }
        }
    }
}
