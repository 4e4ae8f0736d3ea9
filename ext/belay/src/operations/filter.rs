//! The filters of `Belay::Signal`, which lib/belay/operations/filters.rb describes.

use belay_core::{DType, Number, Result, Shape, bail};
use belay_signal::filter::{self, A, B, STATE, X};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::ops::complex::{from_pairs, to_pairs};
use belay_tensor::ops::view::{broadcast_to, expand_dims, moveaxis, reshape};
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Call, Operand};

use super::{Invocation, Rows, Scope};
use crate::ruby::{self, Value};

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Native, "lfilter", "b, a, x, axis?, zi?", |it| {
        let operands = [it.operand_at(0)?, it.operand_at(1)?, it.operand_at(2)?];
        run(it, &operands, false, |call| {
            let [b, a] = [B, A].map(|at| match operands[at].shape() {
                [] | [1..=usize::MAX] => reshape(call, &converted(call, &operands[at], DType::F64)?, &[1, -1]),
                [_, 6] => bail!(Shape, "lfilter needs vectors b and a; sections, with 6 in a row, are for sosfilt"),
                shape => bail!(Shape, "{} must be a vector of coefficients, not of shape {shape:?}", ["b", "a"][at]),
            });
            Ok([b?, a?])
        })
    });
    rows.add(Scope::Native, "sosfilt", "sos, x, axis?, zi?", |it| {
        let operands = [it.operand_at(0)?, it.operand_at(1)?];
        run(it, &operands, true, |call| {
            let sos = match operands[0].shape() {
                [6] | [1..=usize::MAX, 6] => reshape(call, &converted(call, &operands[0], DType::F64)?, &[-1, 6])?,
                shape => bail!(Shape, "sos needs a row of 6 for each section, not shape {shape:?}; lfilter takes b, a"),
            };
            Ok([sos.sliced(1, 0, 3), sos.sliced(1, 3, 3)])
        })
    });
}

/// The signal is the last of `operands`.
fn run<'a>(
    it: &Invocation<'a>,
    operands: &[Operand],
    is_sos: bool,
    coefficients: impl Fn(&Call) -> Result<[Array; 2]>,
) -> ruby::Result<Value<'a>> {
    let (axis, zi) = (it.one_axis(-1)?, it.optional_operand("zi")?);
    let (signal, others) = operands.split_last().expect("there is a signal");
    if Operand::common_dtype(others).is_complex() {
        bail!(DType, "a filter needs real coefficients");
    }
    let is_complex = Operand::common_dtype([signal].into_iter().chain(&zi)).is_complex();
    let dtype = Some(Operand::common_dtype(operands)).filter(|it| it.is_inexact()).unwrap_or(DType::F64);
    let (wide, dtype) = if is_complex { (DType::C128, dtype.to_complex()) } else { (DType::F64, dtype) };
    let results = it.frame.attempt(|call| {
        let ([b, a], x) = (coefficients(call)?, converted(call, signal, wide)?);
        let (axis, sections, order) = (x.axis(axis)?, b.shape()[0], b.shape()[1].max(a.shape()[1]) - 1);
        let mut shape = Shape::from_slice(x.shape());
        shape[axis] = order;
        let state = initial_state(call, zi.as_ref(), (&shape, wide), is_sos.then_some(sections))?;
        let [y, state] = if is_complex {
            let [y, state] = along(call, [b, a, to_pairs(call, &x)?, to_pairs(call, &state)?], axis as i64, is_sos)?;
            [from_pairs(call, &y)?, from_pairs(call, &state)?]
        } else {
            along(call, [b, a, x, state], axis as i64, is_sos)?
        };
        // As a view, a state that is kept would keep the samples too.
        let state = zi.as_ref().map(|zi| reshaped(call, &state, zi.shape())?.copy(call));
        Ok((y.cast(call, dtype)?, state.transpose()?))
    })?;
    match results {
        (y, Some(state)) => it.several([y, state]),
        (y, None) => it.compute(|_| Ok(y.clone())),
    }
}

fn converted(call: &Call, operand: &Operand, dtype: DType) -> Result<Array> {
    operand.to_argument(dtype)?.cast(call, dtype)
}

fn reshaped(call: &Call, array: &Array, shape: &[usize]) -> Result<Array> {
    reshape(call, array, &shape.iter().map(|&length| length as i64).collect::<Vec<_>>())
}

