//! Stopping every thread of the engine between two chunks, where it holds no lock: for a fork, and for exit.
//!
//! Threads that submit are not covered. They must take turns with the one that forks, as Ruby's threads do.

use std::time::Duration;

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::sync::statics;
use crate::sync::thread::sleep;

const POLL: Duration = Duration::from_micros(100);

statics! {
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    static ACTIVE: AtomicUsize = AtomicUsize::new(0);
}

/// Held by a thread for as long as it may touch the engine's state. A pause waits until none is held.
pub struct Active(());

impl Active {
    /// Waits out a pause.
    pub fn enter() -> Self {
        loop {
            if let Some(active) = Self::try_enter() {
                return active;
            }
            sleep(POLL);
        }
    }

    /// `None` during a pause.
    pub fn try_enter() -> Option<Self> {
        let active = Self::inherit();
        (REQUESTS.load(SeqCst) == 0).then_some(active)
    }

    /// For a caller that a pause is already waiting for, or takes turns with.
    pub(crate) fn inherit() -> Self {
        ACTIVE.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Active {
    fn drop(&mut self) {
        ACTIVE.fetch_sub(1, SeqCst);
    }
}

#[inline]
pub(crate) fn is_requested() -> bool {
    REQUESTS.load(Relaxed) > 0
}

/// Returns once no chunk is running, long ones apart. None starts afterwards, unless this was for a fork.
pub extern "C" fn stop() {
    REQUESTS.fetch_add(1, SeqCst);
    while ACTIVE.load(SeqCst) > 0 {
        sleep(POLL);
    }
}

/// Takes back one [`stop`].
pub(crate) extern "C" fn go_on() {
    REQUESTS.fetch_sub(1, SeqCst);
}

/// For a forked child, which has none of the threads that were counted.
pub(crate) fn forget_threads() {
    ACTIVE.store(0, SeqCst);
    REQUESTS.store(0, SeqCst);
}
