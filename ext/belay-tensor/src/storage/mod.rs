//! Arrays, and the memory that they are views of.

mod allocation;
mod array;
mod attachment;
mod capture;
mod elements;
mod errors;
mod overlap;
mod probe;
mod relocate;
mod replay;
mod restore;
mod rewind;
mod run;
mod snapshot;
mod undo_log;
mod uninit;
mod weak_list;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use belay_core::{DType, Device, Error, Layout, Result};
use belay_cuda::Buffer;
use belay_engine::{Batch, Failure, GpuTask, Memory, Resource, ScopeId};

pub use allocation::memory_limit;
pub use array::{Array, resolve_axes, resolve_axis, resolve_position};
pub(crate) use errors::report_failure;
pub use overlap::find_overlap;
pub(crate) use replay::LazyRun;
pub(crate) use rewind::{piece_bytes, read_piece};
pub(crate) use run::{Run, Runs};
pub(crate) use snapshot::{Duty, Holder, Snapshot, Stale};
pub use undo_log::IS_COLLECTION_WANTED;
pub(crate) use undo_log::{COLLECTED_FROM, Recorder, log_bytes};
pub(crate) use uninit::CURRENT_TRACE;
pub use uninit::Uninit;
pub(crate) use weak_list::WeakList;

use allocation::Allocation;
use attachment::Attachment;
use snapshot::Snapshots;

/// Each trace takes a run of numbers: its own, and then a tag for each argument.
pub(crate) static NEXT_TRACE: AtomicU64 = AtomicU64::new(1);

/// Who may write a storage's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    Owned,
    /// It lies in a file, and this process may only read it.
    Mapped,
    /// It never moves, and other processes may write it at any time.
    Shared,
}

/// The elements that an array and its views share. Memory is allocated when the first task that writes it starts.
pub struct Storage {
    resource: Resource,
    /// Flagged while it is a lazy array, with the expression that will compute it.
    pub(crate) lazy: Attachment,
    /// Flagged while the tape must hear of the next write.
    pub(crate) history: Attachment,
    pub(crate) snapshots: Snapshots,
    pub ownership: Ownership,
    pub dtype: DType,
    device: Device,
    is_published: AtomicBool,
    is_gradient: AtomicBool,
    is_result: AtomicBool,
    /// The parts of the id of the scope that it was made in.
    made_in: [AtomicU64; 2],
    /// How many writes to it are on a GPU and may yet turn out to have failed.
    pub(crate) unsure_writes: AtomicU32,
    /// The number of the trace in which it was filled on the spot, or 0.
    pub(crate) filled_in: AtomicU64,
    /// What `NEXT_TRACE` was when it was made.
    pub(crate) made_before: u64,
    epoch: AtomicU64,
    bytes: usize,
    allocation: Allocation,
}

impl Storage {
    /// Built in place, since moving what has just been written field by field stalls the CPU.
    pub(crate) fn new_arc(dtype: DType, length: usize, device: Device) -> Arc<Self> {
        let storage = Arc::<Self>::new_uninit();
        // SAFETY: nothing else has the new allocation, and this writes all of it.
        unsafe {
            Arc::as_ptr(&storage).cast::<Self>().cast_mut().write(Self::new(dtype, length, device));
            storage.assume_init()
        }
    }

    #[inline(always)]
    fn new(dtype: DType, length: usize, device: Device) -> Self {
        Self {
            resource: Resource::default(),
            lazy: Attachment::default(),
            history: Attachment::default(),
            snapshots: Snapshots::default(),
            ownership: Ownership::Owned,
            dtype,
            device,
            is_published: AtomicBool::new(false),
            is_gradient: AtomicBool::new(false),
            is_result: AtomicBool::new(false),
            made_in: Default::default(),
            unsure_writes: AtomicU32::new(0),
            filled_in: AtomicU64::new(0),
            made_before: NEXT_TRACE.load(Relaxed),
            epoch: AtomicU64::new(0),
            bytes: length * dtype.size(),
            allocation: Allocation::new(device, length * dtype.size()),
        }
    }

    /// Elements that something else has allocated: in `buffer` if they are on a GPU, and otherwise at `base`.
    ///
    /// # Safety
    /// `length` aligned elements stay there for as long as `owner` lives, and can be written unless they are mapped.
    pub unsafe fn foreign(
        (dtype, length): (DType, usize),
        (device, base, buffer): (Device, *mut u8, Option<Arc<Buffer>>),
        ownership: Ownership,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        Self { ownership, ..Self::external(dtype, length, device, base, buffer, owner) }
    }

