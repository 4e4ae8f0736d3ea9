//! The quantile kernels.
