//! Scans and windows.

mod covariance;
mod lanewise;
mod running;
mod windows;

pub use covariance::Variables;
pub use lanewise::along_lanes;
pub use running::{Weighting, cumulative, rolling};
pub use windows::{diff, sliding_window};
