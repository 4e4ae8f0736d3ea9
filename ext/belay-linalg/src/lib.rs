//! Factorisations and solvers for batches of matrices, on `faer`. It starts no thread.
//!
//! Each routine copies its matrix to scratch, works there, and copies its results out. So it takes any view, and can
//! be run again from the start. A complex array comes and goes as floats with one more axis, of length 2.
#![deny(unsafe_code)]

mod balance;
#[allow(unsafe_code, reason = "it copies to and from arrays")]
mod batch;
mod cholesky;
mod complex;
mod determinant;
mod eig;
mod eigh;
#[allow(unsafe_code, reason = "it takes its caller's raw views, and shares out scratch")]
mod job;
mod lu;
mod matrix;
mod method;
mod plan;
mod problem;
mod qr;
mod reflection;
mod root_free;
mod scalar;
mod schur;
mod secular;
#[allow(unsafe_code, reason = "threads write tiles of one matrix")]
mod solve;
mod squarish;
mod svd;
mod thread;
mod triangular;
mod tridiagonal;
mod vector;
#[allow(unsafe_code, reason = "it cuts scratch into matrices")]
mod workspace;

pub use job::LinalgJob;
pub use problem::{Extent, Problem, Routine};
