//! An allocator that records the largest block that each thread asks for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

struct Tracking;

#[global_allocator]
static ALLOCATOR: Tracking = Tracking;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Tracking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller guarantees what `GlobalAlloc` requires.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller guarantees what `GlobalAlloc` requires.
        unsafe { System.dealloc(block, layout) }
    }
}

pub fn largest_in<T>(body: impl FnOnce() -> T) -> usize {
    LARGEST.set(0);
    drop(body());
    LARGEST.get()
}
