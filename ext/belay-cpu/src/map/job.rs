use belay_core::{Expr, Job, Result, Shape};

use super::grid;
use super::program::Program;
use super::space::{Space, Track};
use super::traffic::Traffic;
use crate::View;

/// Writes a formula's value for each element of an array.
pub struct MapJob {
    program: Program,
    space: Space,
    /// The shape of one chunk's part of the space.
    cell: Shape,
    traffic: Traffic,
    finished: bool,
}

impl MapJob {
    /// `inputs` have the output's shape, and the dtypes that `expr` expects. `output` has the formula's dtype.
    ///
    /// # Safety
    /// The promise of [`View`] holds, except that an input may have the very base and layout of `output`.
    pub unsafe fn new(expr: &Expr, inputs: &[View], output: View) -> Self {
        debug_assert_eq!(expr.dtype(), output.dtype);
        let mut space = Space::new(&output.layout.shape);
        let program = Program::compile(expr, expr.root(), inputs, &mut space);
        space.tracks.push(Track::of(&output));
        let finished = space.size() == 0;
        if !finished {
            space.follow_last_track();
            space.collapse();
        }
        let cell = grid::cell_shape(&space.shape, program.chunk_size(), space.transposed_axis());
        let traffic = Traffic::plan(&program, &space);
        Self { program, space, cell, traffic, finished }
    }
}

impl Job for MapJob {
    fn next_phase(&mut self) -> Result<usize> {
        let finished = std::mem::replace(&mut self.finished, true);
        Ok(if finished { 0 } else { grid::cell_count(&self.space.shape, &self.cell) })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        // SAFETY: the promise made to `new`. Cells do not overlap, so neither do the chunks' outputs.
        unsafe {
            if self.cell.iter().eq(&self.space.shape) {
                self.program.store(&self.space, self.traffic)
            } else {
                self.program.store(&self.space.cell(&self.cell, chunk), self.traffic)
            }
        }
    }
}
