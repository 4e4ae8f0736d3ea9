//! The transforms along one axis, which lib/belay/operations/fourier.rb describes and builds on.

use belay_core::{DType, Number, Result, Shape, bail};
use belay_signal::fft::{Kind, Transform};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::ops::pad::{Padding, pad};
use belay_tensor::ops::view::{moveaxis, reshape};
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Call};

use super::{Rows, Scope};
use crate::decode;

/// The direction that is divided by the length.
#[derive(Clone, Copy)]
enum Norm {
    Backward,
    Ortho,
    Forward,
}

pub fn declare(rows: &mut Rows) {
    let kinds =
        [("fft", Kind::Forward), ("ifft", Kind::Inverse), ("rfft", Kind::RealForward), ("irfft", Kind::RealInverse)];
    for (name, kind) in kinds {
        rows.add(Scope::Native, name, "array, n?, axis?, norm?", move |it| {
            let norms = [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)];
            let norm = it.or("norm", Norm::Backward, |norm, what| decode::choice(norm, what, &norms))?;
            let (length, axis, array) = (it.optional("n", decode::count)?, it.one_axis(-1)?, it.array()?);
            it.compute(|call| {
                let lanes = moveaxis(&array, &[array.axis(axis)? as i64], &[-1])?;
                moveaxis(&along_last_axis(call, &lanes, kind, length, norm)?, &[-1], &[axis])
            })
        });
    }
}

fn along_last_axis(call: &Call, array: &Array, kind: Kind, length: Option<usize>, norm: Norm) -> Result<Array> {
    let (last, dtype) = (array.ndim() - 1, array.dtype());
    let present = array.shape()[last];
    let length = length.unwrap_or(if kind == Kind::RealInverse { 2 * present.saturating_sub(1) } else { present });
    if length == 0 {
        bail!(Argument, "{} needs a length n of at least 1", call.name());
    }
    if kind == Kind::RealForward && dtype.is_complex() {
        bail!(DType, "rfft needs a real array, not one of {dtype}; fft takes either");
    }
    let complex = if dtype.is_inexact() { dtype.to_complex() } else { DType::C128 };
    let ([taken, given], mut shape) = (kind.lengths(length), Shape::from_slice(array.shape()));
    shape[last] = given;
    Array::check_fits(&shape, complex.part(), call.device())?;

    let rows: usize = shape[..last].iter().product();
    let mut matrix =
        reshape(call, &array.sliced(last, 0, present.min(taken)), &[rows as i64, present.min(taken) as i64])?;
    if present < taken {
        matrix = pad(call, &matrix, &[[0, 0], [0, taken - present]], Padding::Constant(Number::Bool(false)))?;
    }
    let scale = match (norm, matches!(kind, Kind::Forward | Kind::RealForward)) {
        (Norm::Ortho, _) => (length as f64).sqrt().recip(),
        (Norm::Forward, true) | (Norm::Backward, false) => (length as f64).recip(),
        _ => 1.0,
    };
    let result = Fft(Transform::new(kind, complex.part(), length, scale)).of(call, &matrix)?;
    let result = if kind == Kind::RealInverse && dtype.is_float() { result.cast(call, dtype)? } else { result };
    reshape(call, &result, &shape.iter().map(|&length| length as i64).collect::<Vec<_>>())
}

/// The transform of each row of a matrix.
struct Fft(Transform);

impl Fft {
    fn of(self, call: &Call, matrix: &Array) -> Result<Array> {
        let input = matrix.cast(call, self.0.dtypes()[0])?.contiguous(call)?;
        apply_custom(call, self, &[input])
    }
}

impl CustomOp for Fft {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [inputs[0].shape()[0], self.0.result_length()][..].into(), dtype: self.0.dtypes()[1] }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        self.0.cost(inputs[0].shape()[0])
    }

    fn takes_complex(&self) -> bool {
        true
    }

    fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        self.0.run(chunk)
    }

    fn vjp(&self, call: &Call, _: &[Array], _: usize, gradient: &Array) -> Result<Array> {
        Self(self.0.adjoint()).of(call, gradient)
    }
}
