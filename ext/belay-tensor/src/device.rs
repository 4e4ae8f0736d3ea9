//! Opening GPUs.

use belay_core::{Device, Result};
use belay_engine as engine;

pub use crate::storage::memory_limit;
use crate::{Call, idle};

/// Blocks while the driver starts, the first time. Arrays can be made only on a GPU that has been opened.
pub fn open(ordinal: usize) -> Result<Device> {
    belay_cuda::open(ordinal).map(Device::Cuda)
}

/// The second half of opening a GPU, which takes turns with other calls.
pub fn connect(_: &Call, device: Device) -> Result<()> {
    engine::open_streams(device).map(|()| idle::watch_gpu_caches())
}
