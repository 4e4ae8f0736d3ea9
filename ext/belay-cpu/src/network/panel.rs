//! Passes over a strip of vectors. They are loops of a fixed width, so every instruction set adds in the same order.

use std::hint::select_unpredictable as select;

use belay_core::math::Float;

use crate::map::prefetch_run;

pub const WIDTH: usize = 32;
pub type Vector<T> = [T; WIDTH];

/// A fold starts afresh after this many vectors, so that no sum grows long enough to lose much.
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

/// Either one lane of at least `WIDTH` adjacent elements, or `WIDTH` lanes side by side.
///
/// Whoever builds one promises that its source is readable and its target writable, and that the two are the same or
/// share no element.
#[derive(Clone, Copy)]
pub struct Panel<T> {
    pub source: *const T,
    pub target: *mut T,
    /// The positions in each lane.
    pub length: usize,
    pub is_along: bool,
    /// The elements from one vector to the next.
    pub step: usize,
}

impl<T: Float> Panel<T> {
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
        // SAFETY: the promise above; every offset here is that of one of the panel's vectors.
        unsafe { *self.source.add(offset).cast() }
    }

    #[inline(always)]
    fn store(self, offset: usize, values: Vector<T>) {
        // SAFETY: as for `load`.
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
    pub fn fold(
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

    /// The parameters for the vector at `position`.
    ///
    /// # Safety
    /// `parameters` has an element for each of the panel's positions, and `position` is one that `map` gave.
    #[inline(always)]
    pub unsafe fn parameters(self, parameters: *const T, position: usize) -> Vector<T> {
        // SAFETY: the caller's promise.
        unsafe { if self.is_along { *parameters.add(position).cast() } else { [*parameters.add(position); WIDTH] } }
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
