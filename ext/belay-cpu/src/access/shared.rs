//! A job's scratch, whose chunks borrow parts of it. A borrow that conflicts with another panics.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use belay_core::Result;
use parking_lot::Mutex;

use super::scratch::Plain;
use crate::memory::Block;

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Write,
    Scatter,
}

/// Numbers that are arbitrary at first.
pub struct SharedScratch<T> {
    block: Block,
    borrows: Mutex<Vec<(Range<usize>, Use)>>,
    numbers: PhantomData<T>,
}

struct Borrow<'a, T>(&'a SharedScratch<T>, (Range<usize>, Use));

impl<T> Drop for Borrow<'_, T> {
    fn drop(&mut self) {
        let mut borrows = self.0.borrows.lock();
        let at = borrows.iter().position(|borrow| *borrow == self.1).expect("a borrow is listed");
        borrows.swap_remove(at);
    }
}

impl<T: Plain> SharedScratch<T> {
    pub fn new(count: usize) -> Result<Self> {
        let block = Block::scratch(count.saturating_mul(size_of::<T>()))?;
        Ok(Self { block, borrows: Mutex::default(), numbers: PhantomData })
    }

    fn borrow(&self, part: Range<usize>, purpose: Use) -> (Borrow<'_, T>, *mut [T]) {
        assert!(part.start <= part.end && part.end <= self.block.bytes() / size_of::<T>());
        let conflicts = |(other, theirs): &(Range<usize>, Use)| {
            part.start.max(other.start) < part.end.min(other.end) && (purpose == Use::Write || purpose != *theirs)
        };
        let mut borrows = self.borrows.lock();
        assert!(!borrows.iter().any(conflicts), "two chunks took one part of their scratch");
        borrows.push((part.clone(), purpose));
        let first = self.block.as_ptr().cast::<T>().wrapping_add(part.start);
        let numbers = std::ptr::slice_from_raw_parts_mut(first, part.len());
        (Borrow(self, (part, purpose)), numbers)
    }

    pub fn read<R>(&self, part: Range<usize>, work: impl FnOnce(&[T]) -> R) -> R {
        let (_borrow, numbers) = self.borrow(part, Use::Read);
        // SAFETY: they are within the block, and the borrow keeps out writers.
        work(unsafe { &*numbers })
    }

    pub fn write<R>(&self, part: Range<usize>, work: impl FnOnce(&mut [T]) -> R) -> R {
        let (_borrow, numbers) = self.borrow(part, Use::Write);
        // SAFETY: they are within the block, and the borrow keeps out everybody else.
        work(unsafe { &mut *numbers })
    }

    /// For chunks that each write places of their own all over one part.
    pub fn scatter<R>(&self, part: Range<usize>, work: impl FnOnce(&[Cell<T>]) -> R) -> R {
        let (_borrow, numbers) = self.borrow(part, Use::Scatter);
        // SAFETY: they are within the block, and the borrow lets others have them only as cells too.
        work(unsafe { &*(numbers as *const [Cell<T>]) })
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_part_that_is_written_cannot_be_borrowed_again_meanwhile() {
        let scratch = SharedScratch::<u64>::new(10).unwrap();
        let can_read = |part| catch_unwind(AssertUnwindSafe(|| scratch.read(part, |_| ()))).is_ok();
        scratch.write(2..5, |_| assert!(can_read(0..2) && can_read(5..10) && !can_read(4..6)));
        scratch.scatter(0..10, |_| assert!(!can_read(4..6)));
        scratch.read(0..10, |_| assert!(can_read(4..6) && !can_read(9..11)));
    }
}
