//! Threads that wait for the disk. A fork does not wait for them, so they touch the engine, its signals and its memory
//! cache only while they hold an [`Active`].

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

use belay_core::{Result, error};
use belay_engine::pause::Active;
use belay_engine::{self as engine, Signal, guarded};
use belay_files::{about, from_io};
use belay_tensor::memory::headroom;
use parking_lot::Mutex;

static AWAITED: Mutex<Vec<Weak<Signal>>> = Mutex::new(Vec::new());

/// The system gives the same error for too many threads as for no memory for a stack.
pub(crate) fn spawn(name: &str, run: impl FnOnce(Active) + Send + 'static) -> Result<()> {
    engine::spawn(name, run).map(drop).map_err(|cause| {
        if headroom::allows(0) {
            about("cannot start a thread", from_io(cause))
        } else {
            error!(Exhausted, "the system refused to allocate a thread's stack")
        }
    })
}

/// What a thread is working on. Dropping this sets the flag that tells it to give up.
pub struct Pending<T> {
    pub signal: Arc<Signal>,
    outcome: Arc<Mutex<Option<Result<T>>>>,
    is_abandoned: Option<Arc<AtomicBool>>,
}

impl<T: Send + 'static> Pending<T> {
    /// Runs `body` on a new thread. Arrays belong in `state`, which is dropped or finished where a fork waits for it.
    pub(crate) fn begin<S: Send + 'static, R: 'static>(
        is_abandoned: Arc<AtomicBool>,
        mut state: S,
        body: impl FnOnce(&mut S) -> Result<R> + Send + 'static,
        finish: fn(S, R) -> T,
    ) -> Result<Self> {
        let pending = Self { signal: Arc::default(), outcome: Arc::default(), is_abandoned: Some(is_abandoned) };
        let (signal, outcome) = (pending.signal.clone(), pending.outcome.clone());
        let mut awaited = AWAITED.lock();
        awaited.retain(|signal| signal.strong_count() > 0);
        awaited.push(Arc::downgrade(&signal));
        drop(awaited);
        let run = move |starting| {
            drop(starting);
            let result = guarded(|| body(&mut state));
            let _active = Active::enter();
            *outcome.lock() = Some(result.map(|result| finish(state, result)));
            drop(outcome);
            signal.fire();
        };
        spawn("belay-load", run).map(|_| pending)
    }

    pub(crate) fn ready(value: T) -> Self {
        Self { signal: Signal::fired(), outcome: Arc::new(Some(Ok(value)).into()), is_abandoned: None }
    }

    /// Once the signal has fired.
    pub fn take(mut self) -> Result<T> {
        self.is_abandoned = None;
        self.outcome.lock().take().unwrap_or_else(|| Err(error!(Internal, "a load cannot go on in a forked child")))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.is_abandoned.iter().for_each(|flag| flag.store(true, Relaxed));
    }
}

pub fn forget_after_fork() {
    let awaited = std::mem::take(&mut *AWAITED.lock());
    awaited.iter().filter_map(Weak::upgrade).for_each(|signal| signal.fire());
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn block_until(signal: &Signal) {
    if !signal.has_fired() {
        let _active = Active::enter();
        signal.subscribe(Waker::from(Arc::new(Unpark(thread::current()))));
    }
    while !signal.has_fired() {
        thread::park();
    }
}
