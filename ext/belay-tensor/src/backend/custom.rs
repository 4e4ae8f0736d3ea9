//! Running a [`Custom`] primitive on the CPU, in chunks of its result's first axis.

use belay_core::{DType, Job, Result};
use belay_cpu::View;

use crate::primitive::{Custom, Kernel, Real};

const CHUNK_NANOSECONDS: u64 = 250_000;

pub struct CustomJob {
    custom: Custom,
    inputs: Vec<View>,
    output: View,
    rows_per_chunk: usize,
    has_run: bool,
}

impl CustomJob {
    /// # Safety
    /// [`View`]'s contract holds for each view, and the output shares no element with an input.
    pub unsafe fn new(custom: &Custom, inputs: &[View], output: View, cost: u64) -> Self {
        let rows = output.layout.shape.first().map_or(1, |&rows| rows.max(1));
        let rows_per_chunk = rows.div_ceil(cost.div_ceil(CHUNK_NANOSECONDS).max(1) as usize);
        Self { custom: custom.clone(), inputs: inputs.into(), output, rows_per_chunk, has_run: false }
    }

    fn run<T: Real>(&self, kernel: Kernel<T>, first: usize) {
        let layout = &self.output.layout;
        let rows = layout.shape.first().map(|rows| layout.sliced(0, first, self.rows_per_chunk.min(rows - first), 1));
        let part = self.output.with_layout(rows.unwrap_or_else(|| layout.clone()));
        // SAFETY: the constructor's caller guarantees the views, and each chunk has rows of its own.
        let (inputs, mut part): (Vec<_>, _) =
            unsafe { (self.inputs.iter().map(|input| input.as_array()).collect(), part.as_array_mut()) };
        part.fill(T::zero());
        kernel(&*self.custom.op, &inputs, first, part)
    }
}

impl Job for CustomJob {
    fn next_phase(&mut self) -> Result<usize> {
        let is_done = std::mem::replace(&mut self.has_run, true) || self.output.layout.size() == 0;
        Ok(if is_done { 0 } else { self.output.layout.shape.first().unwrap_or(&1).div_ceil(self.rows_per_chunk) })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let (first, (for_f32, for_f64, for_i64)) = (chunk * self.rows_per_chunk, self.custom.kernels);
        match self.output.dtype {
            DType::F32 => self.run(for_f32, first),
            DType::F64 => self.run(for_f64, first),
            _ => self.run(for_i64, first),
        }
        Ok(())
    }
}
