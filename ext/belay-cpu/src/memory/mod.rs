//! Array memory: counted against a limit, and recycled, since page faults cost more than arithmetic.

mod cache;
pub mod headroom;
#[allow(unsafe_code, reason = "it calls the allocator and the kernel")]
mod pages;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::{Error, Result, error};

pub use cache::{cached_bytes, fits_without_cache, trim};
use pages::Pages;
pub use pages::set_huge_pages;

const LEAST_OVERDRAFT: usize = 4 << 20;

static LIVE: AtomicUsize = AtomicUsize::new(0);
/// Bytes that kernels are using for themselves.
static SCRATCH: AtomicUsize = AtomicUsize::new(0);
/// The most that the queued and running kernels which need much of it will take.
static PLANNED_SCRATCH: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The machine's memory, or the container's limit if that is less.
pub fn available_bytes() -> usize {
    belay_os::container_memory().into_iter().fold(belay_os::physical_memory(), usize::min)
}

/// Bytes in the blocks of arrays.
#[inline]
pub fn live_bytes() -> usize {
    LIVE.load(Relaxed)
}

#[inline]
pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

/// How far scratch may pass the limit. A kernel cannot collect garbage to make room, so garbage must not be in its way.
#[inline]
pub fn overdraft() -> usize {
    (limit() / 8).max(LEAST_OVERDRAFT)
}

/// The part of the planned scratch, with this much more, that has to fit within the limit.
#[inline]
pub fn scratch_excess(more: usize) -> usize {
    PLANNED_SCRATCH.load(Relaxed).saturating_add(more).saturating_sub(overdraft())
}

/// Counts as planned scratch until it is dropped.
pub struct Plan(usize);

impl Plan {
    pub fn new(bytes: usize) -> Self {
        PLANNED_SCRATCH.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        PLANNED_SCRATCH.fetch_sub(self.0, Relaxed);
    }
}

/// Bytes that count against the limit until this is dropped.
#[derive(Debug)]
pub struct Charge {
    account: &'static AtomicUsize,
    bytes: usize,
}

impl Charge {
    pub fn for_array(bytes: usize) -> Result<Self> {
        Self::within(&LIVE, bytes, limit().saturating_sub(SCRATCH.load(Relaxed).saturating_sub(overdraft())))
    }

    /// For an array whose making will free more than it takes.
    pub fn overdrawn(bytes: usize) -> Result<Self> {
        Self::within(&LIVE, bytes, limit().saturating_add(overdraft()))
    }

    /// For an array whose memory was obtained elsewhere.
    pub fn obtained(bytes: usize) -> Self {
        LIVE.fetch_add(bytes, Relaxed);
        trim(limit().saturating_sub(live_bytes()));
        Self { account: &LIVE, bytes }
    }

    fn within(account: &'static AtomicUsize, bytes: usize, most: usize) -> Result<Self> {
        let within_limit = |used: usize| used.checked_add(bytes).filter(|&total| total <= most);
        account.fetch_update(Relaxed, Relaxed, within_limit).map_err(|_| over_limit(bytes))?;
        Ok(Self { account, bytes })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.fetch_sub(self.bytes, Relaxed);
    }
}

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
    trim(bytes.saturating_sub(live_bytes()));
}

#[cold]
pub fn over_limit(bytes: usize) -> Error {
    let used = live_bytes() + SCRATCH.load(Relaxed);
    error!(OutOfMemory, "cannot allocate {bytes} bytes: {used} are in use and memory_limit is {}", limit())
}

#[cold]
fn refused(bytes: usize) -> Error {
    error!(Exhausted, "the system refused to allocate {bytes} bytes")
}

/// Makes room for `count` items in all. A vector that grew by itself would end the process if memory ran out.
pub(crate) fn reserve<T>(items: &mut Vec<T>, count: usize) -> Result<()> {
    let bytes = count.saturating_mul(size_of::<T>());
    let is_reserved = fits_without_cache(|| {
        let is_allowed = bytes <= headroom::STEP || count <= items.capacity() || headroom::allows(bytes);
        is_allowed && items.try_reserve_exact(count.saturating_sub(items.len())).is_ok()
    });
    if is_reserved { Ok(()) } else { Err(refused(bytes)) }
}

/// A vector of `count` items, unless memory runs out.
pub(crate) fn filled<T>(count: usize, item: impl FnMut() -> T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, count)?;
    items.resize_with(count, item);
    Ok(items)
}

/// Owned bytes with arbitrary contents, aligned to a cache line.
#[derive(Debug)]
pub struct Block {
    pages: Pages,
    charge: Charge,
}

impl Block {
    pub fn new(charge: Charge) -> Result<Self> {
        let pages = cache::take(charge.bytes, limit().saturating_sub(live_bytes() + SCRATCH.load(Relaxed)));
        Ok(Self { pages: pages.ok_or_else(|| refused(charge.bytes))?, charge })
    }

    /// For a kernel's own use while it runs.
    pub fn scratch(bytes: usize) -> Result<Self> {
        Self::new(Charge::within(&SCRATCH, bytes, limit().saturating_add(overdraft()).saturating_sub(live_bytes()))?)
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.pages.start()
    }

    pub fn bytes(&self) -> usize {
        self.charge.bytes
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        cache::give(std::mem::take(&mut self.pages), limit() / 4);
    }
}
