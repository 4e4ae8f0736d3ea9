//! Starting and waking the Ruby thread that runs callbacks, and that collects garbage while queued work allocates.

use std::sync::Arc;

use belay_tensor::engine::Signal;
use parking_lot::Mutex;

use crate::ruby::{self, Result};

static WAKEUP: Mutex<Option<Arc<Signal>>> = Mutex::new(None);

/// Returns false if the system has no thread to give.
pub fn start() -> Result<bool> {
    ruby::call_belay("Dispatcher", "start", ())
}

/// Fires at the next [`wake`].
pub fn next_wakeup() -> Arc<Signal> {
    WAKEUP.lock().get_or_insert_default().clone()
}

/// Needs no GVL.
pub fn wake() {
    let wakeup = WAKEUP.lock().take();
    wakeup.inspect(|signal| signal.fire());
}
