//! Array memory: counted against a limit, and recycled, since page faults cost more than arithmetic.

mod cache;
mod pages;

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::{Error, Result, error};

pub use cache::{cached_bytes, trim};
pub use pages::set_huge_pages;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Bytes in blocks that are in use.
#[inline]
pub fn live_bytes() -> usize {
    LIVE.load(Relaxed)
}

#[inline]
pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
    trim(bytes.saturating_sub(live_bytes()));
}

#[cold]
pub fn over_limit(bytes: usize) -> Error {
    error!(OutOfMemory, "cannot allocate {bytes} bytes: {} are in use and memory_limit is {}", live_bytes(), limit())
}

/// Owned bytes with arbitrary contents, aligned to a cache line.
#[derive(Debug)]
pub struct Block {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a block owns its bytes and only hands out their address.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Block {
    pub fn allocate(bytes: usize) -> Result<Self> {
        let within_limit = |live: usize| live.checked_add(bytes).filter(|&total| total <= limit());
        let Ok(before) = LIVE.fetch_update(Relaxed, Relaxed, within_limit) else { return Err(over_limit(bytes)) };
        match cache::take(bytes, limit().saturating_sub(before + bytes)) {
            Some(start) => Ok(Self { start, bytes }),
            None => {
                LIVE.fetch_sub(bytes, Relaxed);
                Err(error!(OutOfMemory, "the system refused to allocate {bytes} bytes"))
            }
        }
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        LIVE.fetch_sub(self.bytes, Relaxed);
        // SAFETY: `start` came from `cache::take(self.bytes)` and is not used again.
        unsafe { cache::give(self.start, self.bytes) };
    }
}
