//! What belongs to the current fiber: its default device, and whether it records.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::Device;
use belay_tensor::cuda;
use magnus::Ruby;
use magnus::value::LazyId;

use crate::ruby::{Gvl, Result, Value};

/// The variable in which `Belay.with_device` keeps an index.
static DEVICE: LazyId = LazyId::new("belay_device");
/// The variable that is true in `Belay.record`, false in `Belay.pause` and nil outside both.
static MODE: LazyId = LazyId::new("belay_recording");
/// How many fibers have a mode. While none has, no call looks for its own.
static WITH_MODE: AtomicUsize = AtomicUsize::new(0);

/// Interning makes objects, which the readers below may not.
pub fn init(ruby: &Ruby) {
    LazyId::force(&DEVICE, ruby);
    LazyId::force(&MODE, ruby);
}

#[inline]
pub fn default_device(gvl: Gvl) -> Device {
    if !cuda::is_in_use() {
        return Device::Cpu;
    }
    let index = gvl.fiber_local(&DEVICE).as_fixnum();
    index.and_then(|index| Device::from_index(index as usize)).unwrap_or_default()
}

#[inline]
pub fn recording_mode(gvl: Gvl) -> Option<bool> {
    if WITH_MODE.load(Relaxed) == 0 { None } else { gvl.fiber_local(&MODE).as_bool() }
}

#[inline]
pub fn is_recording(gvl: Gvl) -> bool {
    recording_mode(gvl) == Some(true)
}

pub fn set_recording_mode(new: Value) -> Result<Value> {
    let old = recording_mode(new.gvl());
    new.gvl().set_fiber_local(&MODE, new)?;
    let count = WITH_MODE.load(Relaxed) + usize::from(new.as_bool().is_some());
    WITH_MODE.store(count.saturating_sub(usize::from(old.is_some())), Relaxed);
    Ok(new)
}
