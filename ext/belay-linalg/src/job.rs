//! Cutting a batch into chunks: of whole matrices, or of the parts of one matrix after another.

use std::sync::Arc;

use belay_core::{Job, Layout, LongChunk, LongPhase, Result};
use belay_cpu::View;
use belay_cpu::memory::Block;

use crate::batch::{Batch, Form};
use crate::plan::Plan;
use crate::problem::Problem;
use crate::solve::Steps;
use crate::thread;
use crate::workspace::Workspace;

/// The estimated nanoseconds that small matrices are grouped into.
const SHORT: u64 = 100_000;
/// A matrix that takes longer is too much for a short chunk.
const LONGEST_SHORT: u64 = 1_500_000;

pub struct LinalgJob {
    plan: Arc<Plan>,
    /// With these there is a phase for each step of each matrix. Otherwise there is one, whose chunks are groups of
    /// small matrices, or one large matrix each.
    steps: Option<Steps>,
    /// What the steps share.
    scratch: Option<Block>,
    cost: u64,
    phases_begun: usize,
}

impl Problem {
    /// Whether its job can have a long phase.
    pub fn is_long(&self) -> bool {
        self.cost() > LONGEST_SHORT && self.embedded().steps().is_none()
    }
}

impl LinalgJob {
    /// The inputs are the matrices and any right-hand sides, with the same batch axes. There is one output for each of
    /// [`Problem::results`], which holds that result for the whole batch. Only its size matters, not its shape.
    ///
    /// # Safety
    /// [`View`]'s contract holds, the inputs have the problem's shapes, all have its dtype, and each output is
    /// contiguous and overlaps no other view.
    pub unsafe fn new(problem: Problem, inputs: &[View], outputs: &[View]) -> Self {
        // SAFETY: the caller guarantees it, and each result is checked to be just its output's elements.
        let batch = |(view, form): (&View, Form)| unsafe { Batch::new(view, form) };
        let forms = [problem.form_of_matrix(), problem.form_of_sides()];
        let (inputs, shapes): (Vec<_>, _) = (inputs.iter().zip(forms).map(batch).collect(), problem.results());
        assert_eq!(outputs.len(), shapes.len());
        let is_empty = outputs.iter().all(|output| output.layout.size() == 0);
        let items = if is_empty { 0 } else { inputs[0].shape().iter().product() };
        let results = outputs.iter().zip(&shapes).enumerate().map(|(at, (output, shape))| {
            batch((&as_matrices(output, items, shape, problem.gives_complex(at)), problem.form_of_result(at)))
        });
        let problem = problem.embedded();
        let plan = Plan::new(problem, inputs, results.collect());
        let cost = problem.cost();
        let steps = problem.steps().filter(|_| cost > if items == 1 { SHORT } else { LONGEST_SHORT });
        Self { plan: Arc::new(plan), steps, scratch: None, cost, phases_begun: 0 }
    }

    /// The current position in the batch, and the current step there.
    fn place(&self) -> (usize, usize) {
        let count = Steps::count(&self.plan.problem);
        ((self.phases_begun - 1) / count, (self.phases_begun - 1) % count)
    }
}

/// A contiguous output as a batch of matrices. A vector is one row.
fn as_matrices(output: &View, items: usize, shape: &[usize], is_complex: bool) -> View {
    let mut lengths = shape.iter().copied().rev();
    let [columns, rows] = [lengths.next(), lengths.next()].map(|length| length.unwrap_or(1));
    let matrices = Layout::contiguous(&[items, rows, columns, 2][..3 + usize::from(is_complex)]);
    assert_eq!(output.layout.size(), matrices.size());
    output.with_layout(Layout { offset: output.layout.offset, ..matrices })
}

/// The matrices in a chunk.
fn group_size(cost: u64) -> usize {
    (SHORT / cost).max(1) as usize
}

fn run_group(plan: &Plan, group: usize, chunk: usize, scratch: &Block) -> Result<()> {
    thread::prepare()?;
    let run = plan.problem.method().run;
    (chunk * group..plan.items.min((chunk + 1) * group)).try_for_each(|position| {
        // SAFETY: no other chunk has this scratch, and the last matrix's workspace is gone.
        let workspace = unsafe { Workspace::new(scratch) };
        run(&plan.problem, &plan.item(position), workspace).map_err(|error| plan.locate(error, position))
    })
}

impl Job for LinalgJob {
    fn next_phase(&mut self) -> Result<usize> {
        self.phases_begun += 1;
        if self.steps.is_none() {
            return Ok(if self.phases_begun > 1 { 0 } else { self.plan.items.div_ceil(group_size(self.cost)) });
        }
        let (position, step) = self.place();
        if position == self.plan.items {
            return Ok(0);
        }
        if self.scratch.is_none() {
            self.scratch = Some(Block::scratch(self.plan.problem.scratch_bytes())?);
        }
        Ok(Steps::parts(&self.plan.problem, step))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let plan = &self.plan;
        let Some((steps, scratch)) = self.steps.zip(self.scratch.as_ref()) else {
            return run_group(plan, group_size(self.cost), chunk, &Block::scratch(plan.problem.scratch_bytes())?);
        };
        thread::prepare()?;
        let (position, step) = self.place();
        // SAFETY: the earlier steps are over, and each part of this one is run once.
        unsafe { (steps.run)(&plan.problem, &plan.item(position), Workspace::new(scratch), step, chunk) }
            .map_err(|error| plan.locate(error, position))
    }

    fn long_phase(&self) -> Option<LongPhase> {
        let plan = (self.steps.is_none() && self.cost > LONGEST_SHORT).then(|| self.plan.clone())?;
        let equip = move |chunk| {
            thread::prepare()?;
            let (plan, scratch) = (plan.clone(), Block::scratch(plan.problem.scratch_bytes())?);
            Ok(Box::new(move || run_group(&plan, 1, chunk, &scratch)) as LongChunk)
        };
        Some(LongPhase { cost: self.cost, equip: Box::new(equip) })
    }
}
