//! A thread that calls back every millisecond while there is something to look after, and otherwise sleeps.

use std::time::Duration;

use crate::pause::Active;
use crate::spawn::LazyThread;
use crate::sync::{Mutex, statics, thread};

const TICK: Duration = Duration::from_millis(1);
/// Waking a thread costs its waker microseconds, so it stays up for a while after the last need.
const QUIET_TICKS: u32 = 50;

type Tick = fn() -> bool;

statics! {
    static TICKER: Mutex<Option<(LazyThread, Tick)>> = Mutex::new(None);
    /// Locked during a tick, so that none is under way once [`Ticker::stop`] has returned.
    static IS_STOPPED: Mutex<bool> = Mutex::new(false);
}

/// Has `tick` called for as long as it returns true. Every caller must pass the same function.
pub fn keep_ticking(tick: Tick) {
    TICKER.lock().get_or_insert_with(|| (LazyThread::new("belay-ticker", move || run(tick)), tick)).0.wake();
}

fn run(tick: Tick) {
    loop {
        thread::park();
        let mut quiet = 0;
        while quiet < QUIET_TICKS {
            thread::sleep(TICK);
            let _active = Active::enter();
            let is_stopped = IS_STOPPED.lock();
            quiet = if *is_stopped || tick() { 0 } else { quiet + 1 };
        }
    }
}

pub fn forget_thread() {
    *TICKER.lock() = None;
}

/// Moves the clock by hand, for specs.
pub struct Ticker;

impl Ticker {
    /// Stops or restarts it, and returns whether it was stopped.
    pub fn stop(&self, is_stopped: bool) -> bool {
        std::mem::replace(&mut *IS_STOPPED.lock(), is_stopped)
    }

    /// Ticks once, and returns whether more ticks are needed.
    pub fn step(&self) -> bool {
        let tick = TICKER.lock().as_ref().map(|&(_, tick)| tick);
        tick.is_some_and(|tick| tick())
    }
}
