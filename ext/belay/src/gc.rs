//! When to run Ruby's GC, and what to tell it. Ruby sees only small handles, and would let their memory pile up.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use belay_core::Device;
use belay_tensor::cuda::memory::pressure;
use belay_tensor::storage::IS_COLLECTION_WANTED;
use belay_tensor::{cuda, engine, memory};
use parking_lot::Mutex;

use crate::out_of_memory;
use crate::ruby::{self, Result};

const MIB: usize = 1 << 20;
/// Once one part in this many of a limit is in use, one array that is garbage could be what keeps the next one out.
const LOW_MEMORY_SHARE: usize = 4;
/// Growth between two minor collections is what takes far longer to compute than one of them does, within bounds.
const GROWTH_PER_MICROSECOND_OF_GC: usize = 64 << 10;
const LEAST_GROWTH: usize = 4 * MIB;
const MOST_GROWTH: usize = 64 * MIB;
/// Results that reuse this little memory stay in the CPU's cache, which repays any collection that is quick enough.
const CACHED_GROWTH: usize = 8 * MIB;
const QUICK_GC_MICROSECONDS: usize = 600;
/// A backlog can leave Ruby with so large a heap that small arrays fall out of cache before it collects them. So once it has
/// let this many handles go by, Belay takes over, with as many between two collections as take far longer to make.
const HANDLES_LEFT_TO_RUBY: usize = 16 << 10;
const HANDLES_PER_MICROSECOND_OF_GC: usize = 24;
const LEAST_HANDLES: usize = 4 << 10;
const GROWTH_IN_A_WAIT: usize = 32 * MIB;
/// What minor collections may leave behind before a major one is tried.
const SURVIVORS_ALLOWED: usize = 96 * MIB;
/// Memory that only comes back to a level that was in use before is given this many minor collections to fall again.
const MINORS_AT_A_KNOWN_LEVEL: usize = 8;
/// Marking this many objects at once takes over 10 ms.
const LARGE_HEAP_OBJECTS: usize = 500_000;
/// Ruby answers 16 MiB of reported growth with a major collection, which stalls a reactor and frees no more than a minor
/// one. So it is told of growth beyond this only just before a major collection that is due anyway.
const REPORTED_GROWTH: usize = 8 * MIB;
/// With this much reserved for queued ops, the dispatcher stays to collect even if the program never calls again.
const BACKGROUND_FROM: usize = 192 * MIB;
const BACKGROUND_WAKE_INTERVAL: Duration = Duration::from_millis(50);

/// The least that was live since the last collection, and since the last major one.
static LOW_WATER: AtomicUsize = AtomicUsize::new(0);
static MAJOR_LOW_WATER: AtomicUsize = AtomicUsize::new(0);
/// The least that was live since the last collection for which the queue was empty, and so pinned nothing.
static DRAINED_LOW_WATER: AtomicUsize = AtomicUsize::new(0);
/// What the last major collection left.
static KNOWN_LEVEL: AtomicUsize = AtomicUsize::new(0);
/// What a minor collection usually takes, apart from freeing arrays, and the growth that is due for one.
static MICROSECONDS: AtomicUsize = AtomicUsize::new(0);
static GROWTH: AtomicUsize = AtomicUsize::new(CACHED_GROWTH);
/// What was live when last looked at, and what Ruby has been told of.
static NOTED: AtomicUsize = AtomicUsize::new(0);
static REPORTED: AtomicUsize = AtomicUsize::new(0);
/// The least that was live since Belay's last major collection, which is when Ruby was last told of everything.
static REPORTED_LOW_WATER: AtomicUsize = AtomicUsize::new(0);
static SEEN_COLLECTIONS: AtomicUsize = AtomicUsize::new(usize::MAX);
static HAS_CLEARED: AtomicBool = AtomicBool::new(false);
/// How many handles have been made and freed. Only a thread with the GVL changes them.
static MADE: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);
/// The value of `MADE` at which a collection is due, unless Ruby has run one.
static DUE_AT_HANDLE: AtomicUsize = AtomicUsize::new(0);
/// The value of `FREED` at which the latest collection began, and when it freed its first handle.
static FREED_BEFORE: AtomicUsize = AtomicUsize::new(0);
static FIRST_FREED_AT: Mutex<Option<Instant>> = Mutex::new(None);
static BACKGROUND_WOKEN_AT: Mutex<Option<Instant>> = Mutex::new(None);

