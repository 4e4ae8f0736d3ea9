//! Memory that processes share, and bytes between the ranks of a group. Nothing here knows arrays or the engine.
//!
//! Whatever waits for another process is a future, which never blocks and is polled again after it returns `Pending`.
//! It wakes its waker first if it has more to do at once.
#![deny(unsafe_code)]

mod agreement;
#[allow(unsafe_code, reason = "it copies through rings in shared memory")]
mod board;
#[allow(unsafe_code, reason = "it passes spans on to the transports")]
mod link;
mod message;
#[allow(unsafe_code, reason = "it calls a C library")]
pub mod mpi;
mod pause;
mod plan;
#[allow(unsafe_code, reason = "it reads a header in shared memory")]
mod segment;
#[allow(unsafe_code, reason = "it copies between addresses")]
mod span;

pub use agreement::Target;
pub use belay_files::handle::Base;
pub use board::Board;
pub use link::Link;
pub use pause::pause;
pub use plan::{Collective, Plan, Route};
pub use segment::{Label, Segment};
pub use span::Span;
