//! Cutting a batch into chunks: of whole matrices, or of the parts of one matrix after another.

use std::sync::Arc;

use belay_core::{Job, Layout, LongChunk, LongPhase, Result};
use belay_cpu::View;
use belay_cpu::memory::Block;

use crate::batch::Batch;
use crate::method::Method;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::solve::Steps;
use crate::thread;
use crate::workspace::Workspace;

/// The estimated nanoseconds that small matrices are grouped into.
const SHORT: u64 = 100_000;
/// A matrix that takes longer is too much for a short chunk.
const LONGEST_SHORT: u64 = 1_500_000;

pub struct LinalgJob(Box<dyn Job>);

impl LinalgJob {
    /// As [`LinalgJob::with_outputs`], with one vector that holds each of the outputs in turn.
    ///
    /// # Safety
    /// As for [`LinalgJob::with_outputs`].
    pub unsafe fn new(problem: Problem, inputs: &[View], output: &View) -> Self {
        let (shape, mut offset) = (&inputs[0].layout.shape, output.layout.offset);
        let part = |result: Vec<usize>| {
            let layout = Layout { offset, ..Layout::contiguous(&[&shape[..shape.len() - 2], &result].concat()) };
            offset += layout.size();
            output.with_layout(layout)
        };
        // SAFETY: the caller guarantees it, and the parts share no element.
        unsafe { Self::with_outputs(problem, inputs, &problem.results().into_iter().map(part).collect::<Vec<_>>()) }
    }

    /// The inputs are the matrices and any right-hand sides, with the same batch axes. There is one output for each of
    /// [`Problem::results`], which holds that result for the whole batch. Only its size matters, not its shape.
    ///
    /// # Safety
    /// [`View`]'s contract holds, the inputs have the problem's shapes, all have its dtype, and each output is
    /// contiguous and overlaps no other view.
    pub unsafe fn with_outputs(problem: Problem, inputs: &[View], outputs: &[View]) -> Self {
        // SAFETY: the caller guarantees it, and each result is checked to be just its output's elements.
        let batch = |view: &View| unsafe { Batch::new(view) };
        let (inputs, shapes): (Vec<_>, _) = (inputs.iter().map(batch).collect(), problem.results());
        assert_eq!(outputs.len(), shapes.len());
        let is_empty = outputs.iter().all(|output| output.layout.size() == 0);
        let items = if is_empty { 0 } else { inputs[0].shape().iter().product() };
        let results = outputs.iter().zip(&shapes).map(|(output, shape)| batch(&as_matrices(output, items, shape)));
        let plan = Plan::new(problem, inputs, results.collect());
        let (method, cost) = (problem.method(), problem.cost());
        let is_worth_sharing = cost > if plan.items == 1 { SHORT } else { LONGEST_SHORT };
        Self(match problem.steps().filter(|_| is_worth_sharing) {
            Some(steps) => Box::new(InSteps { plan, steps, scratch: None, begun: 0 }),
            None => {
                let group = (SHORT / cost).max(1) as usize;
                Box::new(Whole { groups: Arc::new(Groups { plan, method, group }), cost, has_begun: false })
            }
        })
    }
}

/// A contiguous output as a batch of matrices. A vector is one row.
fn as_matrices(output: &View, items: usize, shape: &[usize]) -> View {
    let mut lengths = shape.iter().copied().rev();
    let [columns, rows] = [lengths.next(), lengths.next()].map(|length| length.unwrap_or(1));
    assert_eq!(output.layout.size(), items * rows * columns);
    output.with_layout(Layout { offset: output.layout.offset, ..Layout::contiguous(&[items, rows, columns]) })
}

impl Job for LinalgJob {
    fn next_phase(&mut self) -> Result<usize> {
        self.0.next_phase()
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        self.0.run_chunk(chunk)
    }

    fn long_phase(&self) -> Option<LongPhase> {
        self.0.long_phase()
    }
}

struct Groups {
    plan: Plan,
    method: Method,
    /// The matrices in a chunk.
    group: usize,
}

impl Groups {
    fn scratch(&self) -> Result<Block> {
        Block::scratch(self.plan.problem.scratch_bytes())
    }

    fn run(&self, chunk: usize, scratch: &Block) -> Result<()> {
        thread::prepare()?;
        let Self { plan, method, group } = self;
        (chunk * group..plan.items.min((chunk + 1) * group)).try_for_each(|position| {
            // SAFETY: no other chunk has this scratch, and the last matrix's workspace is gone.
            let workspace = unsafe { Workspace::new(scratch) };
            (method.run)(&plan.problem, &plan.item(position), workspace).map_err(|error| plan.locate(error, position))
        })
    }
}

/// One phase, whose chunks are groups of small matrices, or one large matrix each.
struct Whole {
    groups: Arc<Groups>,
    cost: u64,
    has_begun: bool,
}

impl Job for Whole {
    fn next_phase(&mut self) -> Result<usize> {
        let is_over = std::mem::replace(&mut self.has_begun, true);
        Ok(if is_over { 0 } else { self.groups.plan.items.div_ceil(self.groups.group) })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        self.groups.run(chunk, &self.groups.scratch()?)
    }

    fn long_phase(&self) -> Option<LongPhase> {
        let groups = (self.cost > LONGEST_SHORT).then(|| self.groups.clone())?;
        let equip = move |chunk| {
            thread::prepare()?;
            let (groups, scratch) = (groups.clone(), groups.scratch()?);
            Ok(Box::new(move || groups.run(chunk, &scratch)) as LongChunk)
        };
        Some(LongPhase { cost: self.cost, equip: Box::new(equip) })
    }
}

/// A phase for each step of each matrix.
struct InSteps {
    plan: Plan,
    steps: Steps,
    scratch: Option<Block>,
    /// The steps that have begun, over all matrices.
    begun: usize,
}

impl InSteps {
    /// The current position in the batch, and the current step there.
    fn place(&self) -> (usize, usize) {
        let count = Steps::count(&self.plan.problem);
        ((self.begun - 1) / count, (self.begun - 1) % count)
    }
}

impl Job for InSteps {
    fn next_phase(&mut self) -> Result<usize> {
        self.begun += 1;
        let (position, step) = self.place();
        if position == self.plan.items {
            return Ok(0);
        }
        if self.scratch.is_none() {
            self.scratch = Some(Block::scratch(self.plan.problem.scratch_bytes())?);
        }
        Ok(Steps::parts(&self.plan.problem, step))
    }

    fn run_chunk(&self, part: usize) -> Result<()> {
        thread::prepare()?;
        let ((position, step), plan) = (self.place(), &self.plan);
        let scratch = self.scratch.as_ref().expect("scratch is taken before the first phase");
        // SAFETY: the earlier steps are over, and each part of this one is run once.
        unsafe { (self.steps.run)(&plan.problem, &plan.item(position), Workspace::new(scratch), step, part) }
            .map_err(|error| plan.locate(error, position))
    }
}
