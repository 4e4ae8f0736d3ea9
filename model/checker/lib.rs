//! Stands in for the engine's `sync` module, so that a model checker decides which thread takes each step.
//!
//! Shuttle samples the schedules of large scenarios, but treats every atomic as sequentially consistent. Loom goes
//! through the schedules of small ones, with the stale values that weaker orderings allow. Both run all threads as
//! coroutines of one, so a `thread_local!` of the standard library is shared by them and hidden from the checker.

#![forbid(unsafe_code)]

#[cfg_attr(feature = "loom", path = "with_loom.rs")]
#[cfg_attr(not(feature = "loom"), path = "with_shuttle.rs")]
mod backend;
mod clock;
mod mutex;
mod system;
pub mod thread;

pub use std::sync::{LazyLock, Once};

#[doc(hidden)]
pub use backend::library;
pub use backend::library::hint;
pub use backend::library::sync::{RwLock, atomic};
pub use backend::{Word, choose, explore};
pub use clock::{Instant, set_pace};
pub use mutex::{Mutex, MutexGuard};
pub use system::{ForkHandlers, current_core, without_signals, yield_to_callers};

/// Statics that are made afresh for each schedule.
#[macro_export]
macro_rules! statics {
    () => {};
    // Loom's atomics cannot be made in a constant.
    ($(#[$doc:meta])* static $name:ident: $type:ty = [const { $each:expr }; _]; $($rest:tt)*) => {
        $crate::statics!(static $name: $type = std::array::from_fn(|_| $each); $($rest)*);
    };
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr; $($rest:tt)*) => {
        $crate::library::lazy_static!(static ref $name: $type = $value;);
        $crate::statics!($($rest)*);
    };
}

pub struct Backoff;

impl Backoff {
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        Self
    }

    pub fn snooze(&self) {
        thread::yield_now();
    }
}

/// Runs a scenario once, under the schedule that the checker has chosen.
fn run_once(scenario: fn()) {
    clock::restart();
    scenario();
    backend::stop_exploring();
    thread::end_all();
}
