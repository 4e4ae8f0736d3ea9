//! `solve`, `inv`, `det` and `slogdet`, by elimination on the matrix with its right-hand sides beside it.
//!
//! A step applies one panel of columns to tiles of the others, which threads can share. The tile that is the next
//! panel is factored in the same step, so that nobody waits for that.

use std::ops::Range;

use belay_core::{Result, bail};
use faer::dyn_stack::StackReq;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};

use crate::batch::Item;
use crate::matrix::{Real, set_identity};
use crate::method::Method;
use crate::problem::{Problem, Routine};
use crate::workspace::{Workspace, bytes_for};
use crate::{determinant, lu};

const PANEL: usize = 64;
/// A tile has this many columns, or a multiple where they are short.
const TILE: usize = 128;
const TILE_ELEMENTS: usize = 1 << 16;

pub fn method<T: Real>() -> Method {
    Method { scratch_bytes: scratch_bytes::<T>, run: run::<T> }
}

/// What [`Method::run`] does, to the bit, as steps whose parts are short and can run side by side in one workspace.
#[derive(Clone, Copy)]
pub struct Steps {
    /// Takes a step and a part. The earlier steps must be over, and no other thread may have this part.
    pub run: unsafe fn(&Problem, &Item, Workspace, usize, usize) -> Result<()>,
}

impl Steps {
    pub fn of<T: Real>() -> Self {
        Self { run: run_part::<T> }
    }

    pub fn count(problem: &Problem) -> usize {
        let passes = if matches!(problem.routine, Routine::Determinant { .. }) { 1 } else { 2 };
        passes * problem.rows.div_ceil(PANEL) + 2
    }

    /// At least one for any step.
    pub fn parts(problem: &Problem, step: usize) -> usize {
        1 + Step::new(problem, step).tiles(problem).1.len()
    }
}

fn width(problem: &Problem) -> usize {
    problem.rows + if matches!(problem.routine, Routine::Inverse) { problem.rows } else { problem.sides }
}

fn scratch_bytes<T: Real>(problem: &Problem) -> usize {
    bytes_for::<T>(&[(problem.rows, width(problem))], StackReq::new::<usize>(problem.rows))
}

/// What a step does, with the columns of its panel.
enum Step {
    Load,
    Eliminate(Range<usize>),
    /// Reads the pivots.
    CheckPivots,
    Substitute(Range<usize>),
}

impl Step {
    fn new(problem: &Problem, step: usize) -> Self {
        let panel = |at: usize| at * PANEL..problem.rows.min((at + 1) * PANEL);
        match (step, problem.rows.div_ceil(PANEL)) {
            (0, _) => Self::Load,
            (step, panels) if step <= panels => Self::Eliminate(panel(step - 1)),
            (step, panels) if step == panels + 1 => Self::CheckPivots,
            (step, panels) => Self::Substitute(panel(2 * panels + 1 - step)),
        }
    }

    /// The columns of each part. There is always a first, which is the next panel if there is one.
    fn tiles(&self, problem: &Problem) -> (Range<usize>, impl ExactSizeIterator<Item = Range<usize>>) {
        let (n, tile) = (problem.rows, (TILE_ELEMENTS / (problem.rows + 16)).max(1).next_multiple_of(TILE));
        let (start, end) = match self {
            Self::Load => (0, width(problem)),
            Self::Eliminate(panel) => (panel.end, width(problem)),
            Self::CheckPivots => (n, n),
            Self::Substitute(_) => (n, width(problem)),
        };
        let first = start..if start < n { n.min(start + PANEL) } else { end.min(start + tile) };
        (first.clone(), (first.end..end).step_by(tile).map(move |start| start..end.min(start + tile)))
    }
}

/// The matrix in scratch, and the row that each row was swapped with, counted from the top of its panel.
struct Work<'a, T> {
    problem: &'a Problem,
    item: &'a Item<'a>,
    matrix: MatRef<'a, T>,
    swaps: *mut usize,
}

