//! Each device's memory budget.

use belay_core::{Device, Result};
pub use belay_cpu::memory::Reservation as Scratch;

/// Errs for a GPU that can no longer be used.
#[inline]
pub fn memory_limit(device: Device) -> Result<usize> {
    if let Device::Cuda(ordinal) = device {
        belay_cuda::opened(ordinal)?;
    }
    Ok(device.budget().limit())
}

pub(crate) fn limit_name(device: Device) -> &'static str {
    device.budget().limit_name()
}

/// Refuses this many more bytes if they would not fit beside what is reserved.
pub fn check_room(device: Device, bytes: usize) -> Result<()> {
    memory_limit(device).and_then(|_| device.budget().reserve(bytes).map(drop))
}

/// For a kernel on the CPU that can need this much scratch, beside new outputs of `output_bytes` that are not yet reserved.
pub(crate) fn reserve_scratch(output_bytes: usize, bytes: usize) -> Result<Scratch> {
    Device::Cpu.budget().reserve_scratch(output_bytes, bytes)
}
