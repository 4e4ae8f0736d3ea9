//! An array's elements in row-major order, from any position on. `ndarray`'s iterators can only start at the first.

use std::ops::{Deref, Range};

use belay_core::Element;

use super::elements::{Elements, Input, Output};
use crate::runs::Runs;
use crate::simd::vectorized;

/// A shorter run is not worth the call to a vectorised loop.
pub const LONG_RUN: usize = 16;
/// Elements that are gathered at a time, on the stack.
const BUFFER: usize = 128;

pub struct Flat<A> {
    pub array: A,
    runs: Runs,
}

impl<A: Deref<Target = Elements>> Flat<A> {
    pub fn new(array: A) -> Self {
        Self { runs: Runs::new(&array.layout), array }
    }

    pub fn size(&self) -> usize {
        self.runs.size()
    }

    fn has_long_runs(&self) -> bool {
        self.runs.adjacent() >= LONG_RUN.min(self.size())
    }
}

impl Flat<Input> {
    /// Shows `visit` these positions as slices, each with how many of them precede it. Strided elements are copied
    /// first, so that a kernel needs only one loop.
    pub fn read<T: Element>(&self, positions: Range<usize>, visit: &mut dyn FnMut(usize, &[T])) {
        assert!(positions.end <= self.size());
        if self.has_long_runs() {
            return self.runs.within(positions).for_each(|(done, run)| visit(done, self.array.slice(run)));
        }
        let mut buffer = [T::default(); BUFFER];
        for first in positions.clone().step_by(BUFFER) {
            let values = &mut buffer[..BUFFER.min(positions.end - first)];
            for (done, run) in self.runs.within(first..first + values.len()) {
                self.array.gather(run, &mut values[done..], |slot, value| *slot = value);
            }
            visit(first - positions.start, values);
        }
    }

    /// Calls `visit` with each slot and its element, from `first` on, in a loop that vectorises. Counts its `true`s.
    #[inline(always)]
    pub fn zip<T: Element, S>(&self, first: usize, slots: &mut [S], visit: impl Fn(&mut S, T) -> bool + Copy) -> usize {
        let mut total = 0;
        self.read(first..first + slots.len(), &mut |done, values| {
            let slots = &mut slots[done..];
            total += vectorized!({
                let (visit, mut count) = (visit, 0u32);
                for (slot, &value) in slots.iter_mut().zip(values) {
                    count += visit(slot, value) as u32;
                }
                count as usize
            });
        });
        total
    }
}

impl Flat<Output> {
    /// Writes an element for each of `values`, from `first` on.
    pub fn write<V: Copy, T: Element>(&self, first: usize, values: &[V], convert: impl Fn(V) -> T + Copy) {
        assert!(first + values.len() <= self.size());
        let has_long_runs = self.has_long_runs();
        for (done, run) in self.runs.within(first..first + values.len()) {
            let values = &values[done..];
            if has_long_runs {
                vectorized!({
                    let (cells, convert) = (self.array.cells(run), convert);
                    for (cell, &value) in cells.iter().zip(values) {
                        cell.set(convert(value));
                    }
                });
            } else {
                self.array.scatter(run, values, convert);
            }
        }
    }
}
