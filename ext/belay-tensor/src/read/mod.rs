//! Getting values out, and finding out when they will be there.

#[allow(unsafe_code, reason = "it hands out memory that no task writes")]
mod export;
mod latch;

use std::sync::{Arc, OnceLock};

use belay_core::{Device, Job, Layout, Result};
use belay_engine::{self as engine, Failure, Signal, Task, Work};

pub use export::Export;
pub use latch::Latch;

use crate::{Array, Call, lazy};

/// Fires once every call so far has finished, but for lazy arrays that were fused.
pub fn when_drained() -> Arc<Signal> {
    lazy::materialize_pending();
    engine::when_drained()
}

/// How the writes queued before some moment turned out.
#[derive(Clone, Default)]
pub struct Watch {
    pub signal: Arc<Signal>,
    pub failure: Arc<OnceLock<Arc<Failure>>>,
}

impl Watch {
    /// Once the signal has fired. This counts as seeing the failure.
    pub fn outcome(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| failure.see())
    }

    /// Once the signal has fired: the failure, if there are no values. This does not count as seeing it.
    pub fn peek(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| failure.peek())
    }
}

/// Reads nothing, but stands in the queue as a reader, so that later writes cannot change what it finds.
struct Probe(Array, Watch);

impl Work for Probe {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        self.0.error().map(|failure| self.1.failure.set(failure));
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {
        drop(self.0);
        self.1.signal.fire();
    }
}

impl Array {
    /// Begins computing these elements, if that was being put off.
    pub fn start(&self, call: &Call) -> Result<()> {
        lazy::materialize(call, &self.storage)
    }

    /// As [`Array::start`], for a caller that cannot wait for memory to be freed.
    pub fn start_regardless(&self, call: &Call) {
        lazy::materialize_regardless(call, &self.storage);
    }

    pub fn watch(&self, call: &Call) -> Result<Watch> {
        self.start(call)?;
        if self.is_ready() {
            let failure = Arc::new(self.error().map_or_else(OnceLock::new, OnceLock::from));
            return Ok(Watch { signal: Signal::fired(), failure });
        }
        let watch = Watch::default();
        let (accesses, work) = (self.access(false).into_iter().collect(), Box::new(Probe(self.clone(), watch.clone())));
        engine::submit(Task::bookkeeping(accesses, work))?;
        Ok(watch)
    }

    /// These values as they are now, in an array on the CPU that is ready, or will be whatever is written later.
    pub fn for_reading(&self, call: &Call) -> Result<Array> {
        self.start(call)?;
        if self.device().is_cpu() && self.is_ready() {
            return Ok(self.clone());
        }
        self.peek_all(call).unwrap_or_else(|| self.copy_for_reading(call, self.shape()))
    }

    /// As [`Array::for_reading`], but always a copy, under a shape of the same size.
    pub fn copy_for_reading(&self, call: &Call, shape: &[usize]) -> Result<Array> {
        call.admit();
        let copy =
            call.unrecorded(|| if self.device().is_cpu() { self.copy(call) } else { self.to(call, Device::Cpu) });
        assert_eq!(belay_core::checked_size(shape)?, self.size());
        Ok(copy?.viewed(Layout::contiguous(shape)))
    }
}
