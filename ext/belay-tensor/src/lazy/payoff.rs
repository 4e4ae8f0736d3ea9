//! Whether putting off a map is likely to pay. It costs a few microseconds, which only fusion wins back.
//!
//! Only calls change the counts, and those take turns.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use belay_engine::SHORT_COST;

/// From this size on, a temporary costs more to store and to collect than to fuse.
pub const LAZY_BYTES: usize = 96 << 10;
/// Up to this many nanoseconds, a lazy array that a call needs is computed on the spot.
pub const NEEDED_INLINE_COST: u64 = 2 * SHORT_COST;
/// After this many in a row were needed as they stood, the next `EAGER_OPS` of that kind are not put off.
const WASTED_IN_A_ROW: u32 = 4;
const EAGER_OPS: u32 = 64;

static WASTED: AtomicU32 = AtomicU32::new(0);
static EAGER_LEFT: AtomicU32 = AtomicU32::new(0);

pub(super) fn note_fused() {
    WASTED.store(0, Relaxed);
    EAGER_LEFT.store(0, Relaxed);
}

/// For a single op that was put off, and then computed on the spot.
pub(super) fn note_wasted() {
    if WASTED.fetch_add(1, Relaxed) + 1 == WASTED_IN_A_ROW {
        WASTED.store(0, Relaxed);
        EAGER_LEFT.store(EAGER_OPS, Relaxed);
    }
}

/// Whether to compute a single op at once, given its cost and the size of its largest array.
#[inline]
pub fn is_eager(cost: u64, bytes: usize) -> bool {
    cost <= SHORT_COST && bytes < LAZY_BYTES
        || cost <= NEEDED_INLINE_COST && EAGER_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
}
