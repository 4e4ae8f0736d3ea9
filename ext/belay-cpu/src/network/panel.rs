//! Passes over a strip of vectors. They are loops of a fixed width, so every instruction set adds in the same order.

use std::cell::Cell;
use std::hint::select_unpredictable as select;
use std::marker::PhantomData;

use belay_core::math::Float;

use crate::simd::prefetch_run;

pub const WIDTH: usize = 32;
pub type Vector<T> = [T; WIDTH];

/// A reduction starts afresh after this many vectors, so that no sum grows long enough to lose much.
const STRETCH: usize = 32;
/// The most elements by which the fetching of the target runs ahead.
const LEAD: usize = 1024;

/// As `array::from_fn`, but sure to be inlined, and so compiled for the caller's instruction set.
#[inline(always)]
pub fn vector<T: Float>(value: impl Fn(usize) -> T) -> Vector<T> {
    let (mut values, mut slot) = ([T::ZERO; WIDTH], 0);
    while slot < WIDTH {
        values[slot] = value(slot);
        slot += 1;
    }
    values
}

/// What a pass does besides.
#[derive(Clone, Copy, PartialEq)]
pub enum Also {
    Nothing,
    /// Brings the memory that comes next into the cache, for a pass with enough arithmetic to hide the wait.
    Fetch,
    /// That, and writes the terms to the target.
    FetchAndKeep,
}

/// Where a panel's elements are read.
#[derive(Clone, Copy)]
pub enum Source<'a, T> {
    Array(&'a [T]),
    Scratch(&'a [Cell<T>]),
}

/// Either one lane of at least `WIDTH` adjacent elements, or `WIDTH` lanes side by side.
#[derive(Clone, Copy)]
pub struct Panel<'a, T> {
    source: *const T,
    target: *mut T,
    length: usize,
    is_along: bool,
    /// The elements from one vector to the next.
    step: usize,
    elements: PhantomData<&'a [Cell<T>]>,
}

impl<'a, T: Float> Panel<'a, T> {
    /// Lanes of `length`, whose positions are `breadth` apart. A breadth of 1 means a single lane.
    #[inline(always)]
    pub fn new(source: Source<'a, T>, target: &'a [Cell<T>], length: usize, breadth: usize) -> Self {
        let (source, capacity) = match source {
            Source::Array(elements) => (elements.as_ptr(), elements.len().min(target.len())),
            Source::Scratch(cells) => (cells.as_ptr().cast(), cells.len().min(target.len())),
        };
        let is_along = breadth == 1;
        let last_vector = if is_along { length.checked_sub(WIDTH) } else { length.checked_sub(1) };
        let end = last_vector.and_then(|last| last.checked_mul(breadth)?.checked_add(WIDTH));
        assert!(end.is_some_and(|end| end <= capacity), "a panel does not fit its elements");
        let (target, step) = (target.as_ptr().cast::<T>().cast_mut(), if is_along { WIDTH } else { breadth });
        Self { source, target, length, is_along, step, elements: PhantomData }
    }

    /// The positions in each lane.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.length
    }

    /// A panel that works in place on what this one has written.
    #[inline(always)]
    pub fn written(self) -> Self {
        Self { source: self.target, ..self }
    }

    /// The first element of each slot's lane.
    #[inline(always)]
    pub fn heads(self) -> Vector<T> {
        let first = self.load(0);
        if self.is_along { [first[0]; WIDTH] } else { first }
    }

    /// The number of whole vectors, and the offset of one more if elements are left over. It overlaps the last.
    #[inline(always)]
    fn vectors(self) -> (usize, Option<usize>) {
        match self.is_along {
            true => (self.length / WIDTH, (!self.length.is_multiple_of(WIDTH)).then(|| self.length - WIDTH)),
            false => (self.length, None),
        }
    }

    #[inline(always)]
    fn load(self, offset: usize) -> Vector<T> {
        // SAFETY: every offset here is that of one of the panel's vectors, and `new` has checked the last.
        unsafe { *self.source.add(offset).cast() }
    }

    #[inline(always)]
    fn store(self, offset: usize, values: Vector<T>) {
        // SAFETY: as for `load`, and the target is cells.
        unsafe { *self.target.add(offset).cast() = values };
    }

    #[inline(always)]
    fn fetch_ahead(self, offset: usize) {
        let (source, target) = (offset + self.length, offset + self.length.min(LEAD));
        prefetch_run(self.source.wrapping_add(source).cast(), size_of::<Vector<T>>());
        prefetch_run(self.target.wrapping_add(target).cast(), size_of::<Vector<T>>());
    }

    /// Combines the terms of each slot's lane.
    #[inline(always)]
    pub fn reduce(
        self,
        also: Also,
        (identity, combine): (T, impl Fn(T, T) -> T),
        terms: impl Fn(Vector<T>) -> Vector<T>,
    ) -> Vector<T> {
        let (count, tail) = self.vectors();
        let (mut totals, mut last) = ([identity; WIDTH], [identity; WIDTH]);
        if let Some(offset) = tail {
            last = terms(self.load(offset));
            let overlap = (count * WIDTH - offset) as u32;
            totals = vector(|slot| select((slot as u32) < overlap, identity, last[slot]));
        }
        let mut number = 0;
        while number < count {
            let (mut partial, end) = ([identity; WIDTH], count.min(number + STRETCH));
            while number < end {
                let offset = number * self.step;
                let values = terms(self.load(offset));
                partial = vector(|slot| combine(partial[slot], values[slot]));
                if also != Also::Nothing {
                    self.fetch_ahead(offset);
                }
                if also == Also::FetchAndKeep {
                    self.store(offset, values);
                }
                number += 1;
            }
            totals = vector(|slot| combine(totals[slot], partial[slot]));
        }
        if let (Also::FetchAndKeep, Some(offset)) = (also, tail) {
            self.store(offset, last);
        }
        if self.is_along { [combine_slots(totals, combine); WIDTH] } else { totals }
    }

    /// Writes the results for each vector, which also get its first position in the lane.
    #[inline(always)]
    pub fn map(self, also: Also, results: impl Fn(Vector<T>, usize) -> Vector<T>) {
        let (count, tail) = self.vectors();
        // Read first, since working in place overwrites some of it.
        let last = self.load(tail.unwrap_or(0));
        for number in 0..count {
            let offset = number * self.step;
            self.store(offset, results(self.load(offset), if self.is_along { offset } else { number }));
            if also != Also::Nothing {
                self.fetch_ahead(offset);
            }
        }
        if let Some(offset) = tail {
            self.store(offset, results(last, offset));
        }
    }

    /// The parameters for the vector at `position`, from those for each of the panel's positions.
    #[inline(always)]
    pub fn parameters(self, parameters: &[T], position: usize) -> Vector<T> {
        match self.is_along {
            true => *parameters[position..].first_chunk().expect("a parameter for each position"),
            false => [parameters[position]; WIDTH],
        }
    }
}

/// Kept apart from the loops, whose vectors the compiler would otherwise split up to suit it.
#[inline(never)]
fn combine_slots<T: Float>(mut values: Vector<T>, combine: impl Fn(T, T) -> T) -> T {
    for half in [16, 8, 4, 2, 1] {
        for slot in 0..half {
            values[slot] = combine(values[slot], values[slot + half]);
        }
    }
    values[0]
}
