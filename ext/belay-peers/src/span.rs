use std::ops::Range;

use crate::pause::pause;

/// The most that is copied between two pauses.
const COPY_BYTES: usize = 4 << 20;

/// Bytes on the host.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: *mut u8,
    pub bytes: usize,
}

// SAFETY: a span is only an address, and whoever uses it must guarantee that it is valid.
unsafe impl Send for Span {}
// SAFETY: as for `Send`.
unsafe impl Sync for Span {}

impl Span {
    pub const EMPTY: Self = Self { start: std::ptr::null_mut(), bytes: 0 };

    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.bytes);
        Self { start: self.start.wrapping_add(range.start), bytes: range.len() }
    }

    /// Splits off its first bytes: as many as there are, up to `most`.
    pub fn take(&mut self, most: usize) -> Self {
        let first = self.part(0..most.min(self.bytes));
        *self = self.part(first.bytes..self.bytes);
        first
    }

    /// # Safety
    /// It can be read and the destination written, until the future ends.
    pub async unsafe fn copy_to(mut self, mut destination: Self) {
        assert_eq!(self.bytes, destination.bytes);
        while self.bytes > 0 && self.start != destination.start {
            let (from, to) = (self.take(COPY_BYTES), destination.take(COPY_BYTES));
            // SAFETY: the caller guarantees that the source can be read and the destination written.
            unsafe { from.start.copy_to(to.start, from.bytes) };
            pause(true).await;
        }
    }
}
