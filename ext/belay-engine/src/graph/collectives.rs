//! The collectives that are under way.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::spawn::LazyThread;
use crate::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use crate::sync::{Instant, statics};
use crate::trace::Label;
use crate::work::{Collective, TaskId};

statics! {
    /// How many any thread may poll.
    static PUBLIC: AtomicUsize = AtomicUsize::new(0);
}

/// Whether there is one that any thread may poll. A hint that needs no lock.
pub fn is_any_public() -> bool {
    PUBLIC.load(Relaxed) > 0
}

pub fn count_end(was_public: bool) {
    PUBLIC.fetch_sub(was_public as usize, Relaxed);
}

pub struct Open {
    pub task: TaskId,
    pub collective: Box<dyn Collective>,
    pub label: Option<(Arc<Label>, Instant)>,
}

#[derive(Default)]
pub struct Collectives {
    /// Whoever polls one takes it from here, and brings it back before a pause.
    pub free: VecDeque<Open>,
    pub thread: Option<LazyThread>,
    /// Whether a helper has completed one since the thread last found none.
    pub was_helped: bool,
    pub is_backing_off: bool,
}

impl Collectives {
    pub fn add(&mut self, open: Open) {
        PUBLIC.fetch_add(open.collective.suits_any_thread() as usize, Relaxed);
        self.free.push_back(open);
        if !self.is_backing_off {
            self.wake_if_needed();
        }
    }

    pub fn take(&mut self, is_wanted: impl Fn(&dyn Collective) -> bool) -> Option<Open> {
        self.free.remove(self.free.iter().position(|open| is_wanted(&*open.collective))?)
    }

    pub fn wake_if_needed(&mut self) {
        if !self.free.is_empty() {
            self.thread.as_mut().expect("collectives are opened before one is submitted").wake();
        }
    }

    pub fn forget_thread(&mut self) {
        self.thread.iter_mut().for_each(LazyThread::forget_thread);
        self.is_backing_off = false;
    }
}
