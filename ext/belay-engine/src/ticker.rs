//! A thread that calls back every millisecond while there is something to look after, and otherwise sleeps.

use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;

use crate::pause::Active;
use crate::workers;

const TICK: Duration = Duration::from_millis(1);
/// Waking a thread costs its waker microseconds, so it stays up for a while after the last need.
const QUIET_TICKS: u32 = 50;

static TICKER: Mutex<Option<Thread>> = Mutex::new(None);

/// Has `tick` called for as long as it returns true. Every caller must pass the same function.
pub fn keep_ticking(tick: fn() -> bool) {
    let mut ticker = TICKER.lock();
    if ticker.is_none() {
        *ticker = workers::spawn("belay-ticker", move |starting| run(starting, tick)).ok();
    }
    ticker.iter().for_each(Thread::unpark);
}

fn run(starting: Active, tick: fn() -> bool) {
    drop(starting);
    loop {
        thread::park();
        let mut quiet = 0;
        while quiet < QUIET_TICKS {
            thread::sleep(TICK);
            let _active = Active::enter();
            quiet = if tick() { 0 } else { quiet + 1 };
        }
    }
}

pub fn forget_after_fork() {
    *TICKER.lock() = None;
}
