//! Checked access to memory: the elements of arrays, and scratch.
//!
//! A run of elements is checked once, and then lent as a slice or an `ndarray` view, so a kernel stays within its
//! arrays whatever it does. Which chunk of a phase writes which elements is still up to each kernel.
//! Elements are plain numbers, so a mistake there, like a write by another process, can only garble them. A kernel
//! must therefore not count on an element being the same when it reads it again.

mod chunk;
mod elements;
mod flat;
mod scratch;
mod shared;
pub(crate) mod strips;
mod view;

pub use chunk::Chunk;
pub(crate) use elements::{Elements, Input, Output};
pub(crate) use flat::{Flat, LONG_RUN};
pub(crate) use scratch::{Line, Lines, Plain, Scratch};
pub(crate) use shared::SharedScratch;
pub use view::View;
