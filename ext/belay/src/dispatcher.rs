//! Starting and waking the Ruby thread that runs callbacks, and that collects garbage while queued work allocates.

use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_core::bail;
use belay_tensor::engine::Signal;
use parking_lot::Mutex;

use crate::ruby::{self, Result};

const SUMMONS_INTERVAL: Duration = Duration::from_millis(50);

static DOORBELL: Mutex<Option<Arc<Signal>>> = Mutex::new(None);
static SUMMONED_AT: Mutex<Option<Instant>> = Mutex::new(None);

pub fn start() -> Result<()> {
    ruby::call_belay("Dispatcher", "start", ()).map(drop)
}

/// Comes before a first callback is accepted, since a wait for one that has no thread would never end.
pub fn require() -> Result<()> {
    if ruby::call_belay("Dispatcher", "start", ())? != ruby::TRUE {
        bail!(Exhausted, "the system refused a thread for callbacks, for lack of memory or of threads");
    }
    Ok(())
}

/// Fires at the next [`ring`].
pub fn doorbell() -> Arc<Signal> {
    DOORBELL.lock().get_or_insert_default().clone()
}

/// Needs no GVL.
pub fn ring() {
    let doorbell = DOORBELL.lock().take();
    doorbell.inspect(|signal| signal.fire());
}

/// Has it stand by to collect garbage. Cheap enough for every call.
pub fn summon() -> Result<()> {
    let mut summoned_at = SUMMONED_AT.lock();
    if summoned_at.is_some_and(|then| then.elapsed() < SUMMONS_INTERVAL) {
        return Ok(());
    }
    *summoned_at = Some(Instant::now());
    drop(summoned_at);
    ring();
    start()
}

pub fn forget_after_fork() {
    SUMMONED_AT.lock().take();
}
