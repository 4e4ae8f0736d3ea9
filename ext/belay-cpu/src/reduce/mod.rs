//! Reduces an expression's values over some axes, in an order that the shape alone decides.
//!
//! `order` cuts the array into cells, `lanes` reduces one cell with an operation from `reducers`, and `job` merges the
//! cells' results in sequence. Where it can, `generated` takes the place of `lanes`.

#[allow(unsafe_code, reason = "it runs generated code on accumulators whose types are erased")]
mod generated;
#[allow(unsafe_code, reason = "it runs programs and reductions whose types are erased")]
mod job;
mod kernels;
#[allow(unsafe_code, reason = "the innermost loops, whose types are erased")]
mod lanes;
mod order;
mod reducers;
#[cfg(test)]
#[allow(unsafe_code, reason = "the job takes bare views")]
mod tests;

pub use job::ReduceJob;
