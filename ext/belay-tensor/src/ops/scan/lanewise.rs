//! Running a kernel of `belay-stats` along each lane, in float64.

use std::sync::Arc;

use belay_core::{DType, Result, bail};
use belay_stats::LaneKernel;

use crate::dispatch::apply_custom;
use crate::ops::view::moveaxis;
use crate::primitive::{Chunk, CustomOp, Spec};
use crate::{Array, Call};

/// The arrays have one shape, which is that of the result.
pub fn along_lanes(call: &Call, kernel: Arc<dyn LaneKernel>, arrays: &[&Array], axis: i64) -> Result<Array> {
    let length = arrays[0].shape()[arrays[0].axis(axis)?];
    let lanes = |array: &&Array| moveaxis(array, &[axis], &[-1])?.cast(call, DType::F64)?.contiguous(call);
    let inputs = arrays.iter().map(lanes).collect::<Result<Vec<_>>>()?;
    let flat = apply_custom(call, Lanewise { kernel, length: length.max(1), count: inputs.len() }, &inputs)?;
    moveaxis(&flat.reshaped(call, inputs[0].shape())?, &[-1], &[axis])?.contiguous(call)
}

/// The result is flat, so that threads can share one long lane as well as many short ones.
struct Lanewise {
    kernel: Arc<dyn LaneKernel>,
    length: usize,
    /// Of the inputs.
    count: usize,
}

impl CustomOp for Lanewise {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [inputs[0].size()][..].into(), dtype: DType::F64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size().saturating_mul(self.kernel.nanoseconds())
    }

    fn rows_together(&self) -> usize {
        self.kernel.stretch().min(self.length)
    }

    fn scratch_bytes(&self) -> usize {
        self.kernel.scratch_bytes(self.length)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        let inputs: Vec<&[f64]> = (0..self.count).map(|at| chunk.input_slice(at)).collect();
        let (mut done, mut lanes) = (chunk.first, Vec::new());
        let mut rest = chunk.into_output_slice();
        while !rest.is_empty() {
            let start = done % self.length;
            let (results, later) = rest.split_at_mut(rest.len().min(self.length - start));
            lanes.clear();
            lanes.extend(inputs.iter().map(|input| &input[done - start..][..self.length]));
            self.kernel.run(&lanes, start, results)?;
            (done, rest) = (done + results.len(), later);
        }
        Ok(())
    }

    fn vjp(&self, call: &Call, inputs: &[Array], _: usize, gradient: &Array) -> Result<Array> {
        let Some(kernel) = self.kernel.gradient() else { bail!(Gradient, "this operation has no gradient") };
        along_lanes(call, kernel, &[&inputs[0], &gradient.reshaped(call, inputs[0].shape())?], -1)
    }
}