/// A large array's handle never grows old, so that a minor GC can free it however many it sat out while pinned.
#[inline]
pub fn may_promote(storage_bytes: usize) -> bool {
    storage_bytes < 32 << 10
}

fn handles_freed() -> usize {
    FREED.load(Relaxed)
}

#[inline]
pub fn live_handles() -> usize {
    MADE.load(Relaxed) - handles_freed()
}

#[inline]
pub fn note_handle_made() {
    MADE.store(MADE.load(Relaxed) + 1, Relaxed);
}

pub fn note_handle_freed() {
    if handles_freed() == FREED_BEFORE.load(Relaxed) {
        *FIRST_FREED_AT.lock() = Some(Instant::now());
    }
    FREED.store(handles_freed() + 1, Relaxed);
}

#[inline]
fn has_grown_from(low_water: &AtomicUsize, growth: usize) -> bool {
    let low = low_water.load(Relaxed);
    memory::live_bytes() > low + growth.max(low / 8).min(Device::Cpu.budget().slack())
}

#[inline]
fn is_due() -> bool {
    has_grown_from(&LOW_WATER, GROWTH.load(Relaxed)) || IS_COLLECTION_WANTED.load(Relaxed)
}

/// Whether a thread that is waiting should collect. It can usually leave that to the next call, by when the result that
/// it waits for may be garbage too, whose memory is still in cache for the result after. Needs no GVL.
pub fn is_overdue() -> bool {
    has_grown_from(&LOW_WATER, GROWTH.load(Relaxed).max(GROWTH_IN_A_WAIT)) || pressure::request().is_some()
}

/// Whether memory may grow without any further call. Needs no GVL.
pub fn is_growth_ahead() -> bool {
    Device::Cpu.budget().pending_bytes() > 0
}

/// How often a waiting thread asks [`is_overdue`]. Even with nothing reserved, other threads allocate. Needs no GVL.
pub fn thread_poll_interval() -> Duration {
    Duration::from_millis(if is_growth_ahead() { 2 } else { 10 })
}

/// A waiting fiber wakes only to see whether a GPU needs a collection.
pub fn fiber_poll_interval() -> Option<Duration> {
    cuda::is_in_use().then_some(Duration::from_millis(50))
}

#[inline]
pub fn collect_if_due() -> Result<()> {
    collect_for_gpus()?;
    let has_moved =
        memory::live_bytes().abs_diff(NOTED.load(Relaxed)) >= MIB || MADE.load(Relaxed) >= DUE_AT_HANDLE.load(Relaxed);
    if has_moved || is_due() || out_of_memory::has_run_out() { collect_and_report() } else { Ok(()) }
}

#[inline]
fn is_memory_low() -> bool {
    memory::live_bytes() > memory::limit() / LOW_MEMORY_SHARE
        || cuda::is_in_use() && cuda::any_uses_more_than(LOW_MEMORY_SHARE)
}

/// Ruby takes whatever is on the machine stack for a reference, and the gaps in a call's frames still hold the handles of
/// the call before. So a call that may collect first zeroes the stack that it is about to use. Only the first call does,
/// since writes never collect and would each pay for it. But when memory is low, any that allocates may collect.
#[inline]
pub fn clear_stack_if_due(allocates: bool) {
    if (is_due() && !HAS_CLEARED.load(Relaxed)) || (allocates && (is_memory_low() || out_of_memory::has_run_out())) {
        clear_stack();
    }
}

#[cold]
#[inline(never)]
pub fn clear_stack() {
    HAS_CLEARED.store(is_due(), Relaxed);
    black_box(&mut [0_u8; 8 << 10]);
}

pub fn collect_if_overdue() -> Result<()> {
    collect_for_gpus()?;
    if is_overdue() { collect_and_report() } else { Ok(()) }
}

/// Collects if a GPU's allocator has asked for that: as its memory grows, or because an op has run out.
#[inline]
pub fn collect_for_gpus() -> Result<()> {
    let Some(request) = pressure::request() else { return Ok(()) };
    if request.is_urgent() || !ruby::is_gc_disabled() {
        collect(request.is_urgent())?;
    }
    request.note_served();
    Ok(())
}

