//! Kernels for sets, groups, gaps and windows.
#![deny(unsafe_code)]

pub mod draws;
