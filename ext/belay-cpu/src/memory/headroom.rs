//! Stopping short of the system's cap on this process, such as `ulimit -v`.
//!
//! Neither Ruby nor Rust survives being refused a small object, so whatever can be refused leaves them the last of it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HEADROOM: usize = 8 << 20;
/// What Belay leaves even of the headroom.
const LAST_RESERVE: usize = 5 << 20;
/// Nearer to the cap than this, the arenas of new threads could take the headroom.
const ARENA_MARGIN: usize = 1 << 30;
/// How much may be taken without asking.
pub const STEP: usize = 1 << 20;
/// Steps shorten near the cap, since a thread whose arena is full gets a whole page for each allocation.
const WORST_WASTE: usize = 128;
const LEAST_STEP: usize = 16 << 10;

/// What threads have asked for and may not have taken yet.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// How far the process is from its cap, if it has one. When that is near, this also keeps new arenas from taking it.
pub fn bytes_below_cap(wanted: usize) -> Option<usize> {
    let left = belay_os::memory_below_caps()?.saturating_sub(CLAIMED.load(Relaxed));
    if left < wanted.saturating_add(ARENA_MARGIN) {
        belay_os::stop_new_malloc_arenas();
    }
    Some(left)
}

/// Whether the process can grow by this much and still have its headroom.
pub fn allows(bytes: usize) -> bool {
    let needed = bytes.saturating_add(HEADROOM);
    bytes_below_cap(needed).is_none_or(|left| left >= needed)
}

/// Whether so much of the headroom has gone that nothing more may pile up in it.
pub fn is_running_out() -> bool {
    belay_os::memory_below_caps().is_some_and(|left| left < LAST_RESERVE)
}

/// Runs `take`, which maps `bytes`, if it fits beside what other threads are mapping.
pub fn claim<T>(bytes: usize, take: impl FnOnce() -> Option<T>) -> Option<T> {
    CLAIMED.fetch_update(Relaxed, Relaxed, |claimed| claimed.checked_add(bytes)).ok()?;
    let taken = allows(0).then(take).flatten();
    CLAIMED.fetch_sub(bytes, Relaxed);
    taken
}

/// The most that some kind of small allocation has been found to fit in. `malloc` keeps what it is given back,
/// so the process looks no smaller once they are freed, and they may come to that much again. But one thread cannot reuse
/// what is free in another's arena, so the process is watched below that mark too.
pub struct HighWater {
    most: AtomicUsize,
    /// A lower mark, for as long as the process is in its last reserve: where they were when it was found to grow there.
    halted_at: AtomicUsize,
    /// Between these totals there is no need to look again.
    floor: AtomicUsize,
    ceiling: AtomicUsize,
    /// What was left below the cap at the last look.
    left: AtomicUsize,
}

impl HighWater {
    pub const fn new() -> Self {
        Self {
            most: AtomicUsize::new(STEP),
            halted_at: AtomicUsize::new(usize::MAX),
            floor: AtomicUsize::new(0),
            ceiling: AtomicUsize::new(STEP),
            left: AtomicUsize::new(0),
        }
    }

    /// Whether they may come to `bytes` in all.
    #[inline]
    pub fn admits(&self, bytes: usize) -> bool {
        (self.floor.load(Relaxed)..=self.ceiling.load(Relaxed)).contains(&bytes) || self.look(bytes)
    }

    #[cold]
    fn look(&self, bytes: usize) -> bool {
        let left = bytes_below_cap(HEADROOM).unwrap_or(usize::MAX);
        let has_grown = left < self.left.swap(left, Relaxed);
        let step = (left / WORST_WASTE).clamp(LEAST_STEP, STEP);
        let ceiling = self.ceiling.load(Relaxed);
        if left >= HEADROOM + STEP {
            self.most.fetch_max(bytes.saturating_add(step), Relaxed);
        }
        if left >= LAST_RESERVE {
            self.halted_at.store(usize::MAX, Relaxed);
        } else if has_grown && bytes > ceiling {
            self.halted_at.fetch_min(ceiling, Relaxed);
        }
        let most = self.most.load(Relaxed).min(self.halted_at.load(Relaxed));
        if bytes <= most {
            self.floor.store(bytes.saturating_sub(step), Relaxed);
            self.ceiling.store(bytes.saturating_add(step).clamp(STEP, most), Relaxed);
        }
        bytes <= most
    }
}

impl Default for HighWater {
    fn default() -> Self {
        Self::new()
    }
}
