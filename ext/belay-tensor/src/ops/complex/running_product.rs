//! Products of many complex numbers, which cannot be taken a part at a time.

use belay_core::{DType, Element, Number, Result, Shape};

use crate::dispatch::apply_custom;
use crate::fused::FusedExpr;
use crate::ndarray::{ArrayView3, s};
use crate::ops::join::join;
use crate::ops::reduce::Axes;
use crate::ops::{create, view};
use crate::primitive::{Chunk, CustomOp, Spec};
use crate::{Array, Call, Operand};

pub fn prod(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    let (shape, count) = (axes.result_shape(), axes.count());
    if count == 0 {
        return ones(call, &shape, array.dtype());
    }
    let mut order: Shape = (0..array.ndim()).collect();
    order.sort_by_key(|&axis| axes.reduced[axis]);
    let lanes = array.permuted(&order).reshaped(call, &[array.size() / count, count])?;
    apply_custom(call, PRODUCT, &[lanes])?.sliced(1, count - 1, 1).copied_as(call, &shape)
}

pub fn cumprod(call: &Call, array: &Array, axis: usize) -> Result<Array> {
    if array.size() == 0 {
        return array.copy(call);
    }
    let (moved, length) = (view::moveaxis(array, &[axis as i64], &[-1])?, array.shape()[axis]);
    let products = apply_custom(call, PRODUCT, &[moved.reshaped(call, &[array.size() / length, length])?])?;
    view::moveaxis(&products.reshaped(call, moved.shape())?, &[-1], &[axis as i64])?.contiguous(call)
}

fn ones(call: &Call, shape: &[usize], dtype: DType) -> Result<Array> {
    create::full(call, shape, &Operand::Number(Number::Int(1)), Some(dtype))
}

/// `y[j] = a[j] * y[j - 1] + b[j]` along each row of complex matrices, from `y[0] = b[0]`. With no `b` it is the running
/// product of `a`. It is computed in float64.
struct Recurrence {
    has_terms: bool,
}

const PRODUCT: Recurrence = Recurrence { has_terms: false };

impl CustomOp for Recurrence {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: inputs[0].shape().into(), dtype: inputs[0].dtype() }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size().saturating_mul(5)
    }

    fn takes_complex(&self) -> bool {
        true
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        if chunk.output_dtype() == DType::F32 {
            recur::<f32>(chunk, self.has_terms)
        } else {
            recur::<f64>(chunk, self.has_terms)
        }
        Ok(())
    }

    /// Each factor gets the product of those before it, times a recurrence over those after. So a zero is no trouble.
    fn vjp(&self, call: &Call, inputs: &[Array], _: usize, gradient: &Array) -> Result<Array> {
        let (factors, dtype, length) = (&inputs[0], inputs[0].dtype(), inputs[0].shape()[1]);
        let reversed = |array: &Array| view::flip(array, Some(&[1]));
        let first = ones(call, &[factors.shape()[0], 1], dtype)?;
        let delayed = |array: Array| join(call, &[first.clone(), array.sliced(1, 0, length - 1)], 1, dtype);
        let conjugates = FusedExpr::of(factors, dtype).map(|z| z.conj()).evaluate(call, None)?;
        let after =
            apply_custom(call, Self { has_terms: true }, &[delayed(reversed(&conjugates)?)?, reversed(gradient)?])?;
        let before = apply_custom(call, PRODUCT, &[delayed(conjugates)?])?;
        FusedExpr::over(dtype, [&before, &reversed(&after)?], |[before, after]| before * after)?.evaluate(call, None)
    }
}

fn recur<T: Element>(chunk: Chunk, has_terms: bool) {
    let lanes = |at| chunk.input::<T>(at).slice_move(s![chunk.first.., .., ..]);
    let (factors, terms) = (lanes(0), has_terms.then(|| lanes(1)));
    for (row, mut results) in chunk.into_output::<T>().slice_move(s![.., .., ..]).outer_iter_mut().enumerate() {
        let mut last = [0.0; 2];
        for at in 0..results.nrows() {
            let read = |values: &ArrayView3<T>| [0, 1].map(|part| values[[row, at, part]].cast::<f64>());
            let ([a, b], [x, y]) = (read(&factors), last);
            let product = [x * a - y * b, x * b + y * a];
            last = match (terms.as_ref().map(read), at) {
                (None, 0) => [a, b],
                (None, _) => product,
                (Some(term), 0) => term,
                (Some(term), _) => [product[0] + term[0], product[1] + term[1]],
            };
            (results[[at, 0]], results[[at, 1]]) = (T::from_f64(last[0]), T::from_f64(last[1]));
        }
    }
}
