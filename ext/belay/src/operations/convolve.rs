//! `convolve`, whole: its row, its kernel and its gradient.

use belay_core::{DType, Element, Result, bail};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::ndarray::{LinalgScalar, s};
use belay_tensor::ops::view::{flip, reshape};
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Call, Operand};

use super::Rows;
use crate::decode;

#[derive(Clone, Copy)]
enum Mode {
    Full,
    Same,
    Valid,
}

pub fn declare(rows: &mut Rows) {
    //| # Products
    //| The convolution of two vectors. `:full` gives every overlap, `:same` the middle ones, as many as the longer
    //| vector has elements, and `:valid` only those in which the shorter lies wholly within the longer.
    //| The dtype is that of their product, so integers wrap. Floats are summed in `:float64`.
    //| @param mode: :full | :same | :valid = :full
    //|   Belay.convolve([1, 2, 3], [0, 1, 0.5]).to_a # => [0.0, 1.0, 2.5, 4.0, 1.5]
    rows.operation("convolve", "array, other, mode:, out:", |it| {
        let modes = [("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)];
        let mode = it.or("mode", Mode::Full, |mode, what| decode::choice(mode, what, &modes))?;
        let operands = [it.operand_at(0)?, it.operand_at(1)?];
        it.compute(|call| convolve(call, &operands, mode))
    });
}

fn convolve(call: &Call, operands: &[Operand; 2], mode: Mode) -> Result<Array> {
    let [a, v] = operands.each_ref().map(|operand| match operand.shape() {
        [0] => bail!(Shape, "convolve needs vectors that are not empty"),
        [] | [_] => reshape(call, &operand.to_argument(Operand::common_dtype(operands))?, &[-1]),
        shape => bail!(Shape, "convolve needs vectors, not shape {shape:?}"),
    });
    let (a, v) = (a?, v?);
    let (shorter, longer) = (a.size().min(v.size()), a.size().max(v.size()));
    let (skipped, length) = match mode {
        Mode::Full => (0, longer + shorter - 1),
        Mode::Same => ((shorter - 1) / 2, longer),
        Mode::Valid => (shorter - 1, longer - shorter + 1),
    };
    Correlate { shift: skipped as isize + 1 - v.size() as isize, length }.of(call, &a, &flip(&v, None)?)
}

/// Element `i` is the sum over `j` of `a[shift + i + j] * v[j]`, where `a` has such an element.
#[derive(Clone, Copy)]
struct Correlate {
    shift: isize,
    length: usize,
}

impl Correlate {
    fn of(self, call: &Call, a: &Array, v: &Array) -> Result<Array> {
        let dtype = a.dtype().promote(v.dtype());
        // A long sum would drift in float32. Integers wrap to the same sum at any width.
        let wide = if dtype.is_float() { DType::F64 } else { DType::I64 };
        let inputs = [a.cast(call, wide)?.contiguous(call)?, v.cast(call, wide)?.contiguous(call)?];
        apply_custom(call, self, &inputs)?.cast(call, dtype)
    }

    fn sum<T: Element + LinalgScalar>(self, chunk: Chunk) {
        let [a, v] = [0, 1].map(|at| chunk.input::<T>(at).slice_move(s![..]));
        for (start, sum) in (self.shift + chunk.first as isize..).zip(chunk.into_output()) {
            let (from, to) = (start.max(0), (start + v.len() as isize).min(a.len() as isize));
            if from < to {
                *sum = a.slice(s![from..to]).dot(&v.slice(s![from - start..to - start]));
            }
        }
    }
}

impl CustomOp for Correlate {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [self.length][..].into(), dtype: inputs[0].dtype() }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        self.length.saturating_mul(30 + inputs[0].size().min(inputs[1].size()) / 4)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        if chunk.output_dtype() == DType::F64 {
            self.sum::<f64>(chunk)
        } else {
            self.sum::<i64>(chunk)
        }
        Ok(())
    }

    fn vjp(&self, call: &Call, inputs: &[Array], at: usize, gradient: &Array) -> Result<Array> {
        let (a, v, length) = (&inputs[0], &inputs[1], inputs[at].size());
        match at {
            0 => Self { shift: 1 - self.shift - v.size() as isize, length }.of(call, gradient, &flip(v, None)?),
            _ => Self { shift: self.shift, length }.of(call, a, gradient),
        }
    }
}
