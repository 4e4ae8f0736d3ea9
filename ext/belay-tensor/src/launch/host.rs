//! A launch on the CPU.

use std::sync::Arc;

use belay_core::{Job, Result};
use belay_engine::{Body, Lease, Memory, Work};

use super::failures::Inherited;
use super::{Kernel, Launch, Operands};
use crate::Array;

impl Launch {
    pub(super) fn prepare(&self, inherited: &mut Inherited) -> Result<Operands> {
        self.check_inputs(inherited)?;
        self.inputs.iter().chain([&self.output]).try_for_each(|array| array.storage.allocate())?;
        let inputs = self.inputs.iter().map(Array::raw).collect();
        Ok(Operands { inputs, output: self.output.raw(), observer: self.observer(inherited) })
    }

    pub(super) fn finish_on_host(
        &self,
        outcome: Result<()>,
        inherited: Inherited,
        is_started: bool,
        origin: impl FnOnce() -> String,
    ) {
        let is_untouched = outcome.as_ref().is_err_and(|error| !is_started || self.fails_before_writing(error));
        // With no memory there, the swap did not happen.
        if let Some(old) = self.old_values.as_ref().filter(|old| is_untouched && old.storage.is_allocated()) {
            // SAFETY: the two storages are allocated, distinct and of one size, and the launch has reserved all of both.
            unsafe { old.storage.base().copy_to_nonoverlapping(self.output.storage.base(), old.storage_bytes()) };
        }
        self.record(outcome, inherited, is_untouched, origin);
    }
}

/// # Safety
/// The launch's arrays have passed [`super::kernel::check`].
pub unsafe fn body(launch: Launch, lease: Arc<dyn Lease>, kernel: impl Kernel) -> Body {
    // SAFETY: the caller's promise, and the task that this is for will have reserved the elements.
    let build: Build = Box::new(|operands| Box::new(unsafe { kernel.job(operands) }));
    Body::Host(Box::new(Queued { launch, build: Some(build), inherited: None, lease }))
}

type Build = Box<dyn FnOnce(Operands) -> Box<dyn Job> + Send>;

/// Holds the storages by `Arc`, since at exit Ruby frees even pinned handles.
struct Queued {
    launch: Launch,
    build: Option<Build>,
    inherited: Inherited,
    lease: Arc<dyn Lease>,
}

impl Work for Queued {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        let operands = self.launch.prepare(&mut self.inherited)?;
        Ok(self.build.take().map(|build| build(operands)))
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.launch.finish_on_host(outcome, self.inherited, self.build.is_none(), || self.lease.origin());
    }
}
