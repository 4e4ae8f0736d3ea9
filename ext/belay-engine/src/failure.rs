//! Errors of ops, and the list of those that the program has not seen.

use std::collections::VecDeque;
use std::sync::Arc;

use belay_core::{Error, error};

use crate::sync::atomic::{AtomicBool, Ordering::Relaxed};
use crate::sync::{Mutex, statics};

/// A program that never looks must not leak, so only the earliest unseen failures are kept for reporting.
const UNSEEN_KEPT: usize = 1024;

statics! {
    static UNSEEN: Mutex<VecDeque<Arc<Failure>>> = Mutex::new(VecDeque::new());
    static EXHAUSTION: Mutex<Option<Arc<Failure>>> = Mutex::new(None);
}

/// An op's error, shared by its output and by everything computed from that.
#[derive(Debug)]
pub struct Failure {
    error: Error,
    seen: AtomicBool,
}

impl Failure {
    pub fn report(error: Error, origin: &str) -> Arc<Self> {
        let failure = Arc::new(Self { error: error.with_suffix(format_args!("({origin})")), seen: false.into() });
        failure.list_as_unseen();
        failure
    }

    /// One failure for all the ops that run out of memory when there is too little left to describe each. It serves until
    /// it is seen, so that looking at an old result cannot hide a new failure.
    pub fn report_exhaustion() -> Arc<Self> {
        let describe = || {
            let error =
                error!(Exhausted, "the system refused to allocate memory, and too little is left to say for what");
            Arc::new(Self { error, seen: false.into() })
        };
        let failure = {
            let mut shared = EXHAUSTION.lock();
            shared.take_if(|failure| failure.is_seen());
            shared.get_or_insert_with(describe).clone()
        };
        failure.list_as_unseen();
        failure
    }

    fn list_as_unseen(self: &Arc<Self>) {
        let mut unseen = UNSEEN.lock();
        if unseen.back().is_some_and(|last| last.is_seen()) {
            unseen.pop_back();
        }
        if unseen.len() == UNSEEN_KEPT {
            unseen.retain(|failure| !failure.is_seen());
        }
        if unseen.len() < UNSEEN_KEPT && !unseen.back().is_some_and(|last| Arc::ptr_eq(last, self)) {
            unseen.push_back(self.clone());
        }
    }

    /// The error, for showing to the user. From now on it is not reported as unseen.
    pub fn see(&self) -> Error {
        self.seen.store(true, Relaxed);
        self.error.clone()
    }

    fn is_seen(&self) -> bool {
        self.seen.load(Relaxed)
    }
}

pub fn take_unseen_failure() -> Option<Error> {
    let mut unseen = UNSEEN.lock();
    std::iter::from_fn(|| unseen.pop_front()).find(|failure| !failure.is_seen()).map(|failure| failure.see())
}

/// For a forked child, whose parent will report them.
pub fn forget_unseen_failures() {
    UNSEEN.lock().clear();
}
