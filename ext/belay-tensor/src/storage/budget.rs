//! Each device's memory budget.

use belay_core::{Device, Error, ErrorKind, Result};
use belay_cpu::memory;
pub use belay_cpu::memory::Plan as Scratch;
use belay_engine as engine;

/// Errs for a GPU that can no longer be used.
#[inline]
pub fn memory_limit(device: Device) -> Result<usize> {
    match device {
        Device::Cpu => Ok(memory::limit()),
        Device::Cuda(ordinal) => Ok(belay_cuda::opened(ordinal)?.limit()),
    }
}

pub(crate) fn limit_name(device: Device) -> &'static str {
    if device.is_cpu() { "memory_limit" } else { "cuda_memory_limit" }
}

/// Refuses this many more bytes if they would not fit beside what is in use and what queued tasks will need.
#[inline]
pub(crate) fn check_room(device: Device, bytes: usize) -> Result<()> {
    match device {
        Device::Cpu => check_host_room(bytes, 0),
        Device::Cuda(ordinal) => {
            let gpu = belay_cuda::opened(ordinal)?;
            let wanted = || gpu.live_bytes().saturating_add(bytes);
            if engine::fits_with_promises(device, gpu.limit(), wanted) { Ok(()) } else { Err(gpu.over_limit(bytes)) }
        }
    }
}

/// The call makes room for a kernel's scratch, since the kernel can neither collect garbage nor wait for others.
#[inline]
fn check_host_room(bytes: usize, scratch: usize) -> Result<()> {
    let wanted = || memory::live_bytes().saturating_add(bytes).saturating_add(memory::scratch_excess(scratch));
    if !engine::fits_with_promises(Device::Cpu, memory::limit(), wanted) {
        return Err(Error::new(ErrorKind::MemoryFull, memory::over_limit(bytes.saturating_add(scratch)).message()));
    }
    Ok(())
}

/// For a kernel on the CPU that can need this much scratch, beside new outputs of `output_bytes` that are not yet reserved.
pub(crate) fn reserve_scratch(output_bytes: usize, bytes: usize) -> Result<Scratch> {
    check_host_room(output_bytes, bytes).map(|()| Scratch::new(bytes))
}
