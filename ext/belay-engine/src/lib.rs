//! A queue that runs work as soon as the regions of memory that it touches are free. It knows no tensors.
//!
//! One lock guards the graph of tasks. It is held for bookkeeping only: never while work runs or a thread sleeps.
//!
//! Each group of modules below uses only itself and the groups before it.

#![deny(unsafe_code)]
#![allow(unexpected_cfgs, reason = "only model/Cargo.toml, which builds this same source, has the `model` feature")]

// Synchronisation primitives.
#[cfg(not(feature = "model"))]
mod sync;
#[cfg(feature = "model")]
use belay_checker as sync;

// Parts that know nothing of the graph.
mod batch;
mod failed_ranges;
mod failure;
mod panics;
pub mod pause;
mod phase;
pub mod pins;
#[expect(unsafe_code, reason = "it allocates words, and views them as bytes")]
mod pool;
mod replay;
mod resource;
mod scope;
mod signal;
mod spawn;
mod stealing;
mod ticker;
pub mod timer;
pub mod trace;
mod watch;
mod work;

// What is queued, under the one lock.
mod graph;

// The threads that work on it.
mod threads;

// What the program calls.
mod cancel;
mod fork;
mod queue;
mod retention;
mod task;
mod writes;

pub use batch::{Batch, Write};
pub use failure::{Failure, forget_unseen_failures, seen_failures, take_unseen_failure, unseen_failures};
pub use fork::resume;
pub use graph::backlog::Limits;
pub use graph::claim::SHORT_COST;
pub use graph::deferred::await_releases;
pub use graph::retained::RetainedBy;
pub use panics::guarded;
pub use pool::{Slot, argument_bytes};
pub use queue::{
    completed_ops, configure, count_inline, is_backlogged, is_clear, pending_ops, threads, when_drained, when_not_full,
    when_relieved,
};
pub use resource::{Access, Errors, Memory, Reserve, Resource};
pub use retention::{Retention, retain, when_retainable};
pub use scope::{Scope, ScopeId, Ticket};
pub use signal::Signal;
pub use spawn::spawn;
pub use task::{QueueSlot, Task, reserve_slot, submit};
pub use threads::collective::open_collectives;
pub use threads::helper::{catch_up, help};
pub use threads::reserved_core::{ReservedCore, reserve_core};
pub use threads::stream::open_streams;
pub use ticker::{Ticker, keep_ticking};
pub use watch::Watch;
pub use work::{Body, Collective, GpuTask, Lease, StreamId, Work};
pub use writes::{Peek, Route, peek, route_write};
