//! A thread that runs short actions at set times, and otherwise sleeps.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::panics::ignoring_panic;
use crate::pause::Active;
use crate::spawn::LazyThread;
use crate::sync::{Instant, Mutex, statics, thread};

statics! {
    static TIMERS: Mutex<Timers> = Mutex::new(Timers { actions: BTreeMap::new(), count: 0, thread: None });
}

struct Timers {
    actions: BTreeMap<Timer, Box<dyn FnOnce() + Send>>,
    count: u64,
    thread: Option<LazyThread>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer(Instant, u64);

impl Timer {
    /// Drops its action, unless that has begun.
    pub fn cancel(self) {
        let action = TIMERS.lock().actions.remove(&self);
        drop(action);
    }
}

/// The action runs with no lock held. A forked child runs it too.
pub fn after(delay: Duration, action: impl FnOnce() + Send + 'static) -> Timer {
    let timers = &mut *TIMERS.lock();
    timers.count += 1;
    let timer = Timer(Instant::now() + delay, timers.count);
    timers.actions.insert(timer, Box::new(action));
    let thread = timers.thread.get_or_insert_with(|| LazyThread::new("belay-timer", serve));
    if timers.actions.first_key_value().is_some_and(|(first, _)| *first == timer) {
        thread.wake();
    } else {
        // The system may have refused a thread before.
        let _ = thread.start();
    }
    timer
}

fn serve() {
    loop {
        let active = Active::enter();
        let mut timers = TIMERS.lock();
        let left = timers.actions.first_key_value().map(|(first, _)| first.0.saturating_duration_since(Instant::now()));
        let due = left.filter(Duration::is_zero).and_then(|_| timers.actions.pop_first());
        drop(timers);
        if let Some((_, action)) = due {
            ignoring_panic(action);
            continue;
        }
        drop(active);
        left.map_or_else(thread::park, thread::park_timeout);
    }
}

pub fn forget_thread() {
    TIMERS.lock().thread.iter_mut().for_each(LazyThread::forget_thread);
}

/// Starts the thread if it has actions and is not running, as in a forked child.
pub fn resume() {
    let Timers { actions, thread, .. } = &mut *TIMERS.lock();
    thread.iter_mut().filter(|_| !actions.is_empty()).for_each(|thread| _ = thread.start());
}
