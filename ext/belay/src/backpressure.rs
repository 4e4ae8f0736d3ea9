//! What a call does when the queue or the memory budget is full.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::{Error, ErrorKind, bail};
use belay_tensor::engine::{RetainedBy, Signal};
use belay_tensor::{engine, grad};

use crate::out_of_memory::{self, HighWater};
use crate::ruby::Result;
use crate::{gc, settings, wait};

/// The queue's length is behind a lock, so it is read only after this many calls have been queued.
const QUEUED_BETWEEN_CHECKS: usize = 64;

/// Changed only with the GVL.
static QUEUED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn note_queued() {
    QUEUED.store(QUEUED.load(Relaxed) + 1, Relaxed);
}

/// Refuses a write if the process has no memory for a longer log.
#[inline]
pub fn check_arguments() -> Result<()> {
    static MOST: HighWater = HighWater::new();
    Ok(out_of_memory::check_total(&MOST, engine::argument_bytes(), "queued writes and arguments")?)
}

/// Refuses a call if the process has no memory for a longer queue or recording.
#[inline]
pub fn check() -> Result<()> {
    static MOST_NODES: HighWater = HighWater::new();
    static MOST_QUEUED: HighWater = HighWater::new();
    check_arguments()?;
    out_of_memory::check_count(&MOST_NODES, grad::live_nodes(), "recorded operations")?;
    if QUEUED.load(Relaxed) >= QUEUED_BETWEEN_CHECKS {
        out_of_memory::check_count(&MOST_QUEUED, engine::pending_ops(), "queued calls")?;
        QUEUED.store(0, Relaxed);
    }
    Ok(())
}

/// What to wait for, if saves or callbacks, which `what` names, keep too much memory to take on this much more.
pub fn when_retainable(holder: RetainedBy, bytes: usize, what: &str) -> Result<Option<Arc<Signal>>> {
    let release = engine::when_retainable(holder, bytes);
    if release.is_some() && !settings::waits_when_full() {
        bail!(Backlog, "the queue is full: too many {what} have yet to run, or they hold too much memory");
    }
    Ok(release)
}

/// Returns once another attempt may succeed, or with the error if none will. `shortages` starts at 0 for each call.
#[cold]
pub fn wait_or_collect(error: Error, shortages: &mut usize) -> Result<()> {
    match error.kind() {
        ErrorKind::Backlog if settings::waits_when_full() => {
            belay_tensor::materialize_pending();
            wait::until(&engine::when_not_full(), None)
        }
        ErrorKind::Collect if gc::is_good_time()? => gc::collect(false).map(drop),
        ErrorKind::Collect => Ok(()),
        ErrorKind::MemoryFull if reclaim(shortages)? => Ok(()),
        _ => Err(error.into()),
    }
}

/// Takes the next, costlier step to free memory in a budget. Returns false when none is left.
fn reclaim(steps_taken: &mut usize) -> Result<bool> {
    *steps_taken += 1;
    let may_wait = settings::waits_when_full();
    let drain = || if may_wait { wait::until(&belay_tensor::when_drained(), None) } else { Ok(()) };
    match *steps_taken {
        1 => _ = gc::collect(false)?,
        // A collection can queue work that frees more.
        2 | 3 => {
            drain()?;
            while gc::collect(*steps_taken == 3)? && may_wait {
                drain()?;
            }
        }
        4 if may_wait => wait::until(&belay_io::when_saved(), None)?,
        4 if engine::pending_ops() > 0 || gc::collect(true)? => {
            bail!(Backlog, "the queue is full: its ops hold or await the memory that memory_limit allows")
        }
        // The queue may have emptied only since the last attempt.
        4 => {}
        _ => return Ok(false),
    }
    engine::await_releases();
    Ok(true)
}
