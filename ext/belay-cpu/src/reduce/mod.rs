//! Folds a formula's values over some axes, in an order that the shape alone decides.
//!
//! `order` cuts the array into cells, `lanes` folds one cell with an operation from `folds`, and `job` merges the
//! cells' results in sequence.

mod folder;
mod folds;
mod job;
mod lanes;
mod order;
#[cfg(test)]
mod tests;

pub use job::ReduceJob;
