//! Giving back the cached memory that has stopped being used.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use belay_cpu::memory;
use belay_engine::{self as engine, timer};

/// Faulting a full cache in again takes a small part of this.
const CPU_PERIOD: Duration = Duration::from_secs(1);
/// Longer, since the driver's allocations are slow.
const GPU_PERIOD: Duration = Duration::from_secs(5);

/// Frees the blocks that stay in the cache for a whole period, until none is left.
pub fn watch_cpu_cache() {
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if IS_WATCHED.swap(true, Relaxed) {
        return;
    }
    timer::after(CPU_PERIOD, || {
        IS_WATCHED.store(false, Relaxed);
        memory::trim_unused();
        if memory::cached_bytes() > 0 {
            watch_cpu_cache();
        }
    });
}

/// From now on, empties the GPUs' caches after each period in which nothing was queued. Freeing waits for a busy GPU.
pub fn watch_gpu_caches() {
    fn check(completed_before: u64) {
        let completed = engine::completed_ops();
        if completed == completed_before && engine::pending_ops() == 0 {
            belay_cuda::trim_caches();
        }
        timer::after(GPU_PERIOD, move || check(completed));
    }
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHED.swap(true, Relaxed) {
        timer::after(GPU_PERIOD, || check(u64::MAX));
    }
}
