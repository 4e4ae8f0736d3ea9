//! The settings that the binding itself acts on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_SERIAL: AtomicBool = AtomicBool::new(false);
static WAITS_FOR_ROOM: AtomicBool = AtomicBool::new(true);

pub fn set(is_serial: bool, waits_for_room: bool) {
    IS_SERIAL.store(is_serial, Relaxed);
    WAITS_FOR_ROOM.store(waits_for_room || is_serial, Relaxed);
}

#[inline]
pub fn is_serial() -> bool {
    IS_SERIAL.load(Relaxed)
}

pub fn waits_for_room() -> bool {
    WAITS_FOR_ROOM.load(Relaxed)
}
