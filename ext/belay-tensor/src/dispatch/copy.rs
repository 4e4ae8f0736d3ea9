use belay_core::{DType, Device, Result};

use super::{apply, apply_on, only};
use crate::primitive::{Inputs, Map, Primitive};
use crate::storage::memory_limit;
use crate::{Array, Call};

impl Array {
    fn apply_on(&self, call: &Call, device: Device, primitive: Primitive) -> Result<Array> {
        apply_on(call, device, primitive, Inputs::from_iter([self.clone()]), None).map(only)
    }

    /// A contiguous copy on the same device.
    pub fn copy(&self, call: &Call) -> Result<Array> {
        self.apply_on(call, self.device(), Primitive::Map(Map::cast(self, self.dtype())))
    }

    /// As `copy`, but just those elements have failed that have here.
    pub(crate) fn copy_elementwise(&self, call: &Call) -> Result<Array> {
        self.apply_on(call, self.device(), Primitive::Copy(Map::cast(self, self.dtype())))
    }

    /// As `copy_elementwise`, but a broadcast stays one.
    pub(super) fn copy_distinct(&self, call: &Call) -> Result<Array> {
        self.unbroadcast().copy_elementwise(call)?.broadcast(self.shape())
    }

    /// A contiguous copy in another dtype, on the call's device.
    pub fn astype(&self, call: &Call, dtype: DType) -> Result<Array> {
        apply(call, Primitive::Map(Map::cast(self, dtype)), [self.clone()], None)
    }

    /// As `astype`, but the array itself if it has the dtype.
    pub fn cast(&self, call: &Call, dtype: DType) -> Result<Array> {
        if dtype == self.dtype() { Ok(self.clone()) } else { self.astype(call, dtype) }
    }

    /// The array itself if it is contiguous, and otherwise a copy.
    pub fn contiguous(&self, call: &Call) -> Result<Array> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy(call) }
    }

    /// A contiguous copy on another device, or the array itself if it is there.
    pub fn to(&self, call: &Call, device: Device) -> Result<Array> {
        if device == self.device() {
            return Ok(self.clone());
        }
        memory_limit(self.device())?;
        Array::check_fits(self.shape(), self.dtype(), device)?;
        self.contiguous(call)?.apply_on(call, device, Primitive::Transfer)
    }
}
