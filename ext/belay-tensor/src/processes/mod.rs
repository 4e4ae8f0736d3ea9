//! Arrays that several processes map, and the collectives of a group.

#[allow(unsafe_code)]
mod gpu;
mod group;
#[allow(unsafe_code)]
mod host;
mod member;
#[allow(unsafe_code)]
mod memory;
mod share;

pub use belay_peers::{Board, Collective, Link, Segment, mpi};
pub use group::{Group, follow_groups};
pub(crate) use memory::Shared;
pub use share::{Import, are_shared_arrays_idle, blank, count, has_collectives_queued, when_settled};
