use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use belay_core::{DType, Device, Layout, MAX_AXES, Region, Result, bail, checked_size};
use belay_cpu::View;
use belay_engine::{self as engine, Access, Memory, ScopeId};

use super::{Storage, memory_limit};

/// A view of a storage. Its layout never reaches outside that storage.
#[derive(Clone)]
pub struct Array {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Layout,
    /// The tape's entry for it, shared with its views. With none, it has the storage's.
    pub(crate) grad_fn: Option<Arc<dyn Any + Send + Sync>>,
    /// Marks the views of a traced block's argument, which the block may also reach in another way. Otherwise 0.
    pub(crate) tag: u64,
}

impl Array {
    /// `layout` must reach only the storage's elements.
    #[inline]
    pub fn over(storage: Arc<Storage>, layout: Layout) -> Self {
        Self { storage, layout, grad_fn: None, tag: 0 }
    }

    /// A new contiguous array with no memory yet. A task must write all of it before anybody else sees it.
    #[inline]
    pub fn unwritten(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        let size = Self::check_fits(shape, dtype, device)?;
        Ok(Self::over(Storage::new_arc(dtype, size, device), Layout::contiguous(shape)))
    }

    /// All of a storage, on one axis.
    pub fn whole(storage: Arc<Storage>) -> Self {
        let layout = Layout::contiguous(&[storage.length()]);
        Self::over(storage, layout)
    }

    /// The number of elements, if there could ever be memory for them.
    #[inline]
    pub fn check_fits(shape: &[usize], dtype: DType, device: Device) -> Result<usize> {
        let size = checked_size(shape)?;
        let (bytes, limit) = (size * dtype.size(), memory_limit(device)?);
        if bytes > limit {
            let name = device.budget().limit_name();
            bail!(OutOfMemory, "an array of {dtype} with shape {shape:?} needs {bytes} bytes, and {name} is {limit}");
        }
        Ok(size)
    }

    /// Another view of the same storage. `layout` must reach only elements that this one's does.
    pub fn viewed(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout, grad_fn: self.grad_fn.clone(), tag: self.tag }
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        Ok(self.viewed(self.layout.broadcast_to(shape)?))
    }

    /// With one position on each axis that is broadcast.
    pub(crate) fn unbroadcast(&self) -> Self {
        let mut distinct = self.clone();
        let broadcast = distinct.layout.shape.iter_mut().zip(&self.layout.strides).filter(|(_, stride)| **stride == 0);
        broadcast.for_each(|(length, _)| *length = 1.min(*length));
        distinct
    }

    /// Errs for an array that a user may not have.
    #[inline]
    pub fn check_axes(&self) -> Result<()> {
        if self.ndim() > MAX_AXES {
            bail!(Shape, "an array can have {MAX_AXES} axes, not {}", self.ndim());
        }
        Ok(())
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.storage.dtype
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.storage.device()
    }

    /// Whether its storage has been computed, has no task queued on it and has no failed element.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        self.storage.is_at_rest()
    }

    /// Whether it is at rest on the CPU, and a write to it needs no copy or record.
    #[inline]
    pub fn is_free(&self) -> bool {
        self.storage.is_free()
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    #[inline]
    pub fn ndim(&self) -> usize {
        self.layout.ndim()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    #[inline]
    pub fn nbytes(&self) -> usize {
        self.size() * self.dtype().size()
    }

    /// Tells its storage from all others that are alive.
    pub fn storage_id(&self) -> usize {
        Arc::as_ptr(&self.storage).addr()
    }

    /// For when the program gets hold of it, in this scope. From then on a write that fails changes nothing.
    #[inline]
    pub fn publish(&self, scope: Option<ScopeId>) {
        self.storage.set_made_in(scope.filter(|_| !self.storage.is_visible()));
        self.storage.is_published.store(true, Relaxed);
    }

    /// For when it is frozen or begins to have a gradient, which a compiled block that uses it has to notice.
    pub fn change_epoch(&self) {
        static LATEST: AtomicU64 = AtomicU64::new(0);
        self.storage.epoch.store(LATEST.fetch_add(1, Relaxed) + 1, Relaxed);
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.storage.epoch.load(Relaxed)
    }

    /// The bytes that this view keeps alive.
    #[inline]
    pub fn storage_bytes(&self) -> usize {
        self.storage.bytes()
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// Whether it is all of its storage, in order.
    pub(crate) fn is_whole(&self) -> bool {
        self.nbytes() == self.storage.bytes() && self.is_contiguous()
    }

    #[inline]
    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    pub fn is_same_view(&self, other: &Self) -> bool {
        self.shares_storage(other) && self.layout == other.layout
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        self.shares_storage(other) && self.region().overlaps(&other.region())
    }

    /// The elements that are tracked and can fail. An empty storage has a notional one, so that its op can fail too.
    #[inline]
    pub(crate) fn footprint(&self) -> &Layout {
        static NOTIONAL: LazyLock<Layout> = LazyLock::new(|| Layout::at(0));
        if self.storage.bytes() == 0 { &NOTIONAL } else { &self.layout }
    }

    pub(crate) fn region(&self) -> Region {
        Region::of(self.footprint())
    }

    /// Whether every write queued so far to these elements is done.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.is_clear(false)
    }

    /// Whether no queued task stands in the way of reading, or of writing, these elements.
    #[inline]
    pub(crate) fn is_clear(&self, writes: bool) -> bool {
        !self.storage.is_lazy() && engine::is_clear(self.storage.resource(), || self.region(), writes)
    }

    pub(crate) fn access(&self, writes: bool) -> Option<Access> {
        (self.footprint().size() > 0).then(|| Access { memory: self.storage.clone(), region: self.region(), writes })
    }

    pub fn raw(&self) -> View {
        assert!(self.device().is_cpu());
        View { base: self.storage.base(), dtype: self.dtype(), layout: self.layout.clone() }
    }

    /// Allocates it, if that is yet to be done.
    pub(crate) fn on_gpu(&self, run: &belay_cuda::Run) -> Result<belay_cuda::View> {
        Ok(belay_cuda::View { buffer: self.storage.buffer(run)?, dtype: self.dtype(), layout: self.layout.clone() })
    }

    /// Resolves an axis that may count from the end.
    pub fn axis(&self, axis: i64) -> Result<usize> {
        resolve_axis(axis, self.ndim())
    }
}

pub fn resolve_axis(axis: i64, ndim: usize) -> Result<usize> {
    match resolve_position(axis, ndim) {
        Some(axis) => Ok(axis),
        None if ndim == 1 => bail!(Index, "axis {axis} is out of range for an array with 1 axis"),
        None => bail!(Index, "axis {axis} is out of range for an array with {ndim} axes"),
    }
}

/// Resolves distinct axes.
pub fn resolve_axes(axes: &[i64], ndim: usize) -> Result<Vec<usize>> {
    let mut resolved = Vec::new();
    for &axis in axes {
        let axis = resolve_axis(axis, ndim)?;
        if resolved.contains(&axis) {
            bail!(Argument, "axis {axis} is given twice");
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

#[inline]
pub fn resolve_position(position: i64, length: usize) -> Option<usize> {
    let resolved = if position < 0 { position + length as i64 } else { position } as usize;
    (resolved < length).then_some(resolved)
}
