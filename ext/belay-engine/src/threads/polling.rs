//! The pace at which a thread polls for something outside the process.

use std::time::Duration;

use crate::sync::thread;

/// A thread that has seen no progress for this long sleeps between looks, for a share of that time.
pub const SPIN: Duration = Duration::from_micros(100);
const SLEEP_SHARE: u32 = 16;
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

pub fn back_off(idle: Duration) {
    thread::park_timeout((idle / SLEEP_SHARE).min(LONGEST_SLEEP));
}
