//! Arrays to and from files. The disk is only ever waited for by threads that do nothing else.

#![deny(unsafe_code)]

mod background;
mod load;
#[allow(unsafe_code, reason = "it maps files")]
mod mapping;
mod save;
pub mod tables;

pub use background::Pending;
pub use load::{Loaded, Loading, Origin, Surveyed, earlier_saves, survey};
pub use save::{count_saves, save, unfinished_saves, when_saved};

/// The threads that were reading and writing are the parent's. Whoever still waits for one gets an error.
pub fn forget_after_fork() {
    background::forget_after_fork();
    save::forget_after_fork();
}
