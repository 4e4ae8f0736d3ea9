//! Calls to the operating system, behind safe functions.
//!
//! `linux` has every call that only Linux offers, and `portable` has the same functions for any other Unix.

mod executable;
#[cfg(all(target_os = "linux", not(feature = "portable")))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", not(feature = "portable"))))]
#[path = "portable.rs"]
mod platform;
mod posix;

pub use executable::Executable;
pub use platform::*;
pub use posix::*;

/// A [`memory_file`] that some process has open.
pub struct Held<'a> {
    pub process: u32,
    pub descriptor: u32,
    pub name: &'a str,
}

/// Why a [`Held`] file cannot be opened.
pub enum Unreachable {
    /// The process has ended, or has closed the file.
    Gone,
    ProcessOfAnotherUser,
    FileOfAnotherUser,
    /// Its length is not fixed.
    Unsealed,
    /// The system has no way to open the files of another process.
    Unsupported,
    System(std::io::Error),
}

impl From<std::io::Error> for Unreachable {
    fn from(cause: std::io::Error) -> Self {
        Self::System(cause)
    }
}
