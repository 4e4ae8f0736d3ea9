//! Elementary functions for `f32` and `f64`, with C99's special cases. docs/accuracy.md gives their error bounds.
//!
//! None has a branch, a table or a call, so a plain loop over one vectorises. They use only IEEE 754's correctly
//! rounded operations, fused multiply-add among them, so every CPU gives the same bits, NaN payloads aside.

mod accumulate;
mod activation;
pub mod coefficients;
mod exponential;
mod float;
mod inverse_trig;
mod logarithm;
mod power;
mod trig;

pub use accumulate::{add_compensated, greater_of};
pub use activation::{gelu, gelu_tanh, sigmoid, silu};
pub use exponential::{cosh, erf, exp, expm1, is_huge_exponent, modest_exp, sinh, tanh};
pub use float::{Float, Polynomial, Real, select};
pub use inverse_trig::{acos, asin, atan, atan2};
pub use logarithm::{acosh, asinh, atanh, log, log1p, log2, log10};
pub use power::{hypot, pow, sqrt};
pub use trig::{cos, is_huge_angle, sin, tan};
