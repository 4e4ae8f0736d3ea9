//! Each device's memory budget, and moving arrays between devices.

use belay_core::{Device, Error, ErrorKind, Result};
use belay_cpu::memory;
use belay_engine as engine;

use crate::autograd::rules;
use crate::launch::Launch;
use crate::{Array, Call};

/// Blocks while the driver starts, the first time. Arrays can be made only on a GPU that has been opened.
pub fn open(ordinal: usize) -> Result<Device> {
    belay_cuda::open(ordinal).map(Device::Cuda)
}

/// The second half of opening a GPU, which takes turns with other calls.
pub fn connect(_: &Call, device: Device) -> Result<()> {
    engine::open_lines(device)
}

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
pub(crate) fn check_host_room(bytes: usize, scratch: usize) -> Result<()> {
    let wanted = || memory::live_bytes().saturating_add(bytes).saturating_add(memory::scratch_excess(scratch));
    if !engine::fits_with_promises(Device::Cpu, memory::limit(), wanted) {
        return Err(Error::new(ErrorKind::MemoryFull, memory::over_limit(bytes.saturating_add(scratch)).message()));
    }
    Ok(())
}

impl Array {
    /// A contiguous copy on another device, or the array itself if it is there.
    pub fn to(&self, call: &Call, device: Device) -> Result<Array> {
        if device == self.device() {
            return Ok(self.clone());
        }
        if call.is_recording() {
            return rules::copy(call, self, || self.to(call, device));
        }
        memory_limit(self.device())?;
        let output = Array::unwritten(self.shape(), self.dtype(), device)?;
        let source = if self.is_contiguous() { self.clone() } else { self.copy(call)? };
        Launch::new([source].into_iter().collect(), &output, self.nbytes() as u64).transfer(call)?;
        Ok(output)
    }

    /// As [`Array::to`], for an input. A broadcast stays one.
    #[inline]
    pub(crate) fn bring_to(&mut self, call: &Call, device: Device) -> Result<()> {
        if device != self.device() {
            *self = self.unbroadcast().to(call, device)?.broadcast(self.shape())?;
        }
        Ok(())
    }
}
