//! Arrays whose every access is checked to lie within the stretch of storage that their layout spans.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::sync::Arc;

use belay_core::{DType, Element, Layout, Result};
use ndarray::{ArrayView1, Axis, ShapeBuilder};

use super::view::View;
use crate::memory::Block;
use crate::runs::Run;

/// An array that can be read. Offsets count elements from the start of its storage.
#[derive(Clone)]
pub struct Elements {
    view: View,
    element_size: usize,
    /// From its first element in memory to just past its last.
    reach: Range<usize>,
    /// The storage, if no caller answers for it.
    _block: Option<Arc<Block>>,
}

/// An array that its job only reads.
#[derive(Clone)]
pub struct Input(Elements);

/// An array that the chunks of a job write side by side.
pub struct Output(Elements);

macro_rules! dereferences {
    ($($type:ty => $field:tt: $target:ty),+) => {$(
        impl Deref for $type {
            type Target = $target;

            #[inline(always)]
            fn deref(&self) -> &$target {
                &self.$field
            }
        }
    )+};
}

dereferences!(Elements => view: View, Input => 0: Elements, Output => 0: Elements);

impl Elements {
    fn new(view: View, block: Option<Arc<Block>>) -> Self {
        let mut reach = view.layout.offset..view.layout.offset + 1;
        for (length, stride) in view.layout.axes() {
            if length == 0 {
                reach = 0..0;
                break;
            }
            let distance = (length - 1) as isize * stride;
            reach = reach.start.wrapping_add_signed(distance.min(0))..reach.end.wrapping_add_signed(distance.max(0));
        }
        let element_size = view.dtype.size();
        let fits = |block: &Arc<Block>| reach.start <= reach.end && reach.end <= block.bytes() / element_size;
        assert!(block.as_ref().is_none_or(fits), "a layout reaches outside its block");
        Self { view, element_size, reach, _block: block }
    }

    /// Panics unless the offsets from `least` to `greatest` are all within reach.
    #[inline(always)]
    pub fn check(&self, [least, greatest]: [i128; 2]) {
        assert!(self.reach.start as i128 <= least && greatest < self.reach.end as i128, "a kernel left its array");
    }

    /// The address of a run's first element. Panics unless all of the run is within reach.
    #[inline(always)]
    pub fn address(&self, run: Run) -> *mut u8 {
        if run.length == 0 {
            return std::ptr::dangling_mut::<u128>().cast();
        }
        self.check(run.bounds());
        self.view.base.wrapping_add(run.start * self.element_size)
    }

    #[inline(always)]
    fn typed<T: Element>(&self, run: Run) -> *mut T {
        assert!(size_of::<T>() == self.element_size, "a kernel mistook its dtype");
        self.address(run).cast()
    }

    /// The adjacent elements at these positions of a contiguous array.
    #[inline(always)]
    pub fn flat(&self, positions: Range<usize>) -> Run {
        Run::adjacent(self.layout.offset + positions.start, positions.len())
    }

    #[inline(always)]
    pub fn get<T: Element>(&self, offset: usize) -> T {
        // SAFETY: the element has been checked, and any bits are a `T`.
        unsafe { *self.typed(Run::adjacent(offset, 1)) }
    }

    /// Calls `visit` with each element's step and value, in a loop that vectorises when they are adjacent. With runs
    /// of a few elements, making a view of each would take a fifth longer.
    #[inline(always)]
    pub fn read<T: Element>(&self, run: Run, mut visit: impl FnMut(usize, T)) {
        let first = self.typed::<T>(run);
        if run.stride == 1 {
            for step in 0..run.length {
                // SAFETY: the run has been checked, and any bits are a `T`.
                visit(step, unsafe { *first.add(step) });
            }
        } else {
            for step in 0..run.length {
                // SAFETY: as above.
                visit(step, unsafe { *first.offset(step as isize * run.stride) });
            }
        }
    }

    /// As [`Elements::read`], with one of the first `slots` in place of each step.
    #[inline(always)]
    pub fn gather<T: Element, S>(&self, run: Run, slots: &mut [S], mut visit: impl FnMut(&mut S, T)) {
        let slots = slots[..run.length].as_mut_ptr();
        self.read(
            run,
            #[inline(always)]
            // SAFETY: each step is below the run's length, and has its slot to itself.
            |step, value| visit(unsafe { &mut *slots.add(step) }, value),
        );
    }

    /// Searches a run for up to `N` keys in step, and gives how many elements precede each. The bounds checks of a view
    /// would cost up to 14%.
    #[inline(always)]
    pub fn bisect<T: Element, K: Copy, const N: usize>(
        &self,
        run: Run,
        keys: &[K],
        precedes: impl Fn(T, K) -> bool,
    ) -> [usize; N] {
        // Each answer is from its place to `open` positions further on, which is never past the end.
        let (first, mut places, mut open) = (self.typed::<T>(run), [0; N], run.length);
        while open > 0 {
            let step = open.div_ceil(2);
            for (place, &key) in places.iter_mut().zip(keys) {
                // SAFETY: `step` is from 1 to `open`, so this element is in the run, which has been checked.
                let element = unsafe { *first.offset((*place + step - 1) as isize * run.stride) };
                *place += std::hint::select_unpredictable(precedes(element, key), step, 0);
            }
            open -= step;
        }
        places
    }
}

