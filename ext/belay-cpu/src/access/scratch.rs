//! Working memory that a thread keeps between chunks.

use std::cell::Cell;
use std::thread::LocalKey;

use belay_core::Result;

use crate::memory::reserve;
use crate::simd::LINE;

/// A number that scratch can hold.
///
/// # Safety
/// It has no padding, any bits are one, and it needs no more than a cache line's alignment.
pub unsafe trait Plain: Copy + Send + Sync + 'static {}

macro_rules! plain {
    ($($type:ty),+) => {$(
        // SAFETY: it is a primitive number.
        unsafe impl Plain for $type {}
    )+};
}

plain!(i32, i64, i128, u64, f32, f64);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line([u8; LINE]);

/// Bytes that are aligned to a cache line, and hold zeros or whatever was last written.
#[derive(Default)]
pub struct Lines(Vec<Line>);

impl Lines {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The address of at least `bytes`. What they held is lost if there have to be more.
    #[inline(always)]
    pub fn reserve(&mut self, bytes: usize) -> Result<*mut u8> {
        if self.0.len() * LINE < bytes {
            self.grow(bytes)?;
        }
        Ok(self.0.as_mut_ptr().cast())
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> Result<()> {
        let lines = bytes.div_ceil(LINE).next_multiple_of(64);
        self.0 = Vec::new();
        reserve(&mut self.0, lines)?;
        self.0.resize(lines, Line([0; LINE]));
        Ok(())
    }
}

pub struct Scratch(Cell<Lines>);

impl Scratch {
    pub const fn new() -> Self {
        Self(Cell::new(Lines::new()))
    }

    /// Lends `work` the address of at least `bytes` bytes, aligned to a line and with arbitrary contents.
    #[inline(always)]
    pub fn lend_bytes<R>(
        key: &'static LocalKey<Self>,
        bytes: usize,
        work: impl FnOnce(*mut u8) -> Result<R>,
    ) -> Result<R> {
        // A thread that is exiting may have dropped its own already.
        let mut lines = key.try_with(|scratch| scratch.0.take()).unwrap_or_default();
        let result = work(lines.reserve(bytes)?);
        let _ = key.try_with(|scratch| scratch.0.set(lines));
        result
    }

    /// Lends `work` `count` arbitrary numbers.
    #[inline(always)]
    pub fn lend<T: Plain, R>(
        key: &'static LocalKey<Self>,
        count: usize,
        work: impl FnOnce(&mut [T]) -> Result<R>,
    ) -> Result<R> {
        Self::lend_bytes(key, count.saturating_mul(size_of::<T>()), |start| {
            // SAFETY: the bytes are aligned, enough and lent to this call alone, and any bits are a `T`.
            work(unsafe { std::slice::from_raw_parts_mut(start.cast(), count) })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_that_cannot_be_had_is_an_error_and_leaves_the_thread_able_to_go_on() {
        thread_local!(static SCRATCH: Scratch = const { Scratch::new() });
        let lend = |count| Scratch::lend(&SCRATCH, count, |words: &mut [u64]| Ok(words.len()));
        for count in [1 << 57, usize::MAX] {
            assert_eq!(lend(count).unwrap_err().kind(), belay_core::ErrorKind::Exhausted);
            assert_eq!(lend(9), Ok(9));
        }
    }
}
