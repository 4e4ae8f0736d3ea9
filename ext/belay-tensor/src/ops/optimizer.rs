//! Multi-tensor apply: one task updates or measures all the tensors of a list that share a device and a dtype.

use belay_core::optimizer::Rule;
use belay_core::{DType, Number, Result, bail};

pub use crate::storage::find_overlap;

use crate::dispatch::{apply_on, only, prepare};
use crate::fused::FusedExpr;
use crate::primitive::{Inputs, Primitive};
use crate::{Array, Call, Operand};

/// PyTorch adds this to a norm before it divides by it.
const NORM_EPSILON: f64 = 1e-6;

/// Parameters of one device and dtype, with what an optimizer keeps for them.
pub struct Group {
    pub parameters: Vec<Array>,
    pub gradients: Vec<Array>,
    /// In the widened dtype, a row for each of the method's moments, in which the parameters lie at their `starts`.
    pub moments: Array,
    /// A 0-d `int64`.
    pub steps: Array,
}

/// The call must not be recording. With `skips_nonfinite`, no group changes if any gradient of any of them is infinite or NaN.
pub fn step(call: &Call, rule: Rule, groups: &[Group], skips_nonfinite: bool) -> Result<()> {
    let parameters = contiguous(call, groups.iter().map(|group| &group.parameters))?;
    let gradients = contiguous(call, groups.iter().map(|group| &group.gradients))?;
    let mut launches = Vec::new();
    for (group, (parameters, gradients)) in groups.iter().zip(parameters.iter().zip(&gradients)) {
        let inputs: Inputs =
            parameters.iter().chain([&group.moments, &group.steps]).chain(gradients).cloned().collect();
        let primitive = Primitive::Step { rule, count: parameters.len() };
        let are_together = inputs.iter().all(|array| array.device() == group.steps.device());
        if !(are_together && parameters.len() == gradients.len() && primitive.infer(&inputs).is_ok()) {
            bail!(Argument, "the parameters, their gradients and the optimizer's state do not agree");
        }
        launches.push((primitive, inputs));
    }
    let state = groups.iter().flat_map(|group| [&group.moments, &group.steps]);
    check_apart(parameters.iter().chain(&gradients).flatten().chain(state))?;
    let guard = match groups {
        // Zero times a finite number is 0, and times any other is NaN.
        _ if skips_nonfinite => sum_of_squares(call, &gradients, 0.0)?,
        [_, _, ..] => zero_unless_failed(call, &gradients)?,
        _ => None,
    };
    update_all(call, launches, guard.as_ref())?;
    write_back(call, groups.iter().map(|group| &group.parameters), &parameters)
}

/// Scales the gradients so that their joint 2-norm is at most `most`, and returns the norm that they had.
/// The call must not be recording.
pub fn clip_norm(call: &Call, gradients: &[Array], most: f64) -> Result<Array> {
    if most.is_nan() || most < 0.0 {
        bail!(Argument, "the largest norm must be at least 0, not {most:?}");
    }
    if let Some(other) = gradients.iter().find(|gradient| !gradient.dtype().is_float()) {
        bail!(DType, "a gradient must be of a float dtype, not {}", other.dtype());
    }
    let originals = by_device_and_dtype(gradients);
    let lists = contiguous(call, originals.iter())?;
    check_apart(lists.iter().flatten())?;
    let dtype = gradients.iter().map(Array::dtype).fold(DType::F32, DType::promote);
    let Some(squares) = sum_of_squares(call, &lists, 1.0)? else {
        return FusedExpr::default().with_operand(&Operand::Number(Number::Int(0)), dtype)?.evaluate(call, None);
    };
    let root = FusedExpr::of(&squares, DType::F64).map(|sum| sum.sqrt());
    let norm = root.clone().cast(dtype).create(call, squares.device())?;
    let factor = root.map(|norm| (most / (norm + NORM_EPSILON)).minimum(1.0)).create(call, squares.device())?;
    let launches = lists.iter().map(|list| (Primitive::Scale { count: list.len() }, list[..].into()));
    update_all(call, launches.collect(), Some(&factor))?;
    write_back(call, originals.iter(), &lists).map(|()| norm)
}

/// Runs all of these or none, each with `last` as one more input.
fn update_all(call: &Call, mut launches: Vec<(Primitive, Inputs)>, last: Option<&Array>) -> Result<()> {
    for (primitive, inputs) in &mut launches {
        inputs.extend(last.map(|last| last.to(call, inputs[0].device())).transpose()?);
        let (written, read) = inputs.split_at(primitive.updated());
        prepare(call, read, written)?;
    }
    let mut launches = launches.into_iter();
    launches.try_for_each(|(it, inputs)| apply_on(call, inputs[0].device(), it, inputs, None).map(|_| call.admit()))
}

/// A guard that stops every group if the gradients of one have failed. A pass fails all of a gradient, so one element of
/// each tells.
fn zero_unless_failed(call: &Call, lists: &[Vec<Array>]) -> Result<Option<Array>> {
    let first = |it: &Array| if it.size() == 0 { it.clone() } else { it.element(it.layout.offset) };
    let firsts: Vec<_> = lists.iter().map(|list| list.iter().map(first).collect()).collect();
    let Some(sum) = sum_of_squares(call, &firsts, 0.0)? else { return Ok(None) };
    FusedExpr::of(&sum, DType::F64).map(|sum| sum.zero()).create(call, sum.device()).map(Some)
}

/// Over all the lists, with each element times `weight`: a 0-d `float64` on the first list's device.
fn sum_of_squares(call: &Call, lists: &[Vec<Array>], weight: f64) -> Result<Option<Array>> {
    lists.iter().try_fold(None, |total: Option<Array>, list| {
        let sum = only(apply_on(call, list[0].device(), Primitive::SumOfSquares { weight }, list[..].into(), None)?);
        let Some(total) = total else { return Ok(Some(sum)) };
        FusedExpr::of(&total, DType::F64).zip(&sum, |total, sum| total + sum)?.create(call, total.device()).map(Some)
    })
}

fn by_device_and_dtype(arrays: &[Array]) -> Vec<Vec<Array>> {
    let mut lists: Vec<Vec<Array>> = Vec::new();
    for array in arrays {
        match lists.iter_mut().find(|list| list[0].device() == array.device() && list[0].dtype() == array.dtype()) {
            Some(list) => list.push(array.clone()),
            None => lists.push(vec![array.clone()]),
        }
    }
    lists
}

/// The lists, with a copy in place of each strided array, which can later be stored back with no need for more memory.
fn contiguous<'a>(call: &Call, lists: impl Iterator<Item = &'a Vec<Array>>) -> Result<Vec<Vec<Array>>> {
    let copy = |array: &Array| prepare(call, &[], std::slice::from_ref(array)).and_then(|()| array.copy(call));
    let adjacent = |array: &Array| if array.is_contiguous() { Ok(array.clone()) } else { copy(array) };
    lists.map(|list| list.iter().map(adjacent).collect()).collect()
}

fn write_back<'a>(call: &Call, originals: impl Iterator<Item = &'a Vec<Array>>, lists: &[Vec<Array>]) -> Result<()> {
    for (original, copy) in originals.flatten().zip(lists.iter().flatten()).filter(|(it, _)| !it.is_contiguous()) {
        FusedExpr::of(copy, copy.dtype()).store(call, original)?;
    }
    Ok(())
}

fn check_apart<'a>(arrays: impl Iterator<Item = &'a Array>) -> Result<()> {
    if find_overlap(arrays).is_some() {
        bail!(Argument, "a gradient shares elements with a parameter or with another gradient");
    }
    Ok(())
}
