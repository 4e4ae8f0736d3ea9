//! Everything through which threads synchronise, or learn the time. The build under `model/` swaps it for a checker's.

pub use std::sync::{LazyLock, Once, RwLock, atomic};
pub use std::time::Instant;
pub use std::{hint, thread};

pub use belay_os::{ForkHandlers, current_core, without_signals, yield_to_callers};
pub use crossbeam::utils::Backoff;
pub use parking_lot::{Mutex, MutexGuard};

/// Ordinary statics, which a checker makes afresh for each schedule.
macro_rules! statics {
    ($($item:item)*) => { $($item)* };
}
pub(crate) use statics;
