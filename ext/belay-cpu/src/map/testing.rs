//! Arrays with awkward layouts, and a formula evaluator that takes one element at a time.

use belay_core::ops::{Body, BodyVisitor};
use belay_core::{DType, Element, Expr, Job, Layout, Result, Step, with_element};

use super::apply::canonical;
use crate::View;

pub struct Dice(pub u64);

impl Dice {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.word() as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// An element's bits: often a small number or an edge of some dtype, otherwise anything.
    pub fn element(&mut self, dtype: DType) -> u64 {
        let edge = 2f64.powi(self.pick(&[7, 8, 15, 16, 31, 32, 63, 64]));
        let number = match self.below(4) {
            0 if dtype != DType::Bool => return self.word() >> (64 - 8 * dtype.size()),
            1 => self.pick(&[0.0, f64::NAN, f64::INFINITY, edge, edge - 0.5, edge - 1.0, edge.next_down()]),
            _ => self.below(40) as f64 / 4.0,
        };
        word_of(number * self.pick(&[1.0, -1.0]), dtype)
    }

    /// A layout whose axes may be permuted, stepped, reversed, padded and, if `broadcasts`, of stride 0.
    pub fn layout(&mut self, shape: &[usize], broadcasts: bool) -> Layout {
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

pub fn word_of(number: f64, dtype: DType) -> u64 {
    with_element!(dtype, T => T::from_f64(number).to_word())
}

pub struct Array {
    pub view: View,
    storage: Vec<u64>,
}

impl Array {
    /// Fills the whole storage, gaps and a margin included, with `element`.
    pub fn new(dtype: DType, layout: Layout, mut element: impl FnMut(usize) -> u64) -> Self {
        let reach = layout.axes().map(|(length, stride)| length.saturating_sub(1) * stride.max(0) as usize);
        let length = (layout.offset + reach.sum::<usize>() + 9).next_multiple_of(8);
        let mut storage = vec![0; length * dtype.size() / 8];
        let view = View { base: storage.as_mut_ptr().cast(), dtype, layout };
        for offset in 0..length {
            // SAFETY: the storage has this many elements.
            unsafe { with_element!(dtype, T => *view.at(offset).cast() = T::from_word(element(offset))) };
        }
        Self { view, storage }
    }

    pub fn random(dice: &mut Dice, dtype: DType, shape: &[usize], broadcasts: bool) -> Self {
        Self::new(dtype, dice.layout(shape, broadcasts), |_| dice.element(dtype))
    }

    pub fn contiguous(dtype: DType, shape: &[usize], element: impl FnMut(usize) -> u64) -> Self {
        Self::new(dtype, Layout::contiguous(shape), element)
    }

    fn word_at(&self, offset: usize) -> u64 {
        assert!(offset * self.view.dtype.size() < self.storage.len() * 8);
        // SAFETY: just checked.
        unsafe { with_element!(self.view.dtype, T => (*self.view.at(offset).cast::<T>()).to_word()) }
    }

    /// The elements in row-major order.
    pub fn words(&self) -> Vec<u64> {
        self.view.layout.offsets().map(|offset| self.word_at(offset)).collect()
    }

    pub fn whole_storage(&self) -> Vec<u64> {
        (0..self.storage.len() * 8 / self.view.dtype.size()).map(|offset| self.word_at(offset)).collect()
    }
}

pub fn views(arrays: &[Array]) -> Vec<View> {
    arrays.iter().map(|array| array.view.clone()).collect()
}

/// Runs each phase from its last chunk to its first, and returns the number of chunks.
pub fn run_backwards(mut job: impl Job) -> Result<usize> {
    let mut total = 0;
    while let chunks @ 1.. = job.next_phase()? {
        (0..chunks).rev().try_for_each(|chunk| job.run_chunk(chunk))?;
        total += chunks;
    }
    Ok(total)
}

struct ApplyOnce([u64; 3]);

impl BodyVisitor for ApplyOnce {
    type Output = Result<u64>;

    fn visit<T: Element, B: Body<T>>(self) -> Result<u64> {
        let operands = self.0.map(T::from_word);
        Ok(canonical(if B::is_unusual(operands) { B::apply_unusual(operands)? } else { B::apply(operands) }).to_word())
    }
}

/// The formula's first `count` values in row-major order.
pub fn evaluate(expr: &Expr, inputs: &[Array], count: usize) -> Result<Vec<u64>> {
    let inputs: Vec<_> = inputs.iter().map(Array::words).collect();
    let mut words = vec![0; expr.nodes().len()];
    let mut evaluate_at = |position: usize| {
        for (at, node) in expr.nodes().iter().enumerate() {
            let word = |operand: u16| words[operand as usize];
            words[at] = match node.step {
                Step::Input(index) => inputs[index as usize][position],
                Step::Constant(word) => word,
                Step::Position => position as u64,
                Step::Cast(from) => with_element!(expr.dtype_of(from), From => {
                    with_element!(node.dtype, To => From::from_word(word(from)).cast::<To>().to_word())
                }),
                Step::Apply(op, operands) => {
                    op.visit_body(expr.dtype_of(operands[0]), ApplyOnce(operands.map(word))).unwrap()?
                }
                Step::Select([mask, set, clear]) => word(if word(mask) != 0 { set } else { clear }),
            };
        }
        Ok(words[expr.root() as usize])
    };
    (0..count).map(&mut evaluate_at).collect()
}

/// A formula that is its first input.
pub fn identity(dtype: DType) -> Expr {
    let mut expr = Expr::default();
    expr.input(0, dtype);
    expr
}

#[track_caller]
pub fn assert_same(actual: &[u64], expected: &[u64], context: impl std::fmt::Debug) {
    assert_eq!(actual.len(), expected.len(), "{context:?}");
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("element {at} is {:#x}, not {:#x}: {context:?}", actual[at], expected[at]);
    }
}
