//! Making one op slow, which sampled schedules seldom do for long.

use std::sync::Arc;

use belay_checker::{ForkHandlers, Mutex, choose, thread};
use belay_core::{Job, Result};
use belay_engine::{self as engine, Task, Work};

use crate::program::{Program, WHOLE};

/// Keeps a worker, and so the tasks behind it, until its lock is released.
struct Gate(Arc<Mutex<()>>);

impl Work for Gate {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        drop(self.0.lock());
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}

impl Program {
    /// Keeps back the calls of `queue` that need this array, until at most `kept` ops are left.
    pub fn behind_gate(&self, array: usize, kept: usize, queue: impl FnOnce()) {
        let lock = Arc::new(Mutex::new(()));
        let _closed = lock.lock();
        let accesses = [self.arrays[array].access(&WHOLE, true)].into_iter().collect();
        ForkHandlers::fork_as_parent(|| {
            engine::submit(Task::bookkeeping(accesses, Box::new(Gate(lock.clone())))).unwrap();
            queue();
        });
        while engine::pending_ops() > kept {
            thread::yield_now();
        }
        (0..choose(256)).for_each(|_| thread::yield_now());
    }
}
