//! Loops over adjacent elements, compiled for each dtype and instruction set.

mod apply;
mod cast;
mod complex;
mod kernel;

pub use apply::{body_kernel, canonical, op_kernel, select_kernel};
pub use cast::{cast_kernel, intermediate_cast};
pub use complex::{complex_kernel, part_kernel};
pub use kernel::Kernel;
