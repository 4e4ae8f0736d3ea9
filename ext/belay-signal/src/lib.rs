//! Kernels for Fourier transforms, filters and convolution.
#![deny(unsafe_code)]
