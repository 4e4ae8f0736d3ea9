//! Gradients, in reverse mode.
//!
//! While a call records, each kernel's result gets a *node* with an edge to each input that has one. A node stands for
//! memory, not for one view of it: an edge says which elements were read, so views need no derivative, and nor do the
//! operations that are made of others. A write in place gives that memory a new node.
//!
//! Only calls use these types, so their locks are never contended.

mod backward;
mod expiry;
mod graph;
mod history;
mod leaf;
mod record;
pub(crate) mod rules;
mod tally;

pub use backward::Backward;
pub use expiry::unnoticed;
pub use graph::live_nodes;
pub(crate) use history::{History, Lineage, before_write};
pub use leaf::Target;
pub(crate) use record::record_launch;
