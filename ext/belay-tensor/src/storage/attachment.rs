use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

/// State that a higher module keeps on a storage, in a type of its own, and a flag that calls test without a lock.
#[derive(Default)]
pub struct Attachment {
    flag: AtomicBool,
    was_used: AtomicBool,
    state: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Attachment {
    #[inline]
    pub fn is_flagged(&self) -> bool {
        self.flag.load(Acquire)
    }

    pub fn set_flag(&self, flag: bool) {
        self.flag.store(flag, Release);
    }

    /// Runs `body` on the state, if there is one.
    #[inline]
    pub fn get<T: Any, R>(&self, body: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.was_used.load(Relaxed) { self.state.lock().as_mut()?.downcast_mut().map(body) } else { None }
    }

    pub fn get_or_insert<T: Any + Send, R>(&self, new: impl FnOnce() -> T, body: impl FnOnce(&mut T) -> R) -> R {
        self.was_used.store(true, Relaxed);
        let mut state = self.state.lock();
        body(state.get_or_insert_with(|| Box::new(new())).downcast_mut().expect("an attachment has one type"))
    }

    pub fn take<T: Any>(&self) -> Option<Box<T>> {
        self.state.lock().take()?.downcast().ok()
    }
}
