//! Several arrays into one.

use belay_core::{DType, Expr, Job, Result, Shape, bail};
use belay_cpu::map::MapJob;

use crate::array::resolve_axis;
use crate::launch::{Inputs, Launch, Operands};
use crate::{Array, Call, Operand};

const NANOSECONDS_PER_PART: u64 = 200;

fn arrays_of(operands: &[Operand]) -> Result<(Vec<Array>, DType)> {
    if operands.is_empty() {
        bail!(Argument, "there must be at least one array to join");
    }
    let dtype = Operand::common_dtype(operands);
    Ok((operands.iter().map(|operand| operand.to_argument(dtype)).collect::<Result<_>>()?, dtype))
}

/// With no axis, the arrays are flattened first.
pub fn concatenate(call: &Call, operands: &[Operand], axis: Option<i64>) -> Result<Array> {
    let (mut arrays, dtype) = arrays_of(operands)?;
    if axis.is_none() {
        arrays = arrays.iter().map(|array| array.reshaped(call, &[array.size()])).collect::<Result<_>>()?;
    }
    if arrays[0].ndim() == 0 {
        bail!(Shape, "0-d arrays cannot be concatenated; use stack");
    }
    join(call, &arrays, arrays[0].axis(axis.unwrap_or(0))?, dtype)
}

pub fn stack(call: &Call, operands: &[Operand], axis: i64) -> Result<Array> {
    let (arrays, dtype) = arrays_of(operands)?;
    if let Some(at) = arrays.iter().position(|array| array.shape() != arrays[0].shape()) {
        bail!(
            Shape,
            "array {at} has shape {:?}, and cannot be stacked on shape {:?}",
            arrays[at].shape(),
            arrays[0].shape()
        );
    }
    let axis = resolve_axis(axis, arrays[0].ndim() + 1)?;
    join(call, &arrays.iter().map(|array| array.with_new_axis(axis)).collect::<Vec<_>>(), axis, dtype)
}

/// One task for all the parts, so that a failed part fails the whole result.
pub(super) fn join(call: &Call, parts: &[Array], axis: usize, dtype: DType) -> Result<Array> {
    let mut shape = Shape::from_slice(parts[0].shape());
    shape[axis] = 0;
    for (at, part) in parts.iter().enumerate() {
        if part.ndim() != shape.len()
            || (0..shape.len()).any(|other| other != axis && part.shape()[other] != shape[other])
        {
            bail!(
                Shape,
                "array {at} has shape {:?}, and cannot join shape {:?} on axis {axis}",
                part.shape(),
                parts[0].shape()
            );
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    let output = Array::unwritten(&shape, dtype)?;
    let cost = output.size() as u64 / 2 + parts.len() as u64 * NANOSECONDS_PER_PART;
    Launch::new(Inputs::from(parts), &output, cost).run(call, move |operands| Parts::new(&operands, axis))?;
    Ok(output)
}

/// Copies that run side by side.
struct Parts {
    jobs: Vec<MapJob>,
    /// For each job, the end of its chunks among those of the current phase.
    ends: Vec<usize>,
}

impl Parts {
    fn new(Operands { inputs, output, .. }: &Operands, axis: usize) -> Self {
        let mut start = 0;
        let jobs = inputs.iter().map(|input| {
            let mut expr = Expr::default();
            let value = expr.input(0, input.dtype);
            expr.cast(value, output.dtype);
            let place = output.with_layout(output.layout.sliced(axis, start, input.layout.shape[axis], 1));
            start += input.layout.shape[axis];
            // SAFETY: each part has its own slice of the new output, of the same shape.
            unsafe { MapJob::new(&expr, std::slice::from_ref(input), place) }
        });
        Self { jobs: jobs.collect(), ends: Vec::new() }
    }
}

impl Job for Parts {
    fn next_phase(&mut self) -> Result<usize> {
        self.ends.clear();
        let mut total = 0;
        for mut job in std::mem::take(&mut self.jobs) {
            let chunks = job.next_phase()?;
            if chunks > 0 {
                total += chunks;
                self.ends.push(total);
                self.jobs.push(job);
            }
        }
        Ok(total)
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let at = self.ends.partition_point(|&end| end <= chunk);
        self.jobs[at].run_chunk(chunk - at.checked_sub(1).map_or(0, |before| self.ends[before]))
    }
}
