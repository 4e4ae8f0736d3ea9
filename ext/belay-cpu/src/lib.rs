//! The CPU back end: memory, and kernels as chunked [`belay_core::Job`]s. It starts no thread of its own.
//!
//! A caller's [`View`]s are taken in `entry`, which turns them into the checked arrays of `access`.
//! Kernels are safe code over those, but for the innermost loops that are marked where their modules are declared.
#![deny(unsafe_code)]

#[allow(unsafe_code, reason = "it checks each access to an array or to scratch, and then makes it")]
mod access;
#[allow(unsafe_code, reason = "it takes the callers' raw views")]
mod entry;
pub mod index;
mod jobs;
mod labels;
pub mod map;
pub mod matmul;
pub mod memory;
pub mod network;
pub mod optimizer;
pub mod order;
pub mod quantile;
pub mod random;
pub mod reduce;
mod runs;
pub mod scan;
#[allow(unsafe_code, reason = "intrinsics")]
mod simd;
#[cfg(test)]
mod testing;

pub use access::{Chunk, View};
pub use ndarray;
pub use simd::{Isa, dispatch};