impl Input {
    /// # Safety
    /// [`View`]'s contract holds for an input, for as long as this or a clone of it lives.
    pub unsafe fn new(view: View) -> Self {
        Self(Elements::new(view, None))
    }

    /// The elements of an adjacent run.
    #[inline(always)]
    pub fn slice<T: Element>(&self, run: Run) -> &[T] {
        assert!(run.stride == 1 || run.length == 1);
        // SAFETY: the run has been checked, any bits are a `T`, and nothing in this process writes an input.
        unsafe { std::slice::from_raw_parts(self.typed(run), run.length) }
    }
}

impl Output {
    /// # Safety
    /// [`View`]'s contract holds for an output, for as long as this or a clone of its elements lives.
    pub unsafe fn new(view: View) -> Self {
        Self(Elements::new(view, None))
    }

    /// A vector with arbitrary contents, for a job's own use.
    pub fn scratch(dtype: DType, length: usize) -> Result<Self> {
        let block = Block::scratch(length.saturating_mul(dtype.size()))?;
        Ok(Self::within(Arc::new(block), dtype, Layout::contiguous(&[length])))
    }

    fn within(block: Arc<Block>, dtype: DType, layout: Layout) -> Self {
        Self(Elements::new(View { base: block.as_ptr(), dtype, layout }, Some(block)))
    }

    /// For tests, which write a block only while nothing reads it.
    #[cfg(test)]
    pub fn sharing(block: &Arc<Block>, dtype: DType, layout: Layout) -> Self {
        Self::within(block.clone(), dtype, layout)
    }

    pub fn into_input(self) -> Input {
        Input(self.0)
    }

    #[inline(always)]
    pub fn set<T: Element>(&self, offset: usize, value: T) {
        self.cells(Run::adjacent(offset, 1))[0].set(value);
    }

    /// The elements of an adjacent run.
    #[inline(always)]
    pub fn cells<T: Element>(&self, run: Run) -> &[Cell<T>] {
        assert!(run.stride == 1 || run.length == 1);
        // SAFETY: the run has been checked, any bits are a `T`, and an output's elements are only ever lent as cells.
        unsafe { std::slice::from_raw_parts(self.typed::<T>(run).cast(), run.length) }
    }

    /// Fills a run from the first `values`.
    #[inline(always)]
    pub fn scatter<V: Copy, T: Element>(&self, run: Run, values: &[V], convert: impl Fn(V) -> T) {
        let (first, values) = (self.typed::<T>(run), &values[..run.length]);
        if run.stride == 1 {
            return self.cells(run).iter().zip(values).for_each(|(cell, &value)| cell.set(convert(value)));
        }
        for (step, &value) in values.iter().enumerate() {
            // SAFETY: the run has been checked.
            unsafe { first.offset(step as isize * run.stride).write(convert(value)) };
        }
    }

    #[inline(always)]
    pub fn lane<T: Element>(&self, run: Run) -> ArrayView1<'_, Cell<T>> {
        let (first, is_reversed) = (self.typed::<T>(run).cast::<Cell<T>>(), run.stride < 0 && run.length > 1);
        let lowest = if is_reversed { first.wrapping_offset((run.length as isize - 1) * run.stride) } else { first };
        let stride = if run.length > 1 { run.stride.unsigned_abs() } else { 0 };
        // SAFETY: as for `cells`.
        let mut lane = unsafe { ArrayView1::from_shape_ptr([run.length].strides([stride]), lowest) };
        if is_reversed {
            lane.invert_axis(Axis(0));
        }
        lane
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn only_runs_within_the_layouts_reach_can_be_touched() {
        let block = Arc::new(Block::scratch(40 * 4).unwrap());
        let output = Output::sharing(&block, DType::I32, Layout::contiguous(&[40]).sliced(0, 30, 11, -2));
        let is_allowed = |start, stride, length| {
            catch_unwind(AssertUnwindSafe(|| {
                output.lane::<i32>(Run { start, stride, length }).for_each(|it| it.set(7))
            }))
            .is_ok()
        };
        assert!(is_allowed(10, 1, 21) && is_allowed(30, -2, 11) && is_allowed(99, 1, 0));
        assert!(!is_allowed(9, 1, 2) && !is_allowed(10, 1, 22) && !is_allowed(30, -2, 12));
        assert!(!is_allowed(10, isize::MIN, 3) && !is_allowed(usize::MAX, 11, 2));
        assert!(catch_unwind(AssertUnwindSafe(|| output.get::<i64>(10))).is_err());
    }
}
