//! Kernels for Fourier transforms, filters and convolution.
#![deny(unsafe_code)]

mod convolve;
pub mod fft;
pub mod filter;

pub use convolve::{convolve, sums_together};
