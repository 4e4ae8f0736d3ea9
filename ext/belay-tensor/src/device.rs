//! Opening GPUs, and moving arrays between devices.

use belay_core::{Device, Result};
use belay_engine as engine;

use crate::autograd::rules;
use crate::launch::Launch;
pub use crate::storage::budget::memory_limit;
use crate::{Array, Call};

/// Blocks while the driver starts, the first time. Arrays can be made only on a GPU that has been opened.
pub fn open(ordinal: usize) -> Result<Device> {
    belay_cuda::open(ordinal).map(Device::Cuda)
}

/// The second half of opening a GPU, which takes turns with other calls.
pub fn connect(_: &Call, device: Device) -> Result<()> {
    engine::open_streams(device)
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
