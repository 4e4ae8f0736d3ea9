//! Copying plain arguments into values that Rust owns. Arrays of numbers are for `operand`.

mod scalar;
#[macro_use]
mod signature;

pub use scalar::*;
pub use signature::{Bound, Signature};
