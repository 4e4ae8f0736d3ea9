//! Arrays and a scheduler for tests.

use belay_core::{DType, Element, Job, Layout, Result, with_element};

use crate::View;

/// A small generator that shares nothing with the kernels.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 24) as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A layout of `shape` that may be transposed, reversed and stepped.
    pub fn layout(&mut self, shape: &[usize]) -> Layout {
        let mut layout = Layout { offset: self.below(3), ..Layout::contiguous(shape) };
        if self.below(2) == 0 {
            let (turn, mut step) = (self.below(4), 1);
            for axis in (0..shape.len()).map(|axis| (axis + turn) % shape.len()) {
                let (stride, length) = (step * self.pick(&[1, 1, -1, 2]), shape[axis].max(1));
                layout.strides[axis] = stride;
                layout.offset += (-stride).max(0) as usize * (length - 1);
                step = stride.abs() * length as isize;
            }
        }
        layout
    }
}

pub struct Array {
    pub storage: Vec<u64>,
    pub view: View,
}

impl Array {
    /// Storage that is full of rubbish.
    pub fn blank(dtype: DType, layout: Layout) -> Self {
        let reach: usize =
            layout.axes().map(|(length, stride)| length.saturating_sub(1) * stride.max(0) as usize).sum();
        let mut storage = vec![0xa5a5_a5a5_a5a5_a5a5; layout.offset + reach + 2];
        Self { view: View { base: storage.as_mut_ptr().cast(), dtype, layout }, storage }
    }

    pub fn new<V: Element>(dtype: DType, layout: Layout, mut value_at: impl FnMut(usize) -> V) -> Self {
        let array = Self::blank(dtype, layout);
        for (flat, offset) in array.view.layout.offsets().enumerate() {
            let value = value_at(flat);
            // SAFETY: the storage covers the layout.
            with_element!(dtype, T => unsafe { *array.view.at(offset).cast::<T>() = value.cast() });
        }
        array
    }

    pub fn of<V: Element>(shape: &[usize], values: &[V]) -> Self {
        Self::new(V::DTYPE, Layout::contiguous(shape), |flat| values[flat])
    }

    pub fn at<V: Element>(&self, offset: usize) -> V {
        assert!(offset < self.storage.len());
        // SAFETY: no element is wider than a word of the storage.
        with_element!(self.view.dtype, T => unsafe { *self.view.at(offset).cast::<T>() }.cast())
    }

    pub fn values<V: Element>(&self) -> Vec<V> {
        self.view.layout.offsets().map(|offset| self.at(offset)).collect()
    }
}

/// Runs each phase's chunks backwards on two threads, and returns how many there were in all.
pub fn run_scrambled(job: &mut dyn Job) -> Result<usize> {
    let mut total = 0;
    loop {
        let chunks = job.next_phase()?;
        let half = |first| (first..chunks).step_by(2).rev().try_for_each(|chunk| job.run_chunk(chunk));
        match chunks {
            0 => return Ok(total),
            1 => half(0)?,
            _ => std::thread::scope(|scope| {
                let other = scope.spawn(|| half(0));
                half(1).and(other.join().unwrap())
            })?,
        }
        total += chunks;
    }
}
