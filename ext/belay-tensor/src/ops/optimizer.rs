//! Multi-tensor apply: one task updates or measures all the tensors of a list that share a device and a dtype.

use belay_core::optimizer::Rule;
use belay_core::{DType, Op, Result, bail};

pub use crate::overlap::find_overlap;

use crate::formula::Formula;
use crate::kernels::{Scale, Squares, Step};
use crate::launch::{ListKernel, ListLaunch};
use crate::{Array, Call};

const NANOSECONDS_PER_TENSOR: usize = 50;
const BYTES_PER_NANOSECOND: usize = 24;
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

impl Group {
    /// What a step writes, with these contiguous stand-ins for the parameters.
    fn outputs(&self, parameters: &[Array]) -> Vec<Array> {
        parameters.iter().chain([&self.moments, &self.steps]).cloned().collect()
    }

    fn check(&self, rule: Rule, parameters: &[Array], gradients: &[Array]) -> Result<()> {
        let outputs = self.outputs(parameters);
        let are_together = outputs.iter().chain(gradients).all(|array| array.device() == self.steps.device());
        if !(are_together && parameters.len() == gradients.len() && Step(rule).accepts(gradients, &outputs)) {
            bail!(Argument, "the parameters, their gradients and the optimizer's state do not agree");
        }
        Ok(())
    }
}

/// The call must not be recording. With `skips_nonfinite`, no group changes if any gradient of any of them is infinite or NaN.
pub fn step(call: &Call, rule: Rule, groups: &[Group], skips_nonfinite: bool) -> Result<()> {
    let parameters = contiguous(call, groups.iter().map(|group| &group.parameters))?;
    let gradients = contiguous(call, groups.iter().map(|group| &group.gradients))?;
    groups.iter().enumerate().try_for_each(|(at, group)| group.check(rule, &parameters[at], &gradients[at]))?;
    let state = groups.iter().flat_map(|group| [&group.moments, &group.steps]);
    check_apart(parameters.iter().chain(&gradients).flatten().chain(state))?;
    let guard = match groups {
        // Zero times a finite number is 0, and times any other is NaN.
        _ if skips_nonfinite => sum_of_squares(call, &gradients, 0.0)?,
        [_, _, ..] => zero_unless_failed(call, &gradients)?,
        _ => None,
    };
    let launches = groups.iter().zip(&parameters).zip(gradients).map(|((group, parameters), mut inputs)| {
        let cost = 3 * cost_of(parameters) + (2 * group.moments.nbytes() / BYTES_PER_NANOSECOND) as u64;
        inputs.extend(guard.as_ref().map(|guard| guard.to(call, group.steps.device())).transpose()?);
        ListLaunch::new(call, inputs, group.outputs(parameters), cost)
    });
    for launch in launches.collect::<Result<Vec<_>>>()? {
        launch.run(call, Step(rule))?;
    }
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
        let mut formula = Formula::default();
        let zero = formula.float(0.0, dtype);
        return formula.evaluate(call, zero, None);
    };

    let (mut formula, sum) = Formula::of(&squares, DType::F64);
    let root = formula.apply(Op::Sqrt, [sum]);
    let rounded = formula.expr.cast(root, dtype);
    let norm = formula.clone().create(call, rounded, squares.device())?;
    let [most, epsilon, one] = [most, NORM_EPSILON, 1.0].map(|number| formula.float(number, DType::F64));
    let divisor = formula.apply(Op::Add, [root, epsilon]);
    let ratio = formula.apply(Op::Divide, [most, divisor]);
    let factor = formula.apply(Op::Minimum, [ratio, one]);
    let factor = formula.create(call, factor, squares.device())?;

    let launches = lists
        .iter()
        .map(|list| ListLaunch::new(call, vec![factor.to(call, list[0].device())?], list.clone(), 2 * cost_of(list)));
    for launch in launches.collect::<Result<Vec<_>>>()? {
        launch.run(call, Scale)?;
    }
    write_back(call, originals.iter(), &lists).map(|()| norm)
}

/// A guard that stops every group if the gradients of one have failed. A pass fails all of a gradient, so one element of
/// each tells.
fn zero_unless_failed(call: &Call, lists: &[Vec<Array>]) -> Result<Option<Array>> {
    let first = |it: &Array| if it.size() == 0 { it.clone() } else { it.element(it.layout.offset) };
    let firsts: Vec<_> = lists.iter().map(|list| list.iter().map(first).collect()).collect();
    let Some(sum) = sum_of_squares(call, &firsts, 0.0)? else { return Ok(None) };
    let (mut formula, _) = Formula::of(&sum, DType::F64);
    let zero = formula.float(0.0, DType::F64);
    formula.create(call, zero, sum.device()).map(Some)
}

/// Over all the lists, with each element times `weight`: a 0-d `float64` on the first list's device.
fn sum_of_squares(call: &Call, lists: &[Vec<Array>], weight: f64) -> Result<Option<Array>> {
    lists.iter().try_fold(None, |total: Option<Array>, list| {
        let sum = Array::unwritten(&[], DType::F64, list[0].device())?;
        ListLaunch::new(call, list.clone(), vec![sum.clone()], cost_of(list))?.run(call, Squares(weight))?;
        let Some(total) = total else { return Ok(Some(sum)) };
        let mut formula = Formula::default();
        let terms = [formula.input(&total), formula.input(&sum)];
        let root = formula.apply(Op::Add, terms);
        formula.create(call, root, total.device()).map(Some)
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

/// The lists, with a copy in place of each strided array.
fn contiguous<'a>(call: &Call, lists: impl Iterator<Item = &'a Vec<Array>>) -> Result<Vec<Vec<Array>>> {
    let adjacent = |array: &Array| if array.is_contiguous() { Ok(array.clone()) } else { array.stand_in(call) };
    lists.map(|list| list.iter().map(adjacent).collect()).collect()
}

impl Array {
    /// A contiguous copy, which can later be stored over this array with no need for more memory.
    fn stand_in(&self, call: &Call) -> Result<Array> {
        crate::fusion::preserve(call, &self.storage, || self.region())?;
        self.copy(call)
    }
}

fn write_back<'a>(call: &Call, originals: impl Iterator<Item = &'a Vec<Array>>, lists: &[Vec<Array>]) -> Result<()> {
    for (original, copy) in originals.flatten().zip(lists.iter().flatten()).filter(|(it, _)| !it.is_contiguous()) {
        let (formula, root) = Formula::of(copy, copy.dtype());
        formula.store(call, root, original)?;
    }
    Ok(())
}

fn check_apart<'a>(arrays: impl Iterator<Item = &'a Array>) -> Result<()> {
    if find_overlap(arrays).is_some() {
        bail!(Argument, "a gradient shares elements with a parameter or with another gradient");
    }
    Ok(())
}

/// A guess at the nanoseconds that reading a list takes.
fn cost_of(list: &[Array]) -> u64 {
    list.iter().map(|array| (NANOSECONDS_PER_TENSOR + array.nbytes() / BYTES_PER_NANOSECOND) as u64).sum()
}
