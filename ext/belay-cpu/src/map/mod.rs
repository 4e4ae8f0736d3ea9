//! The map kernels.
