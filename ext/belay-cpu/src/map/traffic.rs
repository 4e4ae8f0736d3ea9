//! Keeps memory busy for arrays that are not in cache: loads ahead of the loops, and stores around the cache.

use super::program::Program;
use super::scratch::LINE;
use super::space::{Space, Track};

/// Arrays smaller than this are likely in the second-level cache, where loading ahead only costs time.
pub(crate) const FAR_BYTES: usize = 1 << 20;
/// An output this large would be evicted before anyone reads it, so its old contents are not worth loading.
const HUGE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    /// Whether the output is written with [`copy_past_cache`].
    pub bypasses: bool,
}

impl Traffic {
    /// For a whole job's space, whose last track is the output.
    #[inline]
    pub fn plan(program: &Program, space: &Space) -> Self {
        let (count, (inputs, output)) = (space.size(), space.tracks.split_at(program.sources));
        let is_huge = |output: &Track| {
            let in_place = inputs.iter().any(|input| input.start == output.start);
            count.saturating_mul(output.size) >= HUGE_BYTES
                && output.strides.last() == Some(&(output.size as isize))
                && !in_place
        };
        Self { bypasses: cfg!(target_arch = "x86_64") && output.iter().any(is_huge) }
    }
}

#[inline(always)]
pub(crate) fn prefetch_run(start: *const u8, bytes: usize) {
    for _address in (0..bytes.div_ceil(LINE)).map(|line| start.wrapping_add(line * LINE)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch has no effect that a program can see, at any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
        }
    }
}

/// For a loop that is reading these bytes of one long run: loads as many from the next block of that run.
///
/// One core must read several places at once to get its share of memory's bandwidth, so a block is loaded as strands
/// that advance together.
#[inline(always)]
pub(crate) fn prefetch_in_strands(start: *const u8, bytes: usize) {
    const BLOCK: usize = 64 << 10;
    const STRANDS: usize = 4;
    const PIECE: usize = 2 * LINE;
    for piece in (0..bytes.div_ceil(PIECE)).map(|at| start.addr() / PIECE + at) {
        let (block, index) = (piece / (BLOCK / PIECE), piece % (BLOCK / PIECE));
        let within = index % STRANDS * (BLOCK / STRANDS) + index / STRANDS * PIECE;
        prefetch_run(start.with_addr((block + 1) * BLOCK + within), PIECE);
    }
}

/// Copies bytes, sending the target's whole lines straight to memory.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`]. Nothing touches the target before this thread's next [`Fence`] drops.
#[inline]
pub(super) unsafe fn copy_past_cache(target: *mut u8, source: *const u8, bytes: usize) {
    let head = (target.addr().wrapping_neg() % LINE).min(bytes);
    let lines = if cfg!(target_arch = "x86_64") { (bytes - head) / LINE } else { 0 };
    let tail = head + lines * LINE;
    // SAFETY: the three parts make up the caller's bytes, and the middle one is aligned.
    unsafe {
        if head > 0 {
            target.copy_from_nonoverlapping(source, head);
        }
        #[cfg(target_arch = "x86_64")]
        for line in 0..lines {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
            for at in [0, 16, 32, 48].map(|part| head + line * LINE + part) {
                _mm_stream_si128(target.add(at).cast(), _mm_loadu_si128(source.add(at).cast()));
            }
        }
        if tail < bytes {
            target.add(tail).copy_from_nonoverlapping(source.add(tail), bytes - tail);
        }
    }
}

/// When dropped, orders the stores of [`copy_past_cache`] before later ones, which no lock or atomic is sure to do.
pub(super) struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
