//! Parking a worker to leave its core to a thread of the program, for work that holds up the whole program.

use std::time::Duration;

use crate::graph::{graph, worker_pool};
use crate::pause;
use crate::sync::atomic::{AtomicU8, Ordering::Relaxed};
use crate::sync::statics;
use crate::sync::thread::sleep;

const POLL: Duration = Duration::from_micros(200);
const UNWANTED: u8 = 0;
const WANTED: u8 = 1;
const PARKED: u8 = 2;

statics! {
    static STATE: AtomicU8 = AtomicU8::new(UNWANTED);
}

/// While this lives, one worker is parked if all are busy. It is never the only one, so the holder may wait for tasks.
pub struct ReservedCore(());

pub fn reserve_core() -> ReservedCore {
    if graph().workers.limit() > 1 {
        let _ = STATE.compare_exchange(UNWANTED, WANTED, Relaxed, Relaxed);
    }
    ReservedCore(())
}

impl Drop for ReservedCore {
    fn drop(&mut self) {
        STATE.store(UNWANTED, Relaxed);
    }
}

/// For a worker between two slices.
pub fn park_if_core_is_wanted() {
    let is_wanted = STATE.load(Relaxed) == WANTED && !worker_pool::has_capacity();
    if is_wanted && STATE.compare_exchange(WANTED, PARKED, Relaxed, Relaxed).is_ok() {
        while STATE.load(Relaxed) == PARKED && !pause::is_requested() {
            sleep(POLL);
        }
    }
}
