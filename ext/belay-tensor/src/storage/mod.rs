//! The memory that arrays are views of, and the ways in which it changes hands.

mod allocation;
mod blank;
pub mod budget;
mod custody;
mod elements;
mod loan;
mod mapping;
mod swap;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use belay_core::{DType, Device, Error, Layout, Result};
use belay_engine::{Batch, Failure, GpuTask, Memory, Resource};

pub use blank::Blank;
pub use loan::{Loan, regain};
pub use mapping::map_file;

use crate::autograd::History;
use crate::fusion::Links;
use crate::launch;
use allocation::Allocation;
use custody::Custody;

/// The elements that an array and its views share. Memory is allocated when the first task that writes it starts.
pub struct Storage {
    resource: Resource,
    pub links: Links,
    pub custody: Custody,
    pub history: History,
    pub dtype: DType,
    device: Device,
    is_published: AtomicBool,
    is_gradient: AtomicBool,
    /// How many writes to it are on a GPU and may yet turn out to have failed.
    pub unsure_writes: AtomicU32,
    bytes: usize,
    allocation: Allocation,
}

impl Storage {
    #[inline]
    pub fn new(dtype: DType, length: usize, device: Device) -> Self {
        Self {
            resource: Resource::default(),
            links: Links::default(),
            custody: Custody::default(),
            history: History::default(),
            dtype,
            device,
            is_published: AtomicBool::new(false),
            is_gradient: AtomicBool::new(false),
            unsure_writes: AtomicU32::new(0),
            bytes: length * dtype.size(),
            allocation: Allocation::new(device, length * dtype.size()),
        }
    }

    /// Elements that other processes can map.
    pub fn shared(dtype: DType, length: usize, device: Device, shared: crate::processes::Shared) -> Self {
        let (base, buffer) = (shared.segment.start(), shared.buffer.clone());
        let storage = Self::external(dtype, length, device, base, buffer, Arc::new(shared));
        Self { custody: Custody::shared(), ..storage }
    }

    pub fn sharing(&self) -> Arc<crate::processes::Shared> {
        self.external_owner().expect("the storage is shared")
    }

    /// Whether the elements are as the last call left them. On the CPU, a call may then read them with no further check.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        !self.links.is_deferred() && self.resource.is_idle() && !self.resource.has_faults()
    }

    /// Whether a call may write them on the spot.
    #[inline]
    pub fn is_free(&self) -> bool {
        self.is_at_rest()
            && !self.links.has_readers()
            && self.device.is_cpu()
            && self.custody.is_sole()
            && !self.history.is_watched()
    }

    #[inline]
    pub fn publish(&self) {
        self.is_published.store(true, Relaxed);
    }

    /// A write that `body` queues fails the elements if it fails, as if they were its result.
    pub fn as_result<T>(&self, body: impl FnOnce() -> T) -> T {
        let was_published = self.is_published.swap(false, Relaxed);
        let value = body();
        self.is_published.store(was_published, Relaxed);
        value
    }

    pub fn mark_as_gradient(&self) {
        self.is_gradient.store(true, Relaxed);
    }

    /// Whether a write that fails must leave the values as they were, since they are the program's. Any other array is
    /// a result, and fails. So does a gradient, or else a step would go on with an old one.
    #[inline]
    pub fn keeps_values(&self) -> bool {
        self.is_published.load(Relaxed) && !self.is_gradient.load(Relaxed)
    }

    /// Whether every element that a layout reaches exists here.
    #[inline]
    pub fn holds(&self, layout: &Layout) -> bool {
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
        launch::replay(self, batch)
    }

    fn report(&self, error: Error, origin: &dyn Fn() -> String) -> Arc<Failure> {
        launch::report_failure(error, origin)
    }

    unsafe fn apply(&self, batch: &Batch) -> Result<()> {
        self.allocate()?;
        // SAFETY: every logged write was to a view of this storage, and the caller has reserved those elements.
        batch.writes().for_each(|write| unsafe { self.store_run(write) });
        Ok(())
    }
}
