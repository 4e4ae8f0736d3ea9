//! The errors of elements. A *failed* element has no value. One with a *pending error* has a value, but a write to it
//! or to its sources changed nothing.

use std::sync::Arc;

use belay_core::{Error, ErrorKind, Layout, Result};
use belay_cpu::memory::headroom;
use belay_engine::{Failure, Memory};

use super::Array;

/// A long queue that runs out of memory would use up the process's headroom if each of its ops said so.
pub fn report_failure(error: Error, origin: impl FnOnce() -> String) -> Arc<Failure> {
    if matches!(error.kind(), ErrorKind::Exhausted | ErrorKind::OutOfMemory) && headroom::is_running_out() {
        Failure::report_exhaustion()
    } else {
        Failure::report(error, &origin())
    }
}

impl Array {
    #[inline]
    pub fn failure(&self) -> Option<Arc<Failure>> {
        self.storage.resource().failure_in(self.footprint())
    }

    #[inline]
    pub(crate) fn pending_error(&self) -> Option<Arc<Failure>> {
        self.storage.resource().pending_error_in(self.footprint())
    }

    pub(crate) fn add_pending_error(&self, error: &Arc<Failure>) {
        self.storage.resource().add_pending_error(self.footprint(), error);
    }

    /// What a read of these elements would raise.
    #[inline]
    pub(crate) fn error(&self) -> Option<Arc<Failure>> {
        self.failure().or_else(|| self.pending_error())
    }

    /// Raises the error of any of these elements, which counts as seeing it.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.error().map_or(Ok(()), |failure| failure.see())
    }

    /// Fails each element of this new, contiguous copy whose original has failed.
    pub(crate) fn copy_failures_of(&self, source: &Array) {
        let Some(failure) = source.failure() else { return };
        if source.size() == 0 {
            return self.storage.resource().fail(self.footprint(), &failure);
        }
        let failure_at = |offset| source.storage.resource().failure_in(&Layout::at(offset));
        let mut failures = source.layout.offsets().map(failure_at).enumerate().peekable();
        while let Some((start, failure)) = failures.next() {
            let Some(failure) = failure else { continue };
            let is_same = |(_, next): &(_, Option<_>)| next.as_ref().is_some_and(|next| Arc::ptr_eq(next, &failure));
            let mut run = Layout::at(start);
            run.push(1 + std::iter::from_fn(|| failures.next_if(is_same)).count(), 1);
            self.storage.resource().fail(&run, &failure);
        }
    }
}
