//! The index kernels.
