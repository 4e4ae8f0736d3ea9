//! Freed blocks by size class. The newest is reused first, while it is still in the CPU's caches.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use belay_core::recycles_memory;
use parking_lot::Mutex;

use super::pages::Pages;

/// What the cache may always hold. It also holds up to a few blocks of the size being freed, however large.
const BASE_CAPACITY: usize = 128 << 20;
const LARGE_BLOCKS_KEPT: usize = 3;
/// Less than this is not worth giving back.
const NOTABLE: usize = 1 << 20;
const SMALLEST: usize = 64;
const STEPS_PER_DOUBLING: usize = 8;

struct Spare {
    pages: Pages,
    freed_at: u64,
}

struct Cache {
    classes: Vec<VecDeque<Spare>>,
    clock: u64,
}

static CACHE: Mutex<Cache> = Mutex::new(Cache { classes: Vec::new(), clock: 0 });
/// Changed only under the lock.
static CACHED: AtomicUsize = AtomicUsize::new(0);
static ON_GROWTH: OnceLock<fn()> = OnceLock::new();

/// Has `hook` called whenever the cache comes to hold a notable amount, on whichever thread freed it.
pub fn on_cache_growth(hook: fn()) {
    ON_GROWTH.get_or_init(|| hook);
}

pub fn cached_bytes() -> usize {
    CACHED.load(Relaxed)
}

/// The index and capacity of the smallest class that holds `bytes`.
fn class_of(bytes: usize) -> (usize, usize) {
    let last = bytes.max(SMALLEST) - 1;
    let shift = last.ilog2() - STEPS_PER_DOUBLING.ilog2();
    let steps = last >> shift;
    (shift as usize * STEPS_PER_DOUBLING + steps, (steps + 1).saturating_mul(1 << shift))
}

/// A block of at least `bytes`. If a new one is needed, the cache is first cut down to `most_cached`.
pub fn take(bytes: usize, most_cached: usize) -> Option<Pages> {
    if !recycles_memory() {
        return Pages::new(bytes.max(1));
    }
    let (class, capacity) = class_of(bytes);
    let mut cache = CACHE.lock();
    if let Some(spare) = cache.classes.get_mut(class).and_then(VecDeque::pop_back) {
        CACHED.store(cached_bytes() - capacity, Relaxed);
        return Some(spare.pages);
    }
    drop(cache);
    // What is cached has just proved useless, so it makes way rather than adding to the peak.
    trim(most_cached.min(BASE_CAPACITY.saturating_sub(capacity).max(cached_bytes().saturating_sub(capacity))));
    or_without_cache(|| Pages::new(capacity))
}

/// Asks whether something fits, and if not, asks again once the cache has been emptied.
#[inline]
pub fn fits_without_cache(mut fits: impl FnMut() -> bool) -> bool {
    or_without_cache(|| fits().then_some(())).is_some()
}

#[inline]
fn or_without_cache<T>(mut obtain: impl FnMut() -> Option<T>) -> Option<T> {
    obtain().or_else(|| {
        trim(0);
        obtain()
    })
}

/// Keeps a block, and then cuts the cache down to at most `most_cached`.
pub fn give(pages: Pages, most_cached: usize) {
    if !recycles_memory() {
        return;
    }
    let (class, capacity) = class_of(pages.capacity());
    let mut cache = CACHE.lock();
    if cache.classes.len() <= class {
        cache.classes.resize_with(class + 1, VecDeque::new);
    }
    cache.clock += 1;
    let freed_at = cache.clock;
    cache.classes[class].push_back(Spare { pages, freed_at });
    let before = cached_bytes();
    CACHED.store(before + capacity, Relaxed);
    drop(cache);
    let allowed = BASE_CAPACITY.max(capacity.saturating_mul(LARGE_BLOCKS_KEPT)).max(before);
    trim(allowed.min(most_cached));
    if before < NOTABLE && before + capacity >= NOTABLE {
        ON_GROWTH.get().inspect(|hook| hook());
    }
}

/// Returns the oldest blocks to the system until at most `keep` bytes are cached.
pub fn trim(keep: usize) {
    while cached_bytes() > keep && take_oldest(u64::MAX).is_some() {}
}

/// Returns to the system the blocks that have been cached since before the last call of this.
pub fn trim_unused() {
    static LAST_CALL: AtomicU64 = AtomicU64::new(0);
    let freed_by = LAST_CALL.swap(CACHE.lock().clock, Relaxed);
    let from_malloc = std::iter::from_fn(|| take_oldest(freed_by)).filter(|pages| !pages.is_mapped());
    if from_malloc.map(|pages| pages.capacity()).sum::<usize>() >= NOTABLE {
        belay_os::trim_malloc();
    }
}

fn take_oldest(freed_by: u64) -> Option<Pages> {
    let mut cache = CACHE.lock();
    let oldest = cache.classes.iter_mut().filter(|class| !class.is_empty()).min_by_key(|class| class[0].freed_at)?;
    let spare = (oldest[0].freed_at <= freed_by).then(|| oldest.pop_front())??;
    CACHED.store(cached_bytes() - spare.pages.capacity(), Relaxed);
    Some(spare.pages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_has_one_capacity_and_wastes_at_most_an_eighth() {
        let mut capacities = std::collections::HashMap::new();
        for bytes in SMALLEST..70_000 {
            let (class, capacity) = class_of(bytes);
            assert!(capacity >= bytes && capacity - bytes <= bytes / 8, "{bytes}");
            assert_eq!(class_of(capacity), (class, capacity));
            assert_eq!(*capacities.entry(class).or_insert(capacity), capacity);
        }
    }
}
