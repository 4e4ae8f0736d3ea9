//! A storage's memory: reserved when an operation is called, and allocated when it starts.

use std::any::Any;
use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use belay_core::{DType, Device, Result, bail};
use belay_cpu::memory::{self, Block, Charge};
use belay_cuda::{Buffer, Run};
use belay_engine::{self as engine, Memory, Slot};
use parking_lot::Mutex;

use super::{Storage, budget};

/// Arrays this small live inside their storage, which saves an allocation where that is most of the cost.
const INLINE_BYTES: usize = 64;

#[expect(dead_code, reason = "the owners of host memory are only ever dropped")]
enum Owner {
    Nobody,
    Cache(Block),
    Pool(Slot),
    Gpu(Arc<Buffer>),
    /// A mapped file, or memory that other processes share.
    External(Arc<dyn Any + Send + Sync>, Option<Arc<Buffer>>),
}

pub struct Allocation {
    is_inline: bool,
    has_buffer: AtomicBool,
    base: AtomicPtr<u8>,
    owner: Mutex<Owner>,
    inline: UnsafeCell<[u128; INLINE_BYTES / 16]>,
}

// SAFETY: the inline elements are reached only through raw pointers, under the engine's ordering like any others.
unsafe impl Sync for Allocation {}

impl Allocation {
    #[inline]
    pub fn new(device: Device, bytes: usize) -> Self {
        let (has_buffer, base, inline) = Default::default();
        Self {
            is_inline: device.is_cpu() && bytes <= INLINE_BYTES,
            has_buffer,
            base,
            owner: Owner::Nobody.into(),
            inline,
        }
    }
}

impl Storage {
    /// Elements at `base` on the CPU, or in `buffer` on a GPU, which `owner` keeps alive.
    pub(super) fn external(
        dtype: DType,
        length: usize,
        device: Device,
        base: *mut u8,
        buffer: Option<Arc<Buffer>>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        let (base, has_buffer) =
            (if device.is_cpu() { base } else { std::ptr::null_mut() }.into(), buffer.is_some().into());
        let owner = Owner::External(owner, buffer).into();
        let allocation = Allocation { is_inline: false, has_buffer, base, owner, inline: Default::default() };
        Self { allocation, ..Self::new(dtype, length, device) }
    }

    pub fn external_owner<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        let Owner::External(owner, _) = &*self.allocation.owner.lock() else { return None };
        owner.clone().downcast().ok()
    }

    /// Null until allocated, and always on a GPU.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        if self.is_inline() { self.allocation.inline.get().cast() } else { self.allocation.base.load(Acquire) }
    }

    #[inline]
    pub(super) fn is_inline(&self) -> bool {
        self.allocation.is_inline
    }

    #[inline]
    pub(super) fn has_memory(&self) -> bool {
        !self.base().is_null() || self.allocation.has_buffer.load(Acquire)
    }

    pub fn is_argument(&self) -> bool {
        matches!(*self.allocation.owner.lock(), Owner::Pool(_))
    }

    /// # Safety
    /// Both have the same size, are allocated and can swap, and nobody else is using any element of either.
    pub(super) unsafe fn swap_memory(&self, other: &Self) {
        let (ours, theirs) = (&self.allocation, &other.allocation);
        std::mem::swap(&mut *ours.owner.lock(), &mut *theirs.owner.lock());
        ours.base.store(theirs.base.swap(self.base(), Release), Release);
    }

    /// For a storage that will not be allocated after all: its lazy array was fused, or its task failed first.
    pub fn unreserve(&self) {}

    /// Refuses a call whose output would not fit, or is on a GPU that can no longer be used.
    #[inline]
    pub fn reserve(&self) -> Result<()> {
        if !self.is_allocated() && self.resource.is_idle() {
            return budget::check_room(self.device, self.bytes);
        }
        budget::memory_limit(self.device).map(drop)
    }

    /// Its memory on a GPU. Only a run on that GPU may be the first to ask.
    pub fn buffer(&self, run: &Run) -> Result<Arc<Buffer>> {
        // Not under the lock, which the program's threads take, as the driver can be slow.
        let allocate = || {
            let charge = engine::keep_promise(self, || run.charge(self.bytes))?;
            Buffer::new(charge).inspect_err(|_| engine::renew_promise(self))
        };
        let new = (!self.is_allocated()).then(allocate).transpose()?;
        let mut owner = self.allocation.owner.lock();
        if let (Owner::Nobody, Some(new)) = (&*owner, new) {
            *owner = Owner::Gpu(new);
            self.allocation.has_buffer.store(true, Release);
        }
        let buffer = match &*owner {
            Owner::Gpu(buffer) => Some(buffer),
            Owner::External(_, buffer) => buffer.as_ref(),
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
        let mut owner = self.allocation.owner.lock();
        if !self.is_allocated() {
            let base;
            (base, *owner) = allocate()?;
            self.allocation.base.store(base, Release);
        }
        Ok(())
    }
}