    /// Whether code outside this process could change it.
    #[inline]
    pub(crate) fn is_foreign(&self) -> bool {
        self.ownership != Ownership::Owned
    }

    /// Once this is false, the task that computes the storage can be seen in the engine.
    #[inline]
    pub(crate) fn is_lazy(&self) -> bool {
        self.lazy.is_flagged()
    }

    /// Whether the elements are as the last call left them. On the CPU, a call may then read them with no further check.
    #[inline]
    fn is_at_rest(&self) -> bool {
        !self.is_lazy() && self.resource.is_idle() && !self.resource.has_errors()
    }

    /// Whether a call may write them on the spot.
    #[inline]
    pub(crate) fn is_free(&self) -> bool {
        self.is_at_rest()
            && !self.snapshots.exist()
            && self.device.is_cpu()
            && !self.is_foreign()
            && !self.history.is_flagged()
    }

    /// A write that `body` queues fails the elements if it fails, as if they were its result.
    pub(crate) fn as_result<T>(&self, body: impl FnOnce() -> T) -> T {
        let was_result = self.is_result.swap(true, Relaxed);
        let value = body();
        self.is_result.store(was_result, Relaxed);
        value
    }

    pub(crate) fn mark_as_gradient(&self) {
        self.is_gradient.store(true, Relaxed);
    }

    /// Whether a write that fails must leave the values as they were, since they are the program's. Any other array is
    /// a result, and fails. So does a gradient, or else a step would go on with an old one.
    #[inline]
    pub(crate) fn keeps_values(&self) -> bool {
        self.is_published.load(Relaxed) && !self.is_gradient.load(Relaxed) && !self.is_result.load(Relaxed)
    }

    /// Whether the program has it, or can ask for it.
    #[inline]
    pub(crate) fn is_visible(&self) -> bool {
        self.is_published.load(Relaxed) || self.is_gradient.load(Relaxed)
    }

    pub fn made_in(&self) -> ScopeId {
        let [outermost, number] = self.made_in.each_ref().map(|part| part.load(Relaxed));
        ScopeId { outermost, number }
    }

    /// Lets that scope cancel its own writes to this new storage, unless other processes see them.
    #[inline]
    pub(crate) fn set_made_in(&self, scope: Option<ScopeId>) {
        if let Some(ScopeId { outermost, number }) = scope.filter(|_| !self.is_foreign()) {
            self.made_in.iter().zip([outermost, number]).for_each(|(part, value)| part.store(value, Relaxed));
        }
    }

    /// Whether every element that a layout reaches exists here.
    #[inline]
    pub(crate) fn holds(&self, layout: &Layout) -> bool {
        let (mut least, mut most) = (layout.offset as i128, layout.offset as i128);
        for (length, stride) in layout.axes() {
            let Some(steps) = length.checked_sub(1) else { return true };
            let end = if stride < 0 { &mut least } else { &mut most };
            *end = end.saturating_add(steps as i128 * stride as i128);
        }
        least >= 0 && most < self.length() as i128
    }

    /// The number of elements.
    #[inline]
    pub fn length(&self) -> usize {
        self.bytes >> self.dtype.size().ilog2()
    }
}

impl Memory for Storage {
    #[inline]
    fn resource(&self) -> &Resource {
        &self.resource
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    fn is_allocated(&self) -> bool {
        self.has_memory()
    }

    #[inline]
    fn device(&self) -> Device {
        self.device
    }

    fn send(self: Arc<Self>, batch: Arc<Batch>) -> Box<dyn GpuTask> {
        replay::on_gpu(self, batch)
    }

    fn report(&self, error: Error, origin: &dyn Fn() -> String) -> Arc<Failure> {
        report_failure(error, origin)
    }

    unsafe fn apply(&self, batch: &Batch) -> Result<()> {
        self.allocate()?;
        for (tag, writes) in batch.tagged_writes() {
            let recorder = tag.and_then(|tag| tag.downcast_ref());
            // SAFETY: every logged write was to a view of this storage, and was tagged with the recorder that this gave it.
            // The caller has exclusive use of those elements.
            writes.for_each(|write| unsafe { self.store_run(write, recorder) });
        }
        Ok(())
    }
}