impl<'a, T: Real> Work<'a, T> {
    fn new(problem: &'a Problem, item: &'a Item<'a>, mut workspace: Workspace<'a>) -> Self {
        let matrix = faer::reborrow::IntoConst::into_const(workspace.matrix::<T>(problem.rows, width(problem)));
        Self { problem, item, matrix, swaps: workspace.into_indices(problem.rows) }
    }

    /// # Safety
    /// The earlier steps are over, and no other thread has this tile of this one.
    unsafe fn run(&self, step: &Step, columns: Range<usize>) -> Result<()> {
        let n = self.problem.rows;
        // SAFETY: the caller guarantees it, and a step's panel is in none of its tiles.
        let mut tile = unsafe { self.matrix.get(.., columns.clone()).const_cast() };
        let first = match step {
            Step::Load => {
                self.load(columns.clone(), tile.rb_mut());
                0
            }
            Step::Eliminate(panel) => {
                // SAFETY: these are within the matrix's order, and were written by the step before.
                let swaps = unsafe { std::slice::from_raw_parts(self.swaps.add(panel.start), panel.len()) };
                let rows = panel.start..n;
                lu::eliminate(self.matrix.get(rows.clone(), panel.clone()), swaps, tile.rb_mut().get_mut(rows, ..));
                panel.end
            }
            Step::CheckPivots => return self.check_pivots(),
            Step::Substitute(panel) => {
                lu::substitute(self.matrix.get(..panel.end, panel.clone()), tile.rb_mut().get_mut(..panel.end, ..));
                if panel.start == 0 {
                    self.item.results[0].columns(columns.start - n..columns.end - n).store(tile.rb());
                }
                return Ok(());
            }
        };
        if columns.start == first && first < n {
            // SAFETY: these are within the matrix's order, and belong to this tile.
            let swaps = unsafe { std::slice::from_raw_parts_mut(self.swaps.add(first), columns.len()) };
            lu::factor(tile.get_mut(first.., ..), swaps);
        }
        Ok(())
    }

    fn load(&self, columns: Range<usize>, tile: MatMut<T>) {
        let n = self.problem.rows;
        let (of_a, of_b) = (columns.start.min(n)..columns.end.min(n), columns.start.max(n) - n..columns.end.max(n) - n);
        let (a, mut b) = tile.split_at_col_mut(of_a.len());
        self.item.a.columns(of_a).load(a);
        match self.problem.routine {
            Routine::Solve => self.item.b.columns(of_b).load(b),
            _ => {
                b.rb_mut().get_mut(..of_b.start, ..).fill(T::of(0.0));
                set_identity(b.get_mut(of_b.start.., ..));
            }
        }
    }

    fn check_pivots(&self) -> Result<()> {
        let pivots = (0..self.problem.rows).map(|at| self.matrix[(at, at)].widened());
        if matches!(self.problem.routine, Routine::Determinant { .. }) {
            // SAFETY: every row has its swap by now.
            let swapped = (0..self.problem.rows).filter(|&at| unsafe { *self.swaps.add(at) } != at % PANEL);
            determinant::store(self.problem, self.item, swapped.count(), pivots.map(Into::into));
        } else if pivots.clone().any(|pivot| pivot == 0.0) {
            bail!(LinAlg, "the matrix is singular");
        }
        Ok(())
    }
}

fn run<T: Real>(problem: &Problem, item: &Item, workspace: Workspace) -> Result<()> {
    let work = Work::<T>::new(problem, item, workspace);
    (0..Steps::count(problem)).map(|step| Step::new(problem, step)).try_for_each(|step| {
        let (first, others) = step.tiles(problem);
        // SAFETY: this thread runs them all, in order.
        [first].into_iter().chain(others).try_for_each(|columns| unsafe { work.run(&step, columns) })
    })
}

/// # Safety
/// As for [`Steps::run`].
unsafe fn run_part<T: Real>(
    problem: &Problem,
    item: &Item,
    workspace: Workspace,
    step: usize,
    part: usize,
) -> Result<()> {
    let step = Step::new(problem, step);
    let (first, others) = step.tiles(problem);
    let columns = [first].into_iter().chain(others).nth(part).expect("a tile for each part");
    // SAFETY: the caller guarantees it.
    unsafe { Work::<T>::new(problem, item, workspace).run(&step, columns) }
}
