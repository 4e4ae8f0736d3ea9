//! The kernels of neural networks: softmax, its logarithm and layer normalisation, and the losses that labels pick.
//!
//! A *lane* is the elements along the normalised axis. `tiling` cuts the lanes into tiles that stay in cache, `lanes`
//! moves a tile to and from scratch unless it can be used in place, and `normalize` works on it a `panel` at a time.

mod job;
mod lanes;
mod loss;
mod normalize;
#[allow(unsafe_code, reason = "the innermost loops, which are checked a panel at a time")]
mod panel;
#[cfg(test)]
mod tests;
mod tiling;

pub use job::NormalizeJob;
pub use loss::LossJob;
