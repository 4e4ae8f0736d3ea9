//! The threads that run tasks on the host: at most `limit`, helpers included.

use std::sync::Arc;

use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::statics;
use crate::sync::thread::{self, Thread};

statics! {
    static HAS_CAPACITY: AtomicBool = AtomicBool::new(true);
    static OVERSUBSCRIBED: AtomicBool = AtomicBool::new(false);
}

/// Whether another thread may be put to work. A hint that needs no lock.
pub fn has_capacity() -> bool {
    HAS_CAPACITY.load(Relaxed)
}

/// Whether a worker should make way. A hint that needs no lock.
pub fn is_oversubscribed() -> bool {
    OVERSUBSCRIBED.load(Relaxed)
}

/// Sleeps on the standard library's futex, never in `parking_lot`, whose tables do not survive a fork with sleepers.
pub struct Parker {
    thread: Thread,
    is_woken: AtomicBool,
}

impl Parker {
    pub fn for_this_thread() -> Arc<Self> {
        Arc::new(Self { thread: thread::current(), is_woken: false.into() })
    }

    pub fn park(&self) {
        while !self.is_woken.swap(false, Acquire) {
            thread::park();
        }
    }

    pub fn unpark(&self) {
        self.is_woken.store(true, Release);
        self.thread.unpark();
    }
}

pub struct WorkerPool {
    limit: usize,
    /// Workers that are not asleep, and helpers.
    awake: usize,
    helpers: usize,
    pub spinning: usize,
    pub parked: Vec<Arc<Parker>>,
}

impl Default for WorkerPool {
    fn default() -> Self {
        Self::new(1)
    }
}

impl WorkerPool {
    pub fn new(limit: usize) -> Self {
        let mut worker_pool = Self { limit, awake: 0, helpers: 0, spinning: 0, parked: Vec::new() };
        worker_pool.set_awake(0);
        worker_pool
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.set_awake(self.awake);
    }

    pub fn awake(&self) -> usize {
        self.awake
    }

    pub fn count_waking(&mut self) {
        self.set_awake(self.awake + 1);
    }

    pub fn count_leaving(&mut self) {
        self.set_awake(self.awake - 1);
    }

    fn set_awake(&mut self, awake: usize) {
        self.awake = awake;
        HAS_CAPACITY.store(awake < self.limit, Relaxed);
        OVERSUBSCRIBED.store(awake > self.limit, Relaxed);
    }

    pub fn try_add_helper(&mut self) -> bool {
        let admitted = self.helpers < self.limit;
        if admitted {
            self.helpers += 1;
            self.count_waking();
        }
        admitted
    }

    pub fn remove_helper(&mut self) {
        self.helpers -= 1;
        self.count_leaving();
    }
}
