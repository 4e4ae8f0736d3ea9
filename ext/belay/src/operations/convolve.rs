//! `convolve` and `correlate`: their rows, their checks and their gradient.

use belay_core::{DType, Result, bail};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::ops::complex;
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

const MODES: [(&str, Mode); 3] = [("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)];

pub fn declare(rows: &mut Rows) {
    //| # Products
    //| The convolution of two vectors. `:full` gives every overlap, `:same` the middle ones, as many as the longer
    //| vector has elements, and `:valid` only those in which the shorter lies wholly within the longer.
    //| The dtype is that of their product, so integers wrap. Floats are summed in `:float64`.
    //| @param mode: :full | :same | :valid = :full
    //|   Belay.convolve([1, 2, 3], [0, 1, 0.5]).to_a # => [0.0, 1.0, 2.5, 4.0, 1.5]
    rows.operation("convolve", "array, other, mode:, out:", |it| {
        let mode = it.or("mode", Mode::Full, |mode, what| decode::choice(mode, what, &MODES))?;
        let operands = [it.operand_at(0)?, it.operand_at(1)?];
        it.compute(|call| {
            let [a, v] = vectors(call, &operands)?;
            Convolve::new(mode, &a, &v).of(call, &a, &v)
        })
    });
    //| The cross-correlation of two vectors, which is `convolve` with `other` reversed and conjugated.
    //| @param mode: :full | :same | :valid = :valid
    //|   Belay.correlate([1, 2, 3, 5], [-1, 1]).to_a # => [1, 1, 2]
    rows.operation("correlate", "array, other, mode:, out:", |it| {
        let mode = it.or("mode", Mode::Valid, |mode, what| decode::choice(mode, what, &MODES))?;
        let operands = [it.operand_at(0)?, it.operand_at(1)?];
        it.compute(|call| {
            let [a, v] = vectors(call, &operands)?;
            let mut op = Convolve::new(mode, &a, &v);
            // Where there are two middles, NumPy takes the later one if `other` is the longer.
            op.start += isize::from(matches!(mode, Mode::Same) && a.size() < v.size() && a.size() % 2 == 0);
            let v = if v.dtype().is_complex() {
                complex::evaluate(call, |z| z.conj(), &Operand::Array(v), None)?
            } else {
                v
            };
            op.of(call, &a, &flip(&v, None)?)
        })
    });
}

fn vectors(call: &Call, operands: &[Operand; 2]) -> Result<[Array; 2]> {
    let [a, v] = operands.each_ref().map(|operand| match operand.shape() {
        [0] => bail!(Shape, "{} needs vectors that are not empty", call.name()),
        [] | [_] => reshape(call, &operand.to_argument(Operand::common_dtype(operands))?, &[-1]),
        shape => bail!(Shape, "{} needs vectors, not shape {shape:?}", call.name()),
    });
    Ok([a?, v?])
}

/// The `length` elements of the full convolution from `start` on.
#[derive(Clone, Copy)]
struct Convolve {
    start: isize,
    length: usize,
}

impl Convolve {
    fn new(mode: Mode, a: &Array, v: &Array) -> Self {
        let (shorter, longer) = (a.size().min(v.size()), a.size().max(v.size()));
        let (start, length) = match mode {
            Mode::Full => (0, longer.saturating_add(shorter) - 1),
            Mode::Same => ((shorter - 1) / 2, longer),
            Mode::Valid => (shorter - 1, longer - shorter + 1),
        };
        Self { start: start as isize, length }
    }

    fn of(self, call: &Call, a: &Array, v: &Array) -> Result<Array> {
        let dtype = a.dtype().promote(v.dtype());
        let taken = match dtype {
            _ if dtype.is_complex() => {
                let (a, v) = (a.cast(call, DType::C128)?, v.cast(call, DType::C128)?);
                return complex::by_pairs_of_parts(call, [&a, &v], |a, v| self.of(call, a, v))?.cast(call, dtype);
            }
            DType::F32 => DType::F32,
            _ if dtype.is_float() => DType::F64,
            // Integers wrap to the same sum at any width.
            _ => DType::I64,
        };
        let mut inputs = [a.cast(call, taken)?.contiguous(call)?, v.cast(call, taken)?.contiguous(call)?];
        inputs.sort_by_key(|input| std::cmp::Reverse(input.size()));
        apply_custom(call, self, &inputs)?.cast(call, dtype)
    }
}

impl CustomOp for Convolve {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [self.length][..].into(), dtype: inputs[0].dtype() }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        self.length.saturating_mul(8 + inputs[1].size()) / 12
    }

    fn rows_together(&self) -> usize {
        belay_signal::sums_together(self.length)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        belay_signal::convolve(chunk, self.start, self.length);
        Ok(())
    }

    fn vjp(&self, call: &Call, inputs: &[Array], at: usize, gradient: &Array) -> Result<Array> {
        let other = flip(&inputs[1 - at], None)?;
        Self { start: other.size() as isize - 1 - self.start, length: inputs[at].size() }.of(call, gradient, &other)
    }
}