#[cold]
fn collect_and_report() -> Result<()> {
    // Memory that has run out cannot grow, so nothing else would prompt the collection that frees it.
    if out_of_memory::has_run_out() {
        out_of_memory::forget_shortage();
        collect(true)?;
    }
    if SEEN_COLLECTIONS.load(Relaxed) != ruby::gc_count() {
        // Or else, while Ruby's own collections come first, none would ever be timed again.
        if MICROSECONDS.load(Relaxed) > QUICK_GC_MICROSECONDS {
            set_usual_time(MICROSECONDS.load(Relaxed) / 2);
        }
        note_collection(HANDLES_LEFT_TO_RUBY);
        note_if_major()?;
    }
    let has_many_handles = MADE.load(Relaxed) >= DUE_AT_HANDLE.load(Relaxed);
    if is_due() || has_many_handles {
        IS_COLLECTION_WANTED.store(false, Relaxed);
        if is_good_time()? {
            let began = Instant::now();
            FREED_BEFORE.store(handles_freed(), Relaxed);
            collect(false)?;
            // Collecting less often would save none of the time that freeing takes.
            adapt_growth(FIRST_FREED_AT.lock().filter(|&at| at >= began).unwrap_or_else(Instant::now) - began);
            if is_major_due() {
                collect(true)?;
            }
        }
        LOW_WATER.store(memory::live_bytes(), Relaxed);
        HAS_CLEARED.store(false, Relaxed);
        note_collection(if has_many_handles { LEAST_HANDLES } else { HANDLES_LEFT_TO_RUBY });
    }
    let live = memory::live_bytes();
    LOW_WATER.fetch_min(live, Relaxed);
    DRAINED_LOW_WATER.fetch_min(live, Relaxed);
    NOTED.store(live, Relaxed);
    MAJOR_LOW_WATER.fetch_min(live, Relaxed);
    report(live.min(REPORTED_LOW_WATER.fetch_min(live, Relaxed) + REPORTED_GROWTH));
    Ok(())
}

fn note_collection(least_handles: usize) {
    SEEN_COLLECTIONS.store(ruby::gc_count(), Relaxed);
    let handles = least_handles.max(MICROSECONDS.load(Relaxed) * HANDLES_PER_MICROSECOND_OF_GC);
    DUE_AT_HANDLE.store(MADE.load(Relaxed) + handles, Relaxed);
}

/// Takes what is live now for what the latest major collection left, if that one is news.
fn note_if_major() -> Result<()> {
    static SEEN_MAJORS: AtomicUsize = AtomicUsize::new(0);
    let majors = ruby::gc_stat("major_gc_count")?;
    if SEEN_MAJORS.swap(majors, Relaxed) != majors {
        [&MAJOR_LOW_WATER, &KNOWN_LEVEL].iter().for_each(|level| level.store(memory::live_bytes(), Relaxed));
    }
    Ok(())
}

/// For a collection that only saves memory. While memory allows, it does not cut short the steps of Ruby's own major one.
pub fn is_good_time() -> Result<bool> {
    let has_doubled = || has_grown_from(&MAJOR_LOW_WATER, MAJOR_LOW_WATER.load(Relaxed).max(2 * SURVIVORS_ALLOWED));
    Ok(!ruby::is_gc_disabled() && (has_doubled() || !is_heap_large()? || !ruby::is_gc_marking()?))
}

fn is_heap_large() -> Result<bool> {
    Ok(ruby::gc_stat("heap_live_slots")? >= LARGE_HEAP_OBJECTS)
}

/// For just after a minor collection. Only a major one frees an array that an old object has held.
fn is_major_due() -> bool {
    static MINORS_ABOVE: AtomicUsize = AtomicUsize::new(0);
    let is_above = |level: usize| memory::live_bytes() > level + SURVIVORS_ALLOWED.max(level / 2);
    let minors = if is_above(MAJOR_LOW_WATER.load(Relaxed)) { MINORS_ABOVE.load(Relaxed) + 1 } else { 0 };
    let is_due = minors > MINORS_AT_A_KNOWN_LEVEL || (minors > 0 && is_above(KNOWN_LEVEL.load(Relaxed)));
    MINORS_ABOVE.store(if is_due { 0 } else { minors }, Relaxed);
    is_due
}

