//! Storage in a segment, or on a GPU with a segment to stand for it. A process has one storage for each that it maps,
//! however often it is imported, so that the engine sees every use.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use belay_core::{DType, Device, Result, bail, error};
use belay_cpu::memory;
use belay_cuda::Buffer;
use belay_cuda::memory::ipc;
use belay_engine::{self as engine, pause::Active};
use belay_peers::{Base, Label, Segment};
use parking_lot::Mutex;

use belay_tensor::storage::{Ownership, Storage};

const SWEEP_INTERVAL: Duration = Duration::from_millis(50);

/// A segment's token, and the device that it is mapped on.
type Key = ([u8; 16], Device);

/// Locked only by threads that a pause waits for or takes turns with.
static MAPPED: Mutex<BTreeMap<Key, Weak<Storage>>> = Mutex::new(BTreeMap::new());

pub struct Shared {
    pub segment: Arc<Segment>,
    pub buffer: Option<Arc<Buffer>>,
    /// Whether the program has had it, and not only a group for its own use.
    pub is_exposed: AtomicBool,
    /// What it costs its maker.
    _reservation: Option<Box<dyn Send + Sync>>,
}

impl Shared {
    pub fn of(storage: &Storage) -> Arc<Self> {
        storage.external_owner().expect("the storage is shared")
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.segment.withdraw();
    }
}

/// For a GPU, this and [`open`] call the driver.
pub fn create(dtype: DType, length: usize, device: Device) -> Result<Arc<Storage>> {
    let bytes = length * dtype.size();
    let segment = Arc::new(Segment::create(if device.is_cpu() { bytes } else { 0 })?);
    let code = 1 + DType::ALL.iter().position(|other| *other == dtype).expect("every dtype is listed") as u32;
    let mut label = Label { dtype: code, is_on_gpu: 0, length: length as u64, gpu: [0; _], gpu_handle: [0; _] };
    let (buffer, reservation): (_, Box<dyn Send + Sync>) = match device {
        Device::Cpu => (None, Box::new(memory::count_external(bytes))),
        Device::Cuda(ordinal) => {
            let (gpu, watched, sweeper) = (ipc::identity(ordinal)?, segment.clone(), sweeper()?);
            let exported = ipc::export(ordinal, bytes, Box::new(move || watched.shut_out_importers()));
            sweeper.unpark();
            let (buffer, gpu_handle, reservation) = exported?;
            label = Label { is_on_gpu: 1, gpu, gpu_handle, ..label };
            (Some(buffer), Box::new(reservation))
        }
    };
    segment.set_label(label);
    let shared = Shared { segment, buffer, is_exposed: false.into(), _reservation: Some(reservation) };
    Ok(remember(dtype, length, device, shared))
}

/// The storage that this process already has for a segment: on this device, or else on the one where it was made.
pub fn find(base: &Base, device: Option<Device>) -> Option<Arc<Storage>> {
    let (first, last) = device.map_or((Device::Cpu, Device::Cuda(u8::MAX)), |device| (device, device));
    let is_wanted = |storage: &Arc<Storage>| device.is_some() || Shared::of(storage).is_exposed.load(Relaxed);
    let known: Vec<_> =
        MAPPED.lock().range((base.token, first)..=(base.token, last)).map(|(_, it)| it.clone()).collect();
    known.iter().filter_map(Weak::upgrade).find(is_wanted)
}

/// The dtype and the number of elements that a segment stands for.
pub fn contents(segment: &Segment) -> Result<(DType, usize)> {
    let label = segment.label();
    let dtype = DType::ALL.get((label.dtype as usize).wrapping_sub(1)).copied();
    let capacity = if label.is_on_gpu == 0 { segment.bytes() } else { isize::MAX as usize };
    let dtype = dtype.filter(|dtype| label.length <= (capacity / dtype.size()) as u64);
    dtype.map(|dtype| (dtype, label.length as usize)).ok_or_else(|| error!(Format, "its segment holds no array"))
}

/// Memory on another GPU is reached from this device's context, which needs peer access.
pub fn open(segment: Arc<Segment>, device: Device) -> Result<Arc<Storage>> {
    let ((dtype, length), label) = (contents(&segment)?, segment.label());
    let buffer = match device {
        _ if device.is_cpu() != (label.is_on_gpu == 0) => bail!(Format, "its memory is not on {device}"),
        Device::Cpu => None,
        Device::Cuda(_) if segment.is_withdrawn() => bail!(Format, "it is stale: its maker no longer has the array"),
        Device::Cuda(ordinal) => {
            let (locked, sweeper) = (segment.clone(), sweeper()?);
            let guard = Box::new(move || {
                let _kept = &locked;
                true
            });
            // SAFETY: the label is the maker's, which frees nothing while the guard keeps the segment's lock.
            let buffer = unsafe { ipc::open(ordinal, label.gpu_handle, length * dtype.size(), guard) };
            sweeper.unpark();
            Some(buffer?)
        }
    };
    Ok(remember(dtype, length, device, Shared { segment, buffer, is_exposed: false.into(), _reservation: None }))
}

/// Returns the storage that another thread has mapped meanwhile, if there is one.
fn remember(dtype: DType, length: usize, device: Device, shared: Shared) -> Arc<Storage> {
    let place = (device, shared.segment.start(), shared.buffer.clone());
    // SAFETY: the segment or the buffer was made for these elements, or has been checked to hold them.
    let storage = unsafe { Storage::foreign((dtype, length), place, Ownership::Shared, Arc::new(shared)) };
    let (key, mut mapped) = ((Shared::of(&storage).segment.base().token, device), MAPPED.lock());
    mapped.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
        let storage = Arc::new(storage);
        mapped.retain(|_, other| other.strong_count() > 0);
        mapped.insert(key, Arc::downgrade(&storage));
        storage
    })
}

/// The shared storages that the program has.
pub fn exposed() -> Vec<Arc<Storage>> {
    let mut alive: Vec<_> = MAPPED.lock().values().filter_map(Weak::upgrade).collect();
    alive.retain(|storage| Shared::of(storage).is_exposed.load(Relaxed));
    alive
}

/// The thread that closes a GPU's mappings, since whoever drops the last array may not call the driver.
fn sweeper() -> Result<&'static Thread> {
    static SWEEPER: OnceLock<std::io::Result<Thread>> = OnceLock::new();
    let sweep = |mut active: Active| {
        loop {
            let is_any_left = ipc::sweep();
            drop(active);
            if is_any_left {
                thread::park_timeout(SWEEP_INTERVAL)
            } else {
                thread::park()
            }
            active = Active::enter();
        }
    };
    let started = SWEEPER.get_or_init(|| engine::spawn("belay-ipc", sweep)).as_ref();
    started.map_err(|cause| error!(Device, "cannot start a thread for CUDA: {cause}"))
}
