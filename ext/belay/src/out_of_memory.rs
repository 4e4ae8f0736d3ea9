//! Refusing a call before its bookkeeping takes the last of the process's memory. Rust would abort, and Ruby exit.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::{Error, ErrorKind, Result, bail};
use belay_tensor::memory::{self, fits_without_cache, headroom};

pub use headroom::HighWater;

/// A generous guess at one handle, queued call, callback or recorded operation.
pub const BYTES_PER_RECORD: usize = 1 << 10;
/// Twice the default stacks of a Ruby thread.
const BYTES_PER_THREAD: usize = 4 << 20;
/// What is not array memory is refused above `memory_limit` or this, whichever is more.
const ALWAYS_ALLOWED: usize = 1 << 30;

/// Whether memory has run out since the last collection that answered this.
static RAN_OUT: AtomicBool = AtomicBool::new(false);

/// Comes before any thread starts, since one arena could take all that a cap leaves.
pub fn init() {
    headroom::bytes_below_cap(0);
}

/// Comes before one more is added to `count` things that a program can accumulate.
#[inline]
pub fn check_count(most: &HighWater, count: usize, what: &str) -> Result<()> {
    check_total(most, count * BYTES_PER_RECORD, what)
}

/// Comes before many small allocations grow to `bytes` in all.
#[inline]
pub fn check_total(most: &HighWater, bytes: usize, what: &str) -> Result<()> {
    if fits_without_cache(|| most.admits(bytes)) { Ok(()) } else { refuse_more(what) }
}

#[cold]
fn refuse_more(what: &str) -> Result<()> {
    bail!(Exhausted, "the system refused to allocate memory for any more {what}")
}

/// From Ruby 3.4 at the latest, `Thread.new` never returns if its stack is refused. A thread may use the headroom.
pub fn can_start_thread() -> bool {
    fits_without_cache(|| belay_os::memory_below_caps().is_none_or(|left| left >= BYTES_PER_THREAD))
}

/// Whether this much memory outside any array is out of all proportion.
pub fn is_beyond_limit(bytes: usize) -> bool {
    bytes > memory::limit().max(ALWAYS_ALLOWED)
}

/// Comes before lists are made that take up to `bytes_each` for each of `count` things that the program has given.
#[inline]
pub fn check_list(count: usize, bytes_each: usize) -> Result<()> {
    let bytes = count.saturating_mul(bytes_each);
    if bytes <= headroom::STEP { Ok(()) } else { probe(count, bytes) }
}

#[cold]
fn probe(count: usize, bytes: usize) -> Result<()> {
    if is_beyond_limit(bytes) {
        bail!(OutOfMemory, "a list of {count} items needs {bytes} bytes, and memory_limit is {}", memory::limit());
    }
    let fits = || {
        let mut trial = Vec::<u8>::new();
        let fits = headroom::allows(bytes) && trial.try_reserve_exact(bytes).is_ok();
        // Or the compiler would drop the allocation, and take it to have succeeded.
        black_box(&mut trial);
        fits
    };
    if !fits_without_cache(fits) {
        bail!(Exhausted, "the system refused to allocate {bytes} bytes for a list of {count} items");
    }
    Ok(())
}

/// Only a refusal that the program hears of prompts a collection: a queue of failing work would prompt one a call.
pub fn note_if_refused(error: &Error) {
    if error.kind() == ErrorKind::Exhausted {
        RAN_OUT.store(true, Relaxed);
    }
}

#[inline]
pub fn has_run_out() -> bool {
    RAN_OUT.load(Relaxed)
}

pub fn forget_shortage() {
    RAN_OUT.store(false, Relaxed);
}
