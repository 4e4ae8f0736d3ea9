//! Copying Ruby's arguments into values that Rust owns.

mod index;
mod nested;
mod scalar;
mod signature;

pub use index::index;
pub use nested::operand;
pub use scalar::*;
pub use signature::{Bound, Signature};
