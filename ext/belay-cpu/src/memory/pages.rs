//! Fresh memory from the system. Large blocks are mapped directly, so that releasing one really shrinks the process.

use std::alloc::Layout;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::headroom::{self, HighWater};
use crate::simd::LINE;

/// Every size class from here up is a whole number of pages, for pages of up to 64 KiB.
const MAPPED_FROM: usize = 512 << 10;
/// The least that a small block counts for, since a thread whose arena is full gets a page for each.
const LEAST_COUNTED: usize = 1 << 10;
const HUGE_PAGE: usize = 2 << 20;

static HUGE_PAGES: AtomicBool = AtomicBool::new(true);
/// Bytes in the blocks that are too small to be mapped.
static SMALL: AtomicUsize = AtomicUsize::new(0);
static MOST_SMALL: HighWater = HighWater::new();

pub fn set_huge_pages(wanted: bool) {
    HUGE_PAGES.store(wanted, Relaxed);
}

/// Owned bytes with arbitrary contents, aligned to a cache line. The default has none.
#[derive(Debug)]
pub struct Pages {
    start: NonNull<u8>,
    capacity: usize,
}

// SAFETY: it owns its bytes, and only hands out their address.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Default for Pages {
    fn default() -> Self {
        Self { start: NonNull::dangling(), capacity: 0 }
    }
}

impl Pages {
    /// `capacity` is that of a size class, unless memory is not recycled.
    pub fn new(capacity: usize) -> Option<Self> {
        let start = if capacity >= MAPPED_FROM {
            headroom::claim(capacity, || allocate(capacity))?
        } else {
            let counted = capacity.max(LEAST_COUNTED);
            let start = MOST_SMALL.admits(SMALL.load(Relaxed) + counted).then(|| allocate(capacity))??;
            SMALL.fetch_add(counted, Relaxed);
            start
        };
        Some(Self { start, capacity })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn is_mapped(&self) -> bool {
        is_mapped(self.capacity)
    }
}

fn is_mapped(capacity: usize) -> bool {
    capacity >= MAPPED_FROM && belay_core::recycles_memory()
}

fn allocate(capacity: usize) -> Option<NonNull<u8>> {
    assert!(capacity > 0);
    if !is_mapped(capacity) {
        // SAFETY: the size is not 0.
        return NonNull::new(unsafe { std::alloc::alloc(Layout::from_size_align(capacity, LINE).ok()?) });
    }
    let slack = if capacity >= HUGE_PAGE { HUGE_PAGE } else { 0 };
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping disturbs no other.
    let mapped = unsafe { libc::mmap(null_mut(), capacity.checked_add(slack)?, access, flags, -1, 0) };
    if mapped == libc::MAP_FAILED {
        return None;
    }
    let head = if slack == 0 { 0 } else { mapped.addr().wrapping_neg() % HUGE_PAGE };
    let start = mapped.wrapping_byte_add(head);
    for (unused, bytes) in [(mapped, head), (start.wrapping_byte_add(capacity), slack - head)] {
        if bytes > 0 {
            // SAFETY: these are the ends of the mapping above, outside the aligned block.
            unsafe { libc::munmap(unused, bytes) };
        }
    }
    if slack > 0 && HUGE_PAGES.load(Relaxed) {
        belay_os::advise_huge_pages(start.cast(), capacity);
    }
    NonNull::new(start.cast())
}

impl Drop for Pages {
    #[inline]
    fn drop(&mut self) {
        let start = self.start();
        if (1..MAPPED_FROM).contains(&self.capacity) {
            SMALL.fetch_sub(self.capacity.max(LEAST_COUNTED), Relaxed);
        }
        // SAFETY: the same capacity picks the allocator, and the layout, that `allocate` used.
        unsafe {
            match self.capacity {
                0 => {}
                capacity if is_mapped(capacity) => _ = libc::munmap(start.cast(), capacity),
                capacity => std::alloc::dealloc(start, Layout::from_size_align_unchecked(capacity, LINE)),
            }
        }
    }
}