/// Each section's state has `shape`, and the result has an axis of sections before that.
fn initial_state(
    call: &Call,
    zi: Option<&Operand>,
    (shape, dtype): (&[usize], DType),
    sections: Option<usize>,
) -> Result<Array> {
    let wanted: Shape = sections.iter().chain(shape).copied().collect();
    let state = match zi {
        Some(zi) if zi.shape() != &wanted[..] => {
            bail!(Shape, "zi must have shape {:?} for this filter and signal, not {:?}", &wanted[..], zi.shape())
        }
        Some(zi) => converted(call, zi, dtype)?,
        None => broadcast_to(&converted(call, &Operand::Number(Number::Float(0.0)), dtype)?, &wanted)?,
    };
    if sections.is_some() { Ok(state) } else { expand_dims(&state, &[0]) }
}

/// The filtered samples and the final state, in the shapes of those that came in.
fn along(call: &Call, [b, a, x, state]: [Array; 4], axis: i64, is_sos: bool) -> Result<[Array; 2]> {
    let (x, state) = (moveaxis(&x, &[axis], &[-1])?, moveaxis(&state, &[0, axis + 1], &[-2, -1])?);
    let (&length, others) = x.shape().split_last().expect("the signal has an axis");
    let (channels, delays) = (others.iter().product(), &state.shape()[others.len()..]);
    let inputs =
        [b, a, reshaped(call, &x, &[channels, length])?, reshaped(call, &state, &[channels, delays[0], delays[1]])?];
    // Two floats for each tap, and two more in each lane.
    let lanes = if channels > 1 { filter::LANES } else { 1 };
    let scratch_bytes = (delays[0] * delays[1]).saturating_mul(16 * (1 + lanes));
    let both = apply_custom(call, Filter { is_sos, scratch_bytes }, &inputs)?;
    let y = reshaped(call, &both.sliced(1, 0, length), x.shape())?;
    let state = reshaped(call, &both.sliced(1, length, delays[0] * delays[1]), state.shape())?;
    Ok([moveaxis(&y, &[-1], &[axis])?, moveaxis(&state, &[-2, -1], &[0, axis + 1])?])
}

/// The taps in all, times the samples of one channel.
fn products(inputs: &[Array]) -> usize {
    inputs[B].size().max(inputs[A].size()).saturating_mul(inputs[X].shape()[1] + 1)
}

struct Filter {
    is_sos: bool,
    scratch_bytes: usize,
}

impl CustomOp for Filter {
    fn result(&self, inputs: &[Array]) -> Spec {
        let (x, state) = (inputs[X].shape(), inputs[STATE].shape());
        Spec { shape: [x[0], x[1].saturating_add(state[1].saturating_mul(state[2]))][..].into(), dtype: DType::F64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        let channels = inputs[X].shape()[0];
        let lanes = if channels == 1 { 3 } else { channels.next_multiple_of(filter::LANES) };
        (products(inputs).saturating_mul(lanes) / 12).saturating_add(inputs[X].size())
    }

    fn rows_together(&self) -> usize {
        filter::LANES
    }

    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        filter::filter(chunk, self.is_sos)
    }

    fn vjp(&self, call: &Call, inputs: &[Array], at: usize, gradient: &Array) -> Result<Array> {
        let (x, sections) = (inputs[X].shape(), inputs[B].shape()[0]);
        let mut shape = Shape::from_slice(inputs[at].shape());
        if matches!(at, B | A) {
            shape.insert(0, x[0]);
        }
        let scratch_bytes = x[1].saturating_mul(8 * (sections + 2));
        let op = FilterGradient { wanted: at, is_sos: self.is_sos, width: shape[1..].iter().product(), scratch_bytes };
        let inputs = [inputs, &[gradient.cast(call, DType::F64)?]].concat();
        reshaped(call, &apply_custom(call, op, &inputs)?, &shape)
    }
}

struct FilterGradient {
    wanted: usize,
    is_sos: bool,
    width: usize,
    scratch_bytes: usize,
}

impl CustomOp for FilterGradient {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [inputs[X].shape()[0], self.width][..].into(), dtype: DType::F64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        products(inputs).saturating_mul(inputs[X].shape()[0]).saturating_mul(3)
    }

    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        filter::gradient(chunk, self.wanted, self.is_sos)
    }
}
