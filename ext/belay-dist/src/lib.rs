//! Arrays that several processes map, and the collectives of a group.

#![deny(unsafe_code)]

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
pub use share::{Import, allocate, are_shared_arrays_idle, count, export, has_collectives_queued, when_settled};
