//! The frees and wakeups that a completion defers until the lock is released.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::resource::Memory;
use crate::scope::Ticket;
use crate::signal::Signal;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{statics, thread};

statics! {
    /// How many completions still hold memory.
    static RELEASING: AtomicUsize = AtomicUsize::new(0);
}

struct Releasing(());

impl Releasing {
    fn begin() -> Self {
        RELEASING.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Releasing {
    fn drop(&mut self) {
        RELEASING.fetch_sub(1, Release);
    }
}

#[derive(Default)]
#[must_use]
pub struct Deferred {
    released: SmallVec<[Arc<dyn Memory>; 4]>,
    releasing: Option<Releasing>,
    pub signals: SmallVec<[Arc<Signal>; 2]>,
    /// Dropping it may end its scope.
    pub ticket: Option<Arc<Ticket>>,
}

impl Deferred {
    pub fn release(&mut self, memory: Arc<dyn Memory>) {
        self.releasing.get_or_insert_with(Releasing::begin);
        self.released.push(memory);
    }

    pub fn run(self) {
        drop(self.released);
        drop(self.releasing);
        drop(self.ticket);
        self.signals.iter().for_each(|signal| signal.fire());
    }
}

/// Returns once the tasks that are known to have completed have let go of their memory, which takes them a moment more.
pub fn await_releases() {
    while RELEASING.load(Acquire) > 0 {
        thread::yield_now();
    }
}
