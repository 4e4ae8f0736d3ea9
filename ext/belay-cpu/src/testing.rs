//! Arrays and a scheduler for tests.

use std::sync::Arc;

use belay_core::{DType, Element, Job, Layout, Result, Scalar, with_element};

use crate::access::{Input, Output, View};
use crate::memory::Block;

/// A small generator that shares nothing with the kernels.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 24) as usize % limit
    }

    pub fn word(&mut self) -> u64 {
        (self.below(1 << 32) << 32 | self.below(1 << 32)) as u64
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// An awkward layout with no broadcast, which need not begin where its storage does.
    pub fn layout(&mut self, shape: &[usize]) -> Layout {
        let layout = self.awkward_layout(shape, false);
        Layout { offset: layout.offset + self.below(3), ..layout }
    }

    /// An element's bits: often a small number or an edge of some dtype, otherwise anything.
    pub fn element(&mut self, dtype: DType) -> Scalar {
        let edge = 2f64.powi(self.pick(&[7, 8, 15, 16, 31, 32, 63, 64]));
        let number = match self.below(4) {
            0 if dtype != DType::Bool => return (self.word() >> (64 - 8 * dtype.size())) as Scalar,
            1 => self.pick(&[0.0, f64::NAN, f64::INFINITY, edge, edge - 0.5, edge - 1.0, edge.next_down()]),
            _ => self.below(40) as f64 / 4.0,
        };
        word_of(number * self.pick(&[1.0, -1.0]), dtype)
    }

    /// A layout whose axes may be permuted, stepped, reversed, padded and, if `broadcasts`, of stride 0.
    pub fn awkward_layout(&mut self, shape: &[usize], broadcasts: bool) -> Layout {
        let mut layout = Layout::contiguous(shape);
        if self.below(3) == 0 || shape.contains(&0) {
            return layout;
        }
        let mut order: Vec<usize> = (0..shape.len()).rev().collect();
        if self.below(2) == 0 {
            (1..order.len()).for_each(|at| order.swap(at, self.below(at + 1)));
        }
        let mut span = self.pick(&[1, 1, 1, 1, 2, 3, 5]);
        for axis in order {
            let direction = if broadcasts && self.below(4) == 0 { 0 } else { self.pick(&[1, 1, 1, -1]) };
            layout.strides[axis] = span as isize * direction;
            layout.offset += if direction < 0 { span * (shape[axis] - 1) } else { 0 };
            span = if direction == 0 { span } else { span * shape[axis] + self.pick(&[0, 0, 0, 1]) };
        }
        layout
    }
}

pub fn word_of(number: f64, dtype: DType) -> Scalar {
    with_element!(dtype, T => T::from_f64(number).to_word())
}

pub struct Array {
    pub view: View,
    block: Arc<Block>,
    storage: Output,
}

impl Array {
    /// Fills the whole storage, gaps and a margin included, with the bits that `word_at` gives for each offset.
    pub fn from_words(dtype: DType, layout: Layout, mut word_at: impl FnMut(usize) -> Scalar) -> Self {
        let reach = layout.axes().map(|(length, stride)| length.saturating_sub(1) * stride.max(0) as usize);
        let length = layout.offset + reach.sum::<usize>() + 9;
        let block = Arc::new(Block::scratch(length * dtype.size()).unwrap());
        let storage = Output::sharing(&block, dtype, Layout::contiguous(&[length]));
        with_element!(dtype, T => {
            let cells = storage.cells::<T>(storage.flat(0..length));
            cells.iter().enumerate().for_each(|(offset, cell)| cell.set(T::from_word(word_at(offset))));
        });
        Self { view: View { base: block.as_ptr(), dtype, layout }, block, storage }
    }

    /// Storage that is full of rubbish.
    pub fn blank(dtype: DType, layout: Layout) -> Self {
        Self::from_words(dtype, layout, |_| 0xa5a5_a5a5_a5a5_a5a5)
    }

    pub fn random(dice: &mut Dice, dtype: DType, shape: &[usize], broadcasts: bool) -> Self {
        Self::from_words(dtype, dice.awkward_layout(shape, broadcasts), |_| dice.element(dtype))
    }

    pub fn contiguous(dtype: DType, shape: &[usize], word_at: impl FnMut(usize) -> Scalar) -> Self {
        Self::from_words(dtype, Layout::contiguous(shape), word_at)
    }

    /// `value_at` gives the value at each position in row-major order.
    pub fn new<V: Element>(dtype: DType, layout: Layout, value_at: impl FnMut(usize) -> V) -> Self {
        let array = Self::blank(dtype, layout);
        array.assign(value_at);
        array
    }

    pub fn assign<V: Element>(&self, mut value_at: impl FnMut(usize) -> V) {
        for (flat, offset) in self.view.layout.offsets().enumerate() {
            let value = value_at(flat);
            with_element!(self.view.dtype, T => self.storage.set::<T>(offset, value.cast()));
        }
    }

    pub fn of<V: Element>(shape: &[usize], values: &[V]) -> Self {
        Self::new(V::DTYPE, Layout::contiguous(shape), |flat| values[flat])
    }

    pub fn input(&self) -> Input {
        self.output().into_input()
    }

    pub fn output(&self) -> Output {
        Output::sharing(&self.block, self.view.dtype, self.view.layout.clone())
    }

    pub fn at<V: Element>(&self, offset: usize) -> V {
        with_element!(self.view.dtype, T => self.storage.get::<T>(offset).cast())
    }

    fn word_at(&self, offset: usize) -> Scalar {
        with_element!(self.view.dtype, T => self.storage.get::<T>(offset).to_word())
    }

    /// The elements' bits in row-major order.
    pub fn words(&self) -> Vec<Scalar> {
        self.view.layout.offsets().map(|offset| self.word_at(offset)).collect()
    }

    pub fn whole_storage(&self) -> Vec<Scalar> {
        (0..self.storage.layout.size()).map(|offset| self.word_at(offset)).collect()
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

/// Runs a job in order, and calls `change` with the number of each phase that has ended.
pub fn run_while_changing(job: &mut dyn Job, mut change: impl FnMut(usize)) -> Result<()> {
    let mut phase = 0;
    while let chunks @ 1.. = job.next_phase()? {
        (0..chunks).try_for_each(|chunk| job.run_chunk(chunk))?;
        change(phase);
        phase += 1;
    }
    Ok(())
}
