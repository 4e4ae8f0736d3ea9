//! Small writes that had to wait, kept in order for one resource.

use std::collections::VecDeque;
use std::sync::Arc;

use belay_core::Scalar;
use rustc_hash::FxHashMap;

use super::region_set::RegionSet;
use crate::batch::Batch;
use crate::sync::Instant;
use crate::work::TaskId;

/// The batches not yet applied. Each waits for the one before, and only the last can be open to more writes.
pub struct Log {
    sealed: VecDeque<Arc<Batch>>,
    open: Option<Batch>,
    /// Holds every logged element.
    pub regions: RegionSet,
    pub last_task: TaskId,
    /// When the last batch was opened, if it is for a GPU.
    pub opened_at: Option<Instant>,
    /// The latest batch and bits for each element. Built only when somebody reads, and only from where it left off.
    /// The bits are bytes, which need no padding.
    index: FxHashMap<usize, (u64, [u8; size_of::<Scalar>()])>,
    indexed: (u64, usize),
}

impl Log {
    pub fn new(last_task: TaskId) -> Self {
        let (sealed, index) = Default::default();
        Self { sealed, open: None, regions: RegionSet::default(), last_task, opened_at: None, index, indexed: (0, 0) }
    }

    /// Returns the bytes that the batch takes.
    pub fn open(&mut self, batch: Batch, task: TaskId) -> usize {
        self.seal();
        self.last_task = task;
        self.open.insert(batch).bytes()
    }

    #[inline]
    pub fn open_batch(&mut self) -> Option<&mut Batch> {
        self.open.as_mut()
    }

    pub fn seal(&mut self) {
        self.sealed.extend(self.open.take().map(Arc::new));
    }

    /// Whether this task's batch still takes writes.
    pub fn is_open(&self, task: TaskId) -> bool {
        self.last_task == task && self.open.is_some()
    }

    pub fn sealed_batch(&self, sequence: u64) -> Arc<Batch> {
        self.sealed[self.sealed.partition_point(|batch| batch.sequence < sequence)].clone()
    }

    /// Returns the bytes that it took.
    pub fn retire_oldest(&mut self) -> usize {
        self.sealed.pop_front().map_or(0, |batch| batch.bytes())
    }

    pub fn is_empty(&self) -> bool {
        self.sealed.is_empty() && self.open.is_none()
    }

    /// The sequence of the last unapplied batch that writes this element, and the bits that it writes.
    pub fn latest(&mut self, offset: usize) -> Option<(u64, Scalar)> {
        let (sequence, position) = self.indexed;
        let first = self.sealed.partition_point(|batch| batch.sequence < sequence);
        for batch in self.sealed.range(first..).map(|batch| &**batch).chain(&self.open) {
            for write in batch.writes_in(if batch.sequence == sequence { position } else { 0 }..batch.length) {
                self.index
                    .extend(write.elements().map(|(offset, bits)| (offset, (batch.sequence, bits.to_le_bytes()))));
            }
            self.indexed = (batch.sequence, batch.length);
        }
        let oldest = self.sealed.front().map(|batch| &**batch).or(self.open.as_ref())?.sequence;
        let &(sequence, bits) = self.index.get(&offset)?;
        (sequence >= oldest).then_some((sequence, Scalar::from_le_bytes(bits)))
    }
}
