//! The kinds of work that the engine's user can give it.

use std::sync::Arc;

use belay_core::{Device, Job, Progress, Result, StreamKind};

use crate::scope::Scope;

/// A task's key, for as long as it is queued.
pub type TaskId = u32;

/// What an op holds for as long as it is queued, such as pins and pool slots. The completion callback drops it.
pub trait Lease: Send + Sync {
    /// The name that the user called it by.
    fn operation(&self) -> &'static str;

    /// The op, and the place in the user's program that queued it.
    fn origin(&self) -> String;

    /// The innermost scope that it was called in.
    fn scope(&self) -> Option<&Arc<Scope>> {
        None
    }
}

/// The two ends of a task. Both run on whichever thread is free, while the task has its regions to itself.
pub trait Work: Send {
    /// Runs once the earlier conflicting tasks have completed. What is left to do comes back as a job.
    fn start(&mut self) -> Result<Option<Box<dyn Job>>>;

    /// The completion callback: runs once, after the job is dropped and before any dependent task starts. A task
    /// that is cancelled may come here without having started.
    fn complete(self: Box<Self>, outcome: Result<()>);
}

/// Work for a GPU. Its stream's thread calls it, and no method may wait for the GPU.
///
/// Earlier tasks may still be running on a GPU when it is issued, so it must keep order with them there by itself.
pub trait GpuTask: Send {
    /// Whether it must not be issued until the earlier conflicting tasks have completed, and their outcomes are known.
    fn needs_outcomes(&self) -> bool {
        false
    }

    /// Hands work to the GPU. It is called until it is done or fails.
    fn issue(&mut self) -> Result<Progress>;

    /// Whether the GPU has finished. It is asked only once the earlier conflicting tasks have completed.
    fn is_done(&mut self) -> Result<bool>;

    /// As for [`Work::complete`], though dependent GPU tasks may have been issued.
    fn complete(self: Box<Self>, outcome: Result<()>);
}

/// Work that other processes take part in. It is polled once all earlier conflicting tasks have completed.
pub trait Collective: Send {
    /// Whether a thread of the program may poll it.
    fn suits_any_thread(&self) -> bool;

    /// Goes on for a short while without waiting. It is called until it is done or fails, and never says `Last`.
    fn poll(&mut self) -> Result<Progress>;

    /// As for [`Work::complete`].
    fn complete(self: Box<Self>, outcome: Result<()>);
}

/// One of a GPU's streams.
pub type StreamId = (Device, StreamKind);

pub enum Body {
    Host(Box<dyn Work>),
    Gpu(StreamId, Box<dyn GpuTask>),
    Collective(Box<dyn Collective>),
}
