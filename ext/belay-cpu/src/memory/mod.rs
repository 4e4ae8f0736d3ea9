//! Array memory: counted in the CPU's budget, and recycled, since page faults cost more than arithmetic.

mod cache;
pub mod headroom;
#[allow(unsafe_code, reason = "it calls the allocator and the kernel")]
mod pages;

use belay_core::{Device, Error, Reservation, Result, error};

pub use cache::{cached_bytes, fits_without_cache, on_cache_growth, trim, trim_unused};
use pages::Pages;
pub use pages::set_huge_pages;

/// The machine's memory, or the container's limit if that is less.
pub fn available_bytes() -> usize {
    belay_os::container_memory().into_iter().fold(belay_os::physical_memory(), usize::min)
}

/// Bytes in the blocks of arrays.
#[inline]
pub fn live_bytes() -> usize {
    Device::Cpu.budget().array_bytes()
}

#[inline]
pub fn limit() -> usize {
    Device::Cpu.budget().limit()
}

/// For an array whose memory was obtained elsewhere.
pub fn count_external(bytes: usize) -> Reservation {
    let counted = Device::Cpu.budget().count_external(bytes);
    trim(unused_bytes());
    counted
}

pub fn set_limit(bytes: usize) {
    Device::Cpu.budget().set_limit(bytes);
    trim(unused_bytes());
}

/// What the limit leaves to the cache.
fn unused_bytes() -> usize {
    limit().saturating_sub(Device::Cpu.budget().used_bytes())
}

#[cold]
fn refused(bytes: usize) -> Error {
    error!(Exhausted, "the system refused to allocate {bytes} bytes")
}

/// Reserves capacity for `count` items in all. A vector that grew by itself would end the process if memory ran out.
pub(crate) fn reserve<T>(items: &mut Vec<T>, count: usize) -> Result<()> {
    let bytes = count.saturating_mul(size_of::<T>());
    let is_reserved = fits_without_cache(|| {
        let is_allowed = bytes <= headroom::STEP || count <= items.capacity() || headroom::allows(bytes);
        is_allowed && items.try_reserve_exact(count.saturating_sub(items.len())).is_ok()
    });
    if is_reserved { Ok(()) } else { Err(refused(bytes)) }
}

/// A vector of `count` items, unless memory runs out.
pub fn filled<T>(count: usize, item: impl FnMut() -> T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, count)?;
    items.resize_with(count, item);
    Ok(items)
}

/// Owned bytes with arbitrary contents, aligned to a cache line.
#[derive(Debug)]
pub struct Block {
    pages: Pages,
    counted: Reservation,
}

impl Block {
    /// For bytes that the budget counts as allocated.
    pub fn new(counted: Reservation) -> Result<Self> {
        let pages = cache::take(counted.bytes(), unused_bytes());
        Ok(Self { pages: pages.ok_or_else(|| refused(counted.bytes()))?, counted })
    }

    /// For a kernel's own use while it runs.
    pub fn scratch(bytes: usize) -> Result<Self> {
        Self::new(Device::Cpu.budget().allocate_scratch(bytes)?)
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.pages.start()
    }

    pub fn bytes(&self) -> usize {
        self.counted.bytes()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        cache::give(std::mem::take(&mut self.pages), limit() / 4);
    }
}
