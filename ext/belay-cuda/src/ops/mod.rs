//! The kernels, each as a function that enqueues it. They take what the CPU's jobs of the same names take.

mod expr;
mod groups;
mod indices;
mod map;
mod mask;
mod matmul;
mod network;
pub mod optimizer;
pub mod order;
mod put;
mod quantile;
mod random;
mod reduce;
pub mod scan;
mod select;
mod walk;

pub use map::{copy, map};
pub use matmul::matmul;
pub use network::{loss, normalize};
pub use put::put;
pub use quantile::quantile;
pub use random::random;
pub use reduce::reduce;
pub use select::{Selected, gather, scatter};
