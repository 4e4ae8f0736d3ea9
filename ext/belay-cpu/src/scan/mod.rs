//! Scans and rolling statistics.
//!
//! Each result needs the one before it, so a vector never runs along a lane. Instead several *strips* are laid side
//! by side, from different lanes or from different parts of one, and the loops go down all of them at once.

mod accumulate;
mod cores;
mod recurrences;
mod reducers;
mod rolling;
#[cfg(test)]
mod tests;
mod windows;

pub use accumulate::AccumulateJob;
pub use rolling::RollingJob;
