//! Running a [`Custom`] primitive on the CPU, in chunks of its result's first axis.

use std::sync::Arc;

use belay_core::{Job, LongChunk, LongPhase, Result};
use belay_cpu::{Chunk, View};

use super::cpu::as_floats;
use crate::primitive::Custom;

const CHUNK_NANOSECONDS: u64 = 250_000;

pub struct CustomJob {
    plan: Arc<Plan>,
    cost: u64,
    has_run: bool,
}

struct Plan {
    custom: Custom,
    inputs: Vec<View>,
    output: View,
    rows_per_chunk: usize,
}

impl CustomJob {
    /// # Safety
    /// [`View`]'s contract holds for each view, and the output shares no element with an input.
    pub unsafe fn new(custom: &Custom, inputs: &[View], output: View, cost: u64) -> Self {
        let rows = output.layout.shape.first().map_or(1, |&rows| rows.max(1));
        let chunks = cost.div_ceil(CHUNK_NANOSECONDS).max(1) as usize;
        let rows_per_chunk = rows.div_ceil(chunks).next_multiple_of(custom.op.rows_together());
        let plan =
            Plan { custom: custom.clone(), inputs: inputs.iter().map(as_floats).collect(), output, rows_per_chunk };
        Self { plan: Arc::new(plan), cost, has_run: false }
    }
}

impl Plan {
    fn chunks(&self) -> usize {
        let layout = &self.output.layout;
        if layout.size() == 0 { 0 } else { layout.shape.first().unwrap_or(&1).div_ceil(self.rows_per_chunk) }
    }

    fn run(&self, chunk: usize) -> Result<()> {
        let (layout, first) = (&self.output.layout, chunk * self.rows_per_chunk);
        let rows = layout.shape.first().map(|rows| layout.sliced(0, first, self.rows_per_chunk.min(rows - first), 1));
        let part = as_floats(&self.output.with_layout(rows.unwrap_or_else(|| layout.clone())));
        // SAFETY: the job's maker guarantees the views, and each chunk has rows of its own.
        self.custom.op.run(unsafe { Chunk::new(&self.inputs, &part, first) })
    }
}

impl Job for CustomJob {
    fn next_phase(&mut self) -> Result<usize> {
        Ok(if std::mem::replace(&mut self.has_run, true) { 0 } else { self.plan.chunks() })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        self.plan.run(chunk)
    }

    fn long_phase(&self) -> Option<LongPhase> {
        let plan = self.plan.custom.is_long.then(|| self.plan.clone())?;
        let cost = self.cost / plan.chunks().max(1) as u64;
        let equip = move |chunk| {
            let plan = plan.clone();
            Ok(Box::new(move || plan.run(chunk)) as LongChunk)
        };
        Some(LongPhase { cost, equip: Box::new(equip) })
    }
}
