//! The threads that take work from the graph. They start when first needed, and never end.

pub mod collective;
pub mod helper;
pub mod long;
mod polling;
pub mod reserved_core;
mod runner;
pub mod stream;
pub mod workers;
