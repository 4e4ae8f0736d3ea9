//! The settings that the binding itself acts on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_SERIAL: AtomicBool = AtomicBool::new(false);
static WAITS_WHEN_FULL: AtomicBool = AtomicBool::new(true);

pub fn set(is_serial: bool, waits_when_full: bool) {
    IS_SERIAL.store(is_serial, Relaxed);
    WAITS_WHEN_FULL.store(waits_when_full || is_serial, Relaxed);
}

#[inline]
pub fn is_serial() -> bool {
    IS_SERIAL.load(Relaxed)
}

pub fn waits_when_full() -> bool {
    WAITS_WHEN_FULL.load(Relaxed)
}
