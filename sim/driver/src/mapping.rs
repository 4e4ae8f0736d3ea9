//! The pages behind an allocation. A device address is the host address of the same bytes.

use std::ffi::c_void;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{ptr, slice};

/// Addresses after each allocation that belong to nothing, so that an overrun does not land in a neighbour.
pub const GAP: u64 = 64 << 10;

/// Larger allocations start as untouched zeros, so that tests can afford billions of elements.
const MOST_FILLED: u64 = 256 << 20;

/// A multiple of every page size in use.
const PAGE: u64 = 64 << 10;

/// Large as an integer of any width, and a NaN as any float.
const GARBAGE: u8 = 0xff;

/// A process may have only some 65,000 areas of differing protection. So only the first pinned or large allocations to
/// be freed crash a host that touches them.
const MOST_PROTECTED: usize = 8192;

const FLAGS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

pub struct Mapping {
    pub range: Range<u64>,
    pinned: bool,
    is_shared: AtomicBool,
}

impl Mapping {
    pub fn new(bytes: u64, pinned: bool) -> Option<Self> {
        let mapping = Self::zeroed(bytes, pinned)?;
        if bytes <= MOST_FILLED {
            // SAFETY: the range was just mapped.
            unsafe { fill(mapping.range.clone(), GARBAGE) };
        }
        Some(mapping)
    }

    /// On the pages of a file that another process has shared.
    pub fn of_file(file: &File, bytes: u64) -> Option<Self> {
        Self::zeroed(bytes, false).filter(|mapping| mapping.cover_with(file))
    }

    /// Moves the contents into an empty file, at the same addresses. No operation may be running.
    pub fn move_to(&self, file: &File) -> bool {
        // SAFETY: the range is this mapping's own.
        let bytes = unsafe { slice::from_raw_parts(self.range.start as *const u8, length(&self.range)) };
        let mut used = bytes.chunks(PAGE as usize).zip(0..).filter(|(page, _)| page.iter().any(|&byte| byte != 0));
        file.set_len(bytes.len() as u64).is_ok()
            && used.all(|(page, index)| file.write_all_at(page, index * PAGE).is_ok())
            && self.cover_with(file)
    }

    fn cover_with(&self, file: &File) -> bool {
        let (base, flags) = (self.range.start as *mut c_void, libc::MAP_SHARED | libc::MAP_FIXED);
        self.is_shared.store(true, Relaxed);
        // SAFETY: the range is this mapping's own.
        base == unsafe {
            libc::mmap(base, length(&self.range), libc::PROT_READ | libc::PROT_WRITE, flags, file.as_raw_fd(), 0)
        }
    }

    fn zeroed(bytes: u64, pinned: bool) -> Option<Self> {
        let length = bytes.checked_add(GAP)? as usize;
        // SAFETY: the kernel chooses addresses that nothing uses.
        let base = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, FLAGS, -1, 0) };
        if base == libc::MAP_FAILED {
            return None;
        }
        // SAFETY: the range was just mapped. Huge pages would make sparse memory dense.
        unsafe { libc::madvise(base, length, libc::MADV_NOHUGEPAGE) };
        Some(Self { range: base as u64..base as u64 + bytes, pinned, is_shared: false.into() })
    }
}

/// Gives the pages back but keeps the addresses, so that no later allocation hides a use after free.
impl Drop for Mapping {
    fn drop(&mut self) {
        let (base, length) = (self.range.start as *mut c_void, (self.range.end - self.range.start + GAP) as usize);
        static PROTECTED: AtomicUsize = AtomicUsize::new(0);
        let is_protected = (self.pinned || length > 1 << 20) && PROTECTED.fetch_add(1, Relaxed) < MOST_PROTECTED;
        if is_protected || *self.is_shared.get_mut() {
            // SAFETY: the range is this mapping's own, and no operation holds it.
            unsafe { libc::mmap(base, length, libc::PROT_NONE, FLAGS | libc::MAP_FIXED, -1, 0) };
        } else {
            // SAFETY: as above.
            unsafe { libc::madvise(base, length, libc::MADV_DONTNEED) };
        }
    }
}

/// # Safety
/// The range must lie in a live [`Mapping`].
pub unsafe fn fill(range: Range<u64>, byte: u8) {
    // SAFETY: it is given only parts of the caller's range.
    let set = |part: Range<u64>| unsafe { ptr::write_bytes(part.start as *mut u8, byte, length(&part)) };
    if byte != 0 || range.end - range.start <= MOST_FILLED {
        return set(range);
    }
    let pages = range.start.next_multiple_of(PAGE)..range.end / PAGE * PAGE;
    set(range.start..pages.start);
    set(pages.end..range.end);
    // SAFETY: the pages lie in the caller's range. Dropped, they read as zeros and stay sparse.
    let advise = |advice| unsafe { libc::madvise(pages.start as *mut c_void, length(&pages), advice) };
    // The first is for shared pages, and is refused for any others.
    if advise(libc::MADV_REMOVE) != 0 {
        advise(libc::MADV_DONTNEED);
    }
}

/// # Safety
/// The range must lie in a live [`Mapping`].
pub unsafe fn checksum(range: &Range<u64>) -> u64 {
    // SAFETY: the caller guarantees it.
    let bytes = unsafe { slice::from_raw_parts(range.start as *const u8, length(range)) };
    let mix = |sum: u64, word: u64| (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let (words, rest) = bytes.as_chunks::<8>();
    words.iter().map(|&word| u64::from_ne_bytes(word)).chain(rest.iter().map(|&byte| byte.into())).fold(0, mix)
}

fn length(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}
