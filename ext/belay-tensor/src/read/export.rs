//! An array's memory, unchanging and in place, for code outside the engine.
//!
//! That code has a bare address, so it is the array that moves at its next write. Writers thus wait for a copy at most,
//! and never for the reader of an export.

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use belay_core::{Job, Result};
use belay_engine::{self as engine, Task, Work};

use super::Watch;
use crate::storage::{Holder, Ownership, Snapshot};
use crate::{Array, Call};

/// An array's values as of one call, in row-major order on the CPU.
pub struct Export {
    pub array: Array,
    pub watch: Watch,
    start: Arc<AtomicPtr<u8>>,
    generation: u32,
    /// It comes to own the memory if the array moves.
    _snapshot: Arc<Snapshot>,
}

impl Export {
    /// A key that is the same for the exports of a storage between two writes, and the bytes that they keep alive.
    pub fn memory(&self) -> ((usize, u32), usize) {
        let bytes = if self.array.storage.is_foreign() { 0 } else { self.array.storage_bytes() };
        ((self.array.storage_id(), self.generation), bytes)
    }

    /// Once the watch has fired. A failure counts as seen.
    pub fn bytes(&self) -> Result<&[u8]> {
        assert!(self.watch.signal.has_fired());
        self.watch.outcome()?;
        if self.array.size() == 0 {
            return Ok(&[]);
        }
        // SAFETY: the elements were there and sound when the address was taken. The storage or the snapshot owns that
        // memory, and copy-on-write has kept every later write away from it.
        Ok(unsafe { std::slice::from_raw_parts(self.start.load(Acquire), self.array.nbytes()) })
    }
}

impl Array {
    /// As a read, this is not turned away by a full queue.
    pub fn export(&self, call: &Call) -> Result<Export> {
        // A small part of a storage is copied now, lest a write to the rest copy all of it.
        let can_move = self.storage.can_relocate() && self.nbytes() >= self.storage_bytes() / 2;
        let is_in_place = self.is_contiguous() && (can_move || self.storage.ownership == Ownership::Mapped);
        let array = if is_in_place { self.clone() } else { self.copy_for_reading(call, self.shape())? };
        array.start(call)?;
        let (watch, start) = (Watch::default(), Arc::<AtomicPtr<u8>>::default());
        let mut locate = Box::new(Locate { array: array.clone(), watch: watch.clone(), start: start.clone() });
        if array.is_ready() {
            let outcome = locate.start().map(drop);
            locate.complete(outcome);
        } else {
            engine::submit(Task::bookkeeping(array.access(false).into_iter().collect(), locate))?;
        }
        let (generation, _snapshot) = (array.storage.snapshots.generation(), Snapshot::new(&array, Holder::Export));
        Ok(Export { array, watch, start, generation, _snapshot })
    }
}

/// Stands in the queue as a reader, so that it finds the memory that holds the values as of its call.
struct Locate {
    array: Array,
    watch: Watch,
    start: Arc<AtomicPtr<u8>>,
}

impl Work for Locate {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        self.array.failure().map(|failure| self.watch.failure.set(failure));
        self.start.store(self.array.raw().first(), Release);
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {
        drop(self.array);
        self.watch.signal.fire();
    }
}
