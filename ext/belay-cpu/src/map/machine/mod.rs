//! Runs programs over spaces. `job` cuts a space into chunks, and `tiles` takes one in boxes or as a `sweep` of rows.

mod copy;
mod direct;
mod job;
mod registers;
mod staged_transpose;
mod sweep;
mod tiles;
mod transpose;

pub(crate) use direct::Conversion;
pub use direct::{Operand, apply_contiguous};
pub(crate) use job::FillJob;
pub use job::MapJob;
