//! Each device's memory budget.
//!
//! An array's bytes are *reserved* when its operation is called, and stay so until it is dropped. That is the check
//! which refuses a call, while its caller can still collect garbage or wait. They are also counted as *allocated* once
//! its task starts. That check fails only for memory that was reserved regardless, or under a limit that has fallen.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Device, Error, ErrorKind, Result};

const LEAST_SLACK: usize = 4 << 20;

pub struct Budget {
    pub(crate) device: Device,
    limit: AtomicUsize,
    reserved: AtomicUsize,
    allocated: AtomicUsize,
    /// Arrays that were reserved and allocated in one step. One count for both spares a small op two atomic writes.
    immediate: AtomicUsize,
    reserved_scratch: AtomicUsize,
    allocated_scratch: AtomicUsize,
}

/// Bytes in one of a budget's counts, until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    count: &'static AtomicUsize,
    bytes: usize,
}

impl Reservation {
    #[inline]
    fn new(count: &'static AtomicUsize, bytes: usize) -> Self {
        count.fetch_add(bytes, Relaxed);
        Self { count, bytes }
    }

    #[inline]
    fn within(count: &'static AtomicUsize, bytes: usize, most: usize) -> Option<Self> {
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= most);
        count.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Self { count, bytes })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation {
    #[inline]
    fn drop(&mut self) {
        self.count.fetch_sub(self.bytes, Relaxed);
    }
}

impl Budget {
    /// One with no limit.
    pub const fn new(device: Device) -> Self {
        let [reserved, allocated, immediate, reserved_scratch, allocated_scratch] = [const { AtomicUsize::new(0) }; _];
        Self {
            device,
            limit: AtomicUsize::new(usize::MAX),
            reserved,
            allocated,
            immediate,
            reserved_scratch,
            allocated_scratch,
        }
    }

