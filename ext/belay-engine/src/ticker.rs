//! Calling back every millisecond while there is something to look after.

use std::time::Duration;

use crate::sync::{Mutex, statics};
use crate::timer;

const TICK: Duration = Duration::from_millis(1);
/// Waking a thread costs its waker microseconds, so the ticks go on for a while after the last need.
const QUIET_TICKS: u32 = 50;

type Tick = fn() -> bool;

statics! {
    /// With the number of ticks to come.
    static TICKER: Mutex<(Option<Tick>, u32)> = Mutex::new((None, 0));
    /// Locked during a tick, so that none is under way once [`Ticker::stop`] has returned.
    static IS_STOPPED: Mutex<bool> = Mutex::new(false);
}

/// Has `tick` called for as long as it returns true. Every caller must pass the same function.
pub fn keep_ticking(tick: Tick) {
    match std::mem::replace(&mut *TICKER.lock(), (Some(tick), QUIET_TICKS)) {
        (_, 0) => _ = timer::after(TICK, run),
        _ => timer::resume(),
    }
}

fn run() {
    let is_stopped = IS_STOPPED.lock();
    let is_needed = *is_stopped || Ticker.step();
    let (_, ticks_left) = &mut *TICKER.lock();
    *ticks_left = if is_needed { QUIET_TICKS } else { *ticks_left - 1 };
    if *ticks_left > 0 {
        timer::after(TICK, run);
    }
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
        let tick = TICKER.lock().0;
        tick.is_some_and(|tick| tick())
    }
}
