//! NVIDIA's driver: finding it, starting it and calling it.

mod context;
mod devices;
mod forks;
pub mod library;

pub(crate) use context::call;
pub use context::{Context, check, version};
pub use devices::{check_if_counted, check_ordinal, count, initialize};
pub use forks::{check_not_forked, note_start};
