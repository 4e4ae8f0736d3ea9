//! Giving a stale snapshot an array of its own.

use std::sync::Arc;

use belay_core::{Job, Result};
use belay_engine::{self as engine, Access, Lease, Task, Work};

use super::{Array, Snapshot, Stale, Storage, piece_bytes, read_piece, report_failure};

impl Snapshot {
    /// Its values. If it is stale, this queues the task that restores them. That is refused if memory is short, unless
    /// it is done `regardless`.
    pub fn restored(&self, lease: impl FnOnce() -> Arc<dyn Lease>, regardless: bool) -> Result<Array> {
        let (view, stale) = (self.view.lock().clone(), self.stale.lock().clone());
        let Some(stale) = stale else { return Ok(view) };
        let known = stale.version.restored.lock().get(&stale.region).and_then(|storage| storage.upgrade());
        let storage = known.map_or_else(|| Restore::queue(&view, &stale, lease(), regardless), Ok)?;
        stale.version.restored.lock().insert(stale.region, Arc::downgrade(&storage));
        let restored = Array::over(storage, view.region().packed(&view.layout));
        *self.view.lock() = restored.clone();
        *self.stale.lock() = None;
        Ok(restored)
    }
}

#[derive(Clone)]
struct Restore {
    source: Array,
    stale: Option<Stale>,
    output: Array,
    /// 0 until the job has begun.
    piece_bytes: usize,
    lease: Arc<dyn Lease>,
}

impl Restore {
    fn queue(source: &Array, stale: &Stale, lease: Arc<dyn Lease>, regardless: bool) -> Result<Arc<Storage>> {
        let region = source.region();
        let output = Array::whole(Storage::new_arc(source.dtype(), region.size(), source.device()));
        if !regardless {
            output.storage.reserve()?;
        }
        let read = Access { memory: source.storage.clone(), region, writes: false };
        let (accesses, cost) = (output.access(true).into_iter().chain([read]).collect(), output.nbytes() as u64 / 8);
        let (source, stale, storage) = (source.clone(), Some(stale.clone()), output.storage.clone());
        let work = Box::new(Self { source, stale, output, piece_bytes: 0, lease });
        engine::submit(Task { cost, ..Task::bookkeeping(accesses, work) }).map(|()| storage)
    }

    fn stale(&self) -> &Stale {
        self.stale.as_ref().expect("only a stale snapshot is restored")
    }
}

impl Work for Restore {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        self.output.storage.allocate()?;
        // With no memory the source has failed whole, and so will the output.
        Ok(self.source.storage.has_memory().then(|| Box::new(self.clone()) as Box<dyn Job>))
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        let Self { source, output, .. } = &*self;
        if let Err(error) = outcome {
            return output.storage.resource.fail(&output.layout, &report_failure(error, || self.lease.origin()));
        }
        // If the version has yet to get its errors, no later write has begun.
        let (errors, region) = match self.stale().version.errors.get() {
            Some(errors) => (errors.clone(), self.stale().region),
            None => (source.storage.resource.errors(), source.region()),
        };
        errors.inspect(|errors| output.storage.resource.copy_errors(errors, region.runs(0..region.size())));
    }
}

impl Job for Restore {
    fn next_phase(&mut self) -> Result<usize> {
        let has_run = self.piece_bytes > 0;
        self.piece_bytes = piece_bytes(&self.stale);
        Ok(if has_run { 0 } else { self.output.nbytes().div_ceil(self.piece_bytes) })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let (start, size, region) = (chunk * self.piece_bytes, self.output.dtype().size(), self.stale().region);
        // The source may be a copy of only a part of the storage that the log is about.
        let shift = region.bounds().start - self.source.region().bounds().start;
        let base = self.source.storage.base().wrapping_sub(shift * size);
        let length = self.piece_bytes.min(self.output.nbytes() - start);
        // SAFETY: each chunk has its own part of the output, which is allocated. The task reads the source's whole region,
        // so nothing is writing that.
        unsafe {
            let out = std::slice::from_raw_parts_mut(self.output.storage.base().add(start), length);
            read_piece(|| &self.stale, (base, region, size), start / size, out);
        }
        Ok(())
    }
}