/// For when the queue has been drained. What it pinned has become garbage, though memory has not grown, and lazy arrays may
/// be all that is left of the users of their inputs.
pub fn collect_after_drain() -> Result<()> {
    static SEEN_FREED: AtomicUsize = AtomicUsize::new(0);
    if has_grown_from(&DRAINED_LOW_WATER, GROWTH_IN_A_WAIT) && engine::pending_ops() == 0 && is_good_time()? {
        collect(false)?;
    } else if SEEN_FREED.load(Relaxed) != handles_freed() {
        // Ruby has collected by itself.
        belay_tensor::materialize_retained();
    }
    SEEN_FREED.store(handles_freed(), Relaxed);
    Ok(())
}

fn report(bytes: usize) {
    ruby::adjust_memory_usage(bytes.wrapping_sub(REPORTED.swap(bytes, Relaxed)) as isize);
}

/// One slow collection says little, as the thread may have lost its core, so the quicker of the last two counts.
fn adapt_growth(overhead: Duration) {
    static LAST_MICROSECONDS: AtomicUsize = AtomicUsize::new(0);
    let latest = overhead.as_micros() as usize;
    set_usual_time(LAST_MICROSECONDS.swap(latest, Relaxed).min(latest));
}

fn set_usual_time(usual: usize) {
    MICROSECONDS.store(usual, Relaxed);
    let most = if usual <= QUICK_GC_MICROSECONDS { CACHED_GROWTH } else { MOST_GROWTH };
    GROWTH.store(usual.saturating_mul(GROWTH_PER_MICROSECOND_OF_GC).clamp(LEAST_GROWTH, most), Relaxed);
}

/// Comes before one more shared array is made. However small, garbage ones take descriptors that a
/// collective may need, and a collective cannot collect.
pub fn collect_if_many_shared() -> Result<()> {
    const LEAST_MORE: usize = 32;
    static FEWEST: AtomicUsize = AtomicUsize::new(0);
    let fewest = FEWEST.fetch_min(belay_dist::count(), Relaxed);
    if belay_dist::count() > fewest + LEAST_MORE.max(fewest / 2) && !ruby::is_gc_disabled() {
        collect(false)?;
        FEWEST.store(belay_dist::count(), Relaxed);
    }
    Ok(())
}

/// Returns whether it has queued work that will free more.
pub fn collect(is_major: bool) -> Result<bool> {
    // A finalizer that calls Belay must not find a collection still due.
    LOW_WATER.store(memory::live_bytes(), Relaxed);
    note_collection(HANDLES_LEFT_TO_RUBY);
    // Sharing a core with a worker would double the time for which a reactor stands still.
    let _core = is_major.then(engine::reserve_core);
    if is_major {
        report(memory::live_bytes());
    }
    let is_drained = engine::pending_ops() == 0;
    IS_COLLECTION_WANTED.store(false, Relaxed);
    // The collector's own frames have gaps too.
    clear_stack();
    ruby::start_gc(is_major, !is_major && is_heap_large()?)?;
    note_collection(HANDLES_LEFT_TO_RUBY);
    if is_drained {
        DRAINED_LOW_WATER.store(memory::live_bytes(), Relaxed);
    }
    if is_major {
        REPORTED_LOW_WATER.store(memory::live_bytes(), Relaxed);
    }
    note_if_major()?;
    Ok(belay_tensor::materialize_retained())
}

/// Whether to wake the dispatcher now, so that it collects while queued ops allocate.
#[inline]
pub fn should_wake_dispatcher() -> bool {
    if Device::Cpu.budget().pending_bytes() < BACKGROUND_FROM {
        return false;
    }
    let mut woken_at = BACKGROUND_WOKEN_AT.lock();
    let is_time = woken_at.is_none_or(|then| then.elapsed() >= BACKGROUND_WAKE_INTERVAL);
    if is_time {
        *woken_at = Some(Instant::now());
    }
    is_time
}

pub fn forget_after_fork() {
    BACKGROUND_WOKEN_AT.lock().take();
}
