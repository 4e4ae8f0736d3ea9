//! The memory that arrays are views of, and the ways in which it changes hands.

mod blank;
mod custody;
mod elements;
mod loan;
mod mapping;
mod swap;

use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use belay_core::{DType, Device, Error, Layout, Result, bail};
use belay_cpu::memory::{self, Block, Charge};
use belay_cuda::{Buffer, Run};
use belay_engine::{self as engine, Batch, Errand, Failure, Memory, Resource, Slot};
use belay_files::Mmap;
use parking_lot::Mutex;

pub use blank::Blank;
pub use loan::{Loan, regain};
pub use mapping::map_file;

use crate::autograd::History;
use crate::fusion::Links;
use crate::processes::Shared;
use crate::{device, launch};
use custody::Custody;

/// Arrays this small live inside their storage, which saves an allocation where that is most of the cost.
const INLINE_BYTES: usize = 64;

#[expect(dead_code, reason = "the owners of host memory are only ever dropped")]
enum Owner {
    Nobody,
    Cache(Block),
    Pool(Slot),
    File(Arc<Mmap>),
    Gpu(Arc<Buffer>),
    Shared(Arc<Shared>),
}

/// The elements that an array and its views share. Memory is allocated when the first task that writes it starts.
pub struct Storage {
    resource: Resource,
    pub links: Links,
    pub custody: Custody,
    pub history: History,
    pub dtype: DType,
    device: Device,
    is_inline: bool,
    has_buffer: AtomicBool,
    is_published: AtomicBool,
    is_gradient: AtomicBool,
    /// How many writes to it are on a GPU and may yet turn out to have failed.
    pub unsure_writes: AtomicU32,
    bytes: usize,
    base: AtomicPtr<u8>,
    owner: Mutex<Owner>,
    inline: UnsafeCell<[u64; INLINE_BYTES / 8]>,
}

// SAFETY: the inline elements are reached only through raw pointers, under the engine's ordering like any others.
unsafe impl Sync for Storage {}

impl Storage {
    #[inline]
    pub fn new(dtype: DType, length: usize, device: Device) -> Self {
        let (resource, base, owner) = (Resource::default(), AtomicPtr::new(null_mut()), Mutex::new(Owner::Nobody));
        Self {
            resource,
            links: Links::default(),
            custody: Custody::default(),
            history: History::default(),
            dtype,
            device,
            is_inline: device.is_cpu() && length * dtype.size() <= INLINE_BYTES,
            has_buffer: AtomicBool::new(false),
            is_published: AtomicBool::new(false),
            is_gradient: AtomicBool::new(false),
            unsure_writes: AtomicU32::new(0),
            bytes: length * dtype.size(),
            base,
            owner,
            inline: UnsafeCell::new([0; _]),
        }
    }

    /// Elements that other processes can map.
    pub fn shared(dtype: DType, length: usize, device: Device, shared: Shared) -> Self {
        let base = AtomicPtr::new(if device.is_cpu() { shared.segment.start() } else { null_mut() });
        let (has_buffer, custody) = (shared.buffer.is_some().into(), Custody::shared());
        let owner = Mutex::new(Owner::Shared(Arc::new(shared)));
        Self { is_inline: false, has_buffer, base, owner, custody, ..Self::new(dtype, length, device) }
    }

    /// Only for a storage whose custody is shared.
    pub fn sharing(&self) -> Arc<Shared> {
        let Owner::Shared(shared) = &*self.owner.lock() else { unreachable!("the storage is shared") };
        shared.clone()
    }

    /// Null until allocated, and always on a GPU.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        if self.is_inline { self.inline.get().cast() } else { self.base.load(Acquire) }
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

    pub fn is_argument(&self) -> bool {
        matches!(*self.owner.lock(), Owner::Pool(_))
    }

    /// Refuses a call whose output would not fit, or is on a GPU that can no longer be used.
    #[inline]
    pub fn check_room(&self) -> Result<()> {
        if !self.is_allocated() && self.resource.is_idle() {
            return device::check_room(self.device, self.bytes);
        }
        device::memory_limit(self.device).map(drop)
    }

    /// Its memory on a GPU. Only a run on that GPU may be the first to ask.
    pub fn buffer(&self, run: &Run) -> Result<Arc<Buffer>> {
        // Not under the lock, which the program's threads take, as the driver can be slow.
        let allocate = || {
            let charge = engine::keep_promise(self, || run.charge(self.bytes))?;
            Buffer::new(charge).inspect_err(|_| engine::renew_promise(self))
        };
        let new = (!self.is_allocated()).then(allocate).transpose()?;
        let mut owner = self.owner.lock();
        if let (Owner::Nobody, Some(new)) = (&*owner, new) {
            *owner = Owner::Gpu(new);
            self.has_buffer.store(true, Release);
        }
        let buffer = match &*owner {
            Owner::Gpu(buffer) => Some(buffer),
            Owner::Shared(shared) => shared.buffer.as_ref(),
            _ => None,
        };
        Ok(buffer.expect("a GPU is given only its own arrays").clone())
    }

    /// On the CPU.
    #[inline]
    pub fn allocate(&self) -> Result<()> {
        if self.is_allocated() {
            return Ok(());
        }
        self.adopt_block(|| engine::keep_promise(self, || Charge::for_array(self.bytes)))
    }

    /// Allocates even a little beyond the limit, unless that would take what queued tasks were promised.
    pub fn overdraw(&self) -> Result<()> {
        if !self.device.is_cpu() || engine::promised_bytes(Device::Cpu) > 0 {
            bail!(MemoryFull, "{}", memory::over_limit(self.bytes));
        }
        self.adopt_block(|| Charge::overdrawn(self.bytes))
    }

    /// Allocates from the argument pool, for values that last only as long as the op that they were given to.
    pub fn allocate_argument(&self) -> Result<()> {
        self.adopt(|| Slot::take(self.bytes).map(|mut slot| (slot.as_mut_ptr().cast(), Owner::Pool(slot))))
    }

    fn adopt_block(&self, charge: impl FnOnce() -> Result<Charge>) -> Result<()> {
        self.adopt(|| Block::new(charge()?).map(|block| (block.as_ptr(), Owner::Cache(block))))
    }

    fn adopt(&self, allocate: impl FnOnce() -> Result<(*mut u8, Owner)>) -> Result<()> {
        assert!(self.device.is_cpu());
        let mut owner = self.owner.lock();
        if !self.is_allocated() {
            let base;
            (base, *owner) = allocate()?;
            self.base.store(base, Release);
        }
        Ok(())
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
        !self.base().is_null() || self.has_buffer.load(Acquire)
    }

    #[inline]
    fn device(&self) -> Device {
        self.device
    }

    fn send(self: Arc<Self>, batch: Arc<Batch>) -> Box<dyn Errand> {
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
