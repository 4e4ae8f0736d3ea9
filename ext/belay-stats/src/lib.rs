//! Kernels for sets, groups, gaps and windows. They take plain slices, and start no thread.
#![deny(unsafe_code)]

pub mod distinct;
pub mod draws;
mod fill;
pub mod groups;
pub mod interp;
mod quantile;
pub mod search;
mod squares;
pub mod weighted;

use std::sync::Arc;

use belay_core::Result;

pub use fill::Fill;
pub use quantile::Quantile;
pub use squares::Squares;

/// 2^64 over the golden ratio. The high bits of a product with it are a hash.
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// Gives a result for each position of a lane, which is the elements along one axis.
pub trait LaneKernel: Send + Sync {
    /// A guess, for one element.
    fn nanoseconds(&self) -> usize;

    /// The fewest results that are worth a call. If that is the lane's length or more, each call gets a whole lane.
    fn stretch(&self) -> usize {
        usize::MAX
    }

    /// About the most that a call allocates, for a lane of this length.
    fn scratch_bytes(&self, _length: usize) -> usize {
        0
    }

    /// Fills the results from position `start` on, which begin as zeros. `lanes` has that lane of each input.
    fn run(&self, lanes: &[&[f64]], start: usize, results: &mut [f64]) -> Result<()>;

    /// The kernel that takes this one's input and the gradient of its result, and gives the gradient of the input.
    fn gradient(&self) -> Option<Arc<dyn LaneKernel>> {
        None
    }
}

/// Integers that are in the order of the floats. Only a NaN has the least or the greatest.
#[inline(always)]
fn float_key(value: f64) -> i64 {
    // Adding 0 turns -0.0 into 0.0.
    let bits = (value + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}