    #[inline]
    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
    }

    /// How far scratch may pass the limit. A CPU's kernel cannot wait for a collection, so garbage must not be in its way.
    #[inline]
    pub fn slack(&self) -> usize {
        if self.device.is_cpu() { (self.limit() / 8).max(LEAST_SLACK) } else { 0 }
    }

    /// Bytes in allocated arrays.
    #[inline]
    pub fn array_bytes(&self) -> usize {
        self.allocated.load(Relaxed) + self.immediate.load(Relaxed)
    }

    /// Bytes in allocated arrays and scratch.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.array_bytes() + self.allocated_scratch.load(Relaxed)
    }

    /// Bytes that are reserved for arrays and not yet allocated.
    #[inline]
    pub fn pending_bytes(&self) -> usize {
        self.reserved.load(Relaxed).saturating_sub(self.allocated.load(Relaxed))
    }

    /// What the limit leaves to one count of arrays, beside another and this much scratch.
    #[inline]
    fn left_by(&self, other: &AtomicUsize, scratch: usize) -> usize {
        self.limit().saturating_sub(other.load(Relaxed)).saturating_sub(scratch.saturating_sub(self.slack()))
    }

    /// Only kernels that need much scratch reserve it.
    #[inline]
    fn scratch(&self) -> usize {
        self.reserved_scratch.load(Relaxed).max(self.allocated_scratch.load(Relaxed))
    }

    #[inline]
    pub fn reserve(&'static self, bytes: usize) -> Result<Reservation> {
        let most = self.left_by(&self.immediate, self.scratch());
        Reservation::within(&self.reserved, bytes, most).ok_or_else(|| self.full(bytes))
    }

    #[inline]
    pub fn reserve_and_allocate(&'static self, bytes: usize) -> Result<Reservation> {
        let most = self.left_by(&self.reserved, self.scratch());
        Reservation::within(&self.immediate, bytes, most).ok_or_else(|| self.full(bytes))
    }

    #[inline]
    pub fn reserve_regardless(&'static self, bytes: usize) -> Reservation {
        Reservation::new(&self.reserved, bytes)
    }

    /// It must fit beside `output_bytes` more of arrays, which this does not reserve.
    pub fn reserve_scratch(&'static self, output_bytes: usize, bytes: usize) -> Result<Reservation> {
        let excess = self.scratch().saturating_add(bytes).saturating_sub(self.slack());
        let arrays = self.reserved.load(Relaxed) + self.immediate.load(Relaxed);
        if arrays.saturating_add(output_bytes).saturating_add(excess) > self.limit() {
            return Err(self.full(output_bytes.saturating_add(bytes)));
        }
        Ok(Reservation::new(&self.reserved_scratch, bytes))
    }

    /// For an array that is reserved, or is about to be regardless.
    #[inline]
    pub fn allocate(&'static self, bytes: usize) -> Result<Reservation> {
        self.allocate_within(
            &self.allocated,
            bytes,
            self.left_by(&self.immediate, self.allocated_scratch.load(Relaxed)),
        )
    }

    /// For an array whose making will free more than it takes. It may use the slack, but not what queued tasks await.
    pub fn allocate_with_slack(&'static self, bytes: usize) -> Result<Reservation> {
        let most = if self.pending_bytes() == 0 { self.limit().saturating_add(self.slack()) } else { 0 };
        self.allocate_within(&self.immediate, bytes, most.saturating_sub(self.allocated.load(Relaxed)))
    }

    pub fn allocate_scratch(&'static self, bytes: usize) -> Result<Reservation> {
        let most = self.limit().saturating_add(self.slack()).saturating_sub(self.array_bytes());
        self.allocate_within(&self.allocated_scratch, bytes, most)
    }

    /// Counts an array that no task allocates, such as a shared one, as reserved and as allocated.
    pub fn count_external(&'static self, bytes: usize) -> Reservation {
        Reservation::new(&self.immediate, bytes)
    }

    /// A GPU's task can wait for memory and try again, but a CPU's cannot.
    #[inline]
    fn allocate_within(&self, count: &'static AtomicUsize, bytes: usize, most: usize) -> Result<Reservation> {
        let kind = if self.device.is_cpu() { ErrorKind::OutOfMemory } else { ErrorKind::MemoryFull };
        Reservation::within(count, bytes, most).ok_or_else(|| Error::new(kind, self.full(bytes).message()))
    }

    /// The setting that the limit comes from.
    pub fn limit_name(&self) -> &'static str {
        if self.device.is_cpu() { "memory_limit" } else { "cuda_memory_limit" }
    }

    #[cold]
    fn full(&self, bytes: usize) -> Error {
        let place = if self.device.is_cpu() { String::new() } else { format!(" on {}", self.device) };
        let (used, name, limit) = (self.used_bytes(), self.limit_name(), self.limit());
        crate::error!(MemoryFull, "cannot allocate {bytes} bytes{place}: {used} are in use and {name} is {limit}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_counts_once_from_its_reservation_until_it_is_dropped() {
        static BUDGET: Budget = Budget::new(Device::Cpu);
        BUDGET.set_limit(100);
        let reserved = BUDGET.reserve(60).unwrap();
        assert_eq!((BUDGET.pending_bytes(), BUDGET.reserve(41).unwrap_err().kind()), (60, ErrorKind::MemoryFull));
        assert!(BUDGET.allocate_with_slack(1).is_err());
        assert!(BUDGET.reserve_and_allocate(41).is_err());
        let immediate = BUDGET.reserve_and_allocate(30).unwrap();
        assert!(BUDGET.array_bytes() == 30 && BUDGET.reserve(10).is_ok() && BUDGET.reserve(11).is_err());
        drop(immediate);
        let allocated = BUDGET.allocate(60).unwrap();
        assert!(BUDGET.pending_bytes() == 0 && BUDGET.reserve(40).is_ok() && BUDGET.reserve(41).is_err());
        assert!(BUDGET.allocate(41).is_err() && BUDGET.allocate_with_slack(41).is_ok());
        let scratch = BUDGET.reserve_scratch(30, LEAST_SLACK + 10).unwrap();
        assert!(BUDGET.reserve(30).is_ok() && BUDGET.reserve(31).is_err());
        drop((reserved, allocated, scratch));
        assert!(BUDGET.reserve(100).is_ok() && BUDGET.used_bytes() == 0);
    }
}
