//! Starting threads.

use std::io;
use std::sync::Arc;

use belay_core::THREAD_STACK_BYTES;

use crate::pause::Active;
use crate::sync::thread::{self, Thread};
use crate::sync::without_signals;

/// Starts a thread that takes none of the program's signals.
pub fn spawn(name: &str, run: impl FnOnce(Active) + Send + 'static) -> io::Result<Thread> {
    let builder = thread::Builder::new().name(name.into()).stack_size(THREAD_STACK_BYTES);
    let starting = Active::inherit();
    without_signals(|| builder.spawn(move || run(starting))).map(|handle| handle.thread().clone())
}

/// A background thread that starts when first needed, and again in a forked child.
pub struct LazyThread {
    name: String,
    body: Arc<dyn Fn() + Send + Sync>,
    thread: Option<Thread>,
}

impl LazyThread {
    /// `body` must hold an [`Active`] whenever it touches the engine's state.
    pub fn new(name: impl Into<String>, body: impl Fn() + Send + Sync + 'static) -> Self {
        Self { name: name.into(), body: Arc::new(body), thread: None }
    }

    pub fn start(&mut self) -> io::Result<&Thread> {
        match &mut self.thread {
            Some(thread) => Ok(thread),
            none => {
                let body = self.body.clone();
                let run = move |starting| {
                    drop(starting);
                    body();
                };
                Ok(none.insert(spawn(&self.name, run)?))
            }
        }
    }

    pub fn wake(&mut self) {
        self.start().into_iter().for_each(Thread::unpark);
    }

    /// For a forked child.
    pub fn forget_thread(&mut self) {
        self.thread = None;
    }
}
