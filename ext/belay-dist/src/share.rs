//! Sharing, exporting and importing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use belay_core::{Device, Layout, Result, bail};
use belay_cuda::memory::ipc;
use belay_engine::{Memory, Signal, pause::Active};
use belay_files::handle::Handle;
use belay_peers::Segment;

use crate::memory::Shared;
use crate::{group, memory};
use belay_tensor::storage::{Ownership, Storage};
use belay_tensor::{Array, Call, device};

/// Shared memory for a copy of `like`. For a GPU this blocks on the driver, and must not take turns with other calls.
pub fn allocate(like: &Array) -> Result<Array> {
    let (dtype, device) = (like.dtype(), like.device());
    let length = Array::check_fits(like.shape(), dtype, device)?;
    drop(device.budget().reserve(like.nbytes())?);
    let storage = beside_the_driver(device, || memory::create(dtype, length, device))?;
    Ok(expose(storage, Layout::contiguous(like.shape())))
}

fn beside_the_driver<T: Send>(device: Device, body: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if device.is_cpu() {
        return body();
    }
    let _active = Active::enter();
    ipc::aside(body)
}

fn expose(storage: Arc<Storage>, layout: Layout) -> Array {
    Shared::of(&storage).is_exposed.store(true, Relaxed);
    Array::over(storage, layout)
}

/// The handle of a view.
pub fn export(array: &Array, is_frozen: bool) -> Result<Vec<u8>> {
    if array.storage().ownership != Ownership::Shared {
        bail!(Argument, "only a shared array can be exported; use a.share.export, and keep the shared array");
    }
    device::memory_limit(array.device())?;
    let (base, length) = (Shared::of(array.storage()).segment.base(), array.storage().length());
    Ok(Handle { base, dtype: array.dtype(), length, layout: array.layout().clone(), is_frozen }.pack())
}

/// A handle whose segment has been found, and holds what the handle says.
pub struct Import {
    pub handle: Handle,
    segment: Arc<Segment>,
    known: Option<Arc<Storage>>,
}

impl Import {
    pub fn locate(bytes: &[u8]) -> Result<Self> {
        let handle = Handle::parse(bytes)?;
        let known = memory::find(&handle.base, None);
        let segment = match &known {
            Some(storage) => Segment::check(&handle.base).map(|()| Shared::of(storage).segment.clone())?,
            None => Arc::new(Segment::open(&handle.base)?),
        };
        let (dtype, length) = memory::contents(&segment)?;
        if (dtype, length) != (handle.dtype, handle.length) {
            bail!(Format, "it is for {} of {}, and its segment holds {length} of {dtype}", handle.length, handle.dtype);
        }
        Ok(Self { handle, segment, known })
    }

    /// Its device, if that is known without the driver.
    pub fn device(&self) -> Option<Device> {
        self.known.as_ref().map(|it| it.device()).or((self.segment.label().is_on_gpu == 0).then_some(Device::Cpu))
    }

    /// Blocks while the driver starts, the first time.
    pub fn open_gpu(&self) -> Result<Device> {
        device::open(ipc::find(self.segment.label().gpu)?)
    }

    /// For a GPU this blocks on the driver, as [`allocate`] does.
    pub fn map(&self, device: Device) -> Result<Array> {
        device::memory_limit(device)?;
        let open = || beside_the_driver(device, || memory::open(self.segment.clone(), device));
        let storage = self.known.clone().map_or_else(open, Ok)?;
        if (storage.dtype, storage.bytes()) != (self.handle.dtype, self.handle.length * self.handle.dtype.size()) {
            bail!(Format, "its segment changed while it was being mapped");
        }
        Ok(expose(storage, self.handle.layout.clone()))
    }
}

/// They fire once the collectives and the writes to shared memory that are queued so far are done.
pub fn when_settled(call: &Call) -> Result<Vec<Arc<Signal>>> {
    let storages = memory::exposed().into_iter().chain(group::turns());
    storages.map(|storage| Ok(Array::whole(storage).watch(call)?.signal)).collect()
}

pub fn has_collectives_queued() -> bool {
    group::turns().iter().any(|turn| !turn.resource().is_idle())
}

/// How many shared arrays there are, each with a descriptor.
pub fn count() -> usize {
    memory::exposed().len()
}

pub fn are_shared_arrays_idle() -> bool {
    memory::exposed().iter().all(|storage| storage.resource().is_idle())
}
