//! Bytes that queued work will allocate. At every moment they count either here or with their allocator, and once only.

use belay_core::{Device, Result};

use crate::resource::Memory;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Mutex, statics};

statics! {
    static PROMISED: [AtomicUsize; Device::MOST_GPUS + 1] = [const { AtomicUsize::new(0) }; _];
    /// Held while some bytes count twice. No other lock is taken under it.
    static HANDOVER: Mutex<()> = Mutex::new(());
}

#[inline]
pub fn promised_bytes(device: Device) -> usize {
    PROMISED[device.index()].load(Acquire)
}

/// Whether what is promised and what is `allocated` come to at most `room`.
#[inline]
pub fn fits_with_promises(device: Device, room: usize, allocated: impl Fn() -> usize) -> bool {
    // In this order, bytes that change hands meanwhile may be read twice, but are never missed.
    let fits = || promised_bytes(device).saturating_add(allocated()) <= room;
    fits() || hand_over(fits)
}

/// Runs `count`, which has an allocator count the memory's bytes and must be quick. If it succeeds, their promise ends.
#[inline]
pub fn keep_promise<T>(memory: &dyn Memory, count: impl FnOnce() -> Result<T>) -> Result<T> {
    if !memory.resource().is_promised.load(Relaxed) {
        return count();
    }
    hand_over(|| count().inspect(|_| end_for(memory)))
}

pub(crate) fn hand_over<T>(body: impl FnOnce() -> T) -> T {
    let _turn = HANDOVER.lock();
    body()
}

/// Under the graph's lock, for memory that a task is to allocate.
pub(crate) fn make_for(memory: &dyn Memory) {
    if !memory.resource().is_promised.swap(true, Relaxed) {
        add(memory.device(), memory.bytes());
    }
}

pub(crate) fn end_for(memory: &dyn Memory) {
    let is_promised = &memory.resource().is_promised;
    if is_promised.load(Relaxed) && is_promised.swap(false, Relaxed) {
        take_back(memory.device(), memory.bytes());
    }
}

pub(crate) fn add(device: Device, bytes: usize) {
    PROMISED[device.index()].fetch_add(bytes, Relaxed);
}

pub(crate) fn take_back(device: Device, bytes: usize) {
    PROMISED[device.index()].fetch_sub(bytes, Release);
}
