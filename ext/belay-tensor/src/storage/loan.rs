//! Lending an array's memory, unchanging and in place, to code outside the engine.
//!
//! The borrower has a bare address, so it is the array that moves: its next write first queues a copy of the storage to
//! new memory, and leaves the old to the borrowers. Writers thus wait for a copy at most, and never for a borrower.

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use belay_core::{Job, Result, bail};
use belay_engine::{self as engine, Memory, Task, Work};

use super::custody::Keeper;
use super::{Blank, Storage};
use crate::{Array, Call, Watch};

const CHUNK_BYTES: usize = 2 << 20;

/// An array's values as of one call, in row-major order on the CPU.
pub struct Loan {
    pub array: Array,
    pub watch: Watch,
    start: Arc<AtomicPtr<u8>>,
    keeper: Arc<Keeper>,
}

impl Loan {
    /// The same for the loans of a storage between two writes, and the bytes that they keep from being freed.
    pub(crate) fn memory(&self) -> (usize, usize) {
        let bytes = if self.array.storage.custody.is_mapped() { 0 } else { self.array.storage_bytes() };
        (Arc::as_ptr(&self.keeper).addr(), bytes)
    }

    /// Once the watch has fired. A failure counts as seen.
    pub fn bytes(&self) -> Result<&[u8]> {
        assert!(self.watch.signal.has_fired());
        self.watch.outcome()?;
        if self.array.size() == 0 {
            return Ok(&[]);
        }
        // SAFETY: the elements were there and sound when the address was taken. The storage or the keeper owns that
        // memory, and `regain` has kept every later write away from it.
        Ok(unsafe { std::slice::from_raw_parts(self.start.load(Acquire), self.array.nbytes()) })
    }
}

impl Array {
    /// As a read, this is not turned away by a full queue.
    fn lend(&self, call: &Call) -> Result<Loan> {
        let can_move_out = self.storage.can_swap() || !self.storage.custody.is_sole();
        let is_lendable = can_move_out && self.is_contiguous() && !self.storage.custody.is_shared();
        let array = if is_lendable { self.clone() } else { self.copy_for_reading(call, self.shape())? };
        array.start(call)?;
        let (watch, start) = (Watch::default(), Arc::<AtomicPtr<u8>>::default());
        let mut locate = Box::new(Locate { array: array.clone(), watch: watch.clone(), start: start.clone() });
        if array.is_ready() {
            let outcome = locate.start().map(drop);
            locate.complete(outcome);
        } else {
            engine::submit(Task::bookkeeping(array.access(false).into_iter().collect(), locate))?;
        }
        Ok(Loan { keeper: array.storage.custody.lend(), array, watch, start })
    }

    /// A small part of a storage is copied now, lest a write to the rest copy all of it.
    pub fn lend_or_copy(&self, call: &Call) -> Result<Loan> {
        let is_small_part = self.nbytes() < self.storage_bytes() / 2 && !self.storage.custody.is_mapped();
        if is_small_part { self.copy_for_reading(call, self.shape())?.lend(call) } else { self.lend(call) }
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

/// Makes a storage's memory its own, before a write is queued or made.
#[inline]
pub fn regain(storage: &Arc<Storage>) -> Result<()> {
    if storage.custody.is_sole() { Ok(()) } else { move_out(storage) }
}

#[cold]
fn move_out(storage: &Arc<Storage>) -> Result<()> {
    let custody = &storage.custody;
    if custody.is_mapped() {
        bail!(Frozen, "can't modify an array that is mapped from a file");
    }
    if custody.is_shared() {
        return Ok(());
    }
    if let Some(keeper) = custody.keeper() {
        // Allocated now, since a move that failed later would leave the write to land on the borrowers.
        let whole = Array::whole(storage.clone());
        let spare = Blank::new(whole.shape(), whole.dtype())?.into_array();
        let (accesses, cost) = (whole.access(true).into_iter().collect(), whole.nbytes() as u64 / 8);
        let work = Box::new(Move(Some(Copying { whole, spare: spare.clone(), has_copied: false })));
        engine::submit(Task { cost, ..Task::bookkeeping(accesses, work) })?;
        keeper.get_or_init(|| spare);
    }
    custody.end_loans();
    Ok(())
}

struct Move(Option<Copying>);

impl Work for Move {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        // The keeper has the only other hold on the spare, for as long as any loan lasts.
        let is_needed = |it: &Copying| it.whole.storage.is_allocated() && Arc::strong_count(&it.spare.storage) > 1;
        Ok(self.0.take().filter(is_needed).map(|copying| Box::new(copying) as _))
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}

struct Copying {
    whole: Array,
    spare: Array,
    has_copied: bool,
}

impl Job for Copying {
    fn next_phase(&mut self) -> Result<usize> {
        if !std::mem::replace(&mut self.has_copied, true) {
            return Ok(self.whole.nbytes().div_ceil(CHUNK_BYTES));
        }
        // SAFETY: both are allocated, of one size and not inline. The task has reserved the one, and the keeper never
        // looks into the other. Borrowers go on reading the old memory, which only changes its owner.
        unsafe { self.whole.storage.swap_memory(&self.spare.storage) };
        Ok(0)
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let start = chunk * CHUNK_BYTES;
        let count = CHUNK_BYTES.min(self.whole.nbytes() - start);
        // SAFETY: as above, and each chunk has a range of its own.
        unsafe {
            self.whole.storage.base().add(start).copy_to_nonoverlapping(self.spare.storage.base().add(start), count)
        };
        Ok(())
    }
}
