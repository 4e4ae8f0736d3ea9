//! Runs a program along long rows. Its tiles cost so little to start that they can be short, and then the CPU loads
//! the next one and stores the last while it computes this one.

use std::ptr::null_mut;

use belay_core::{Result, Shape, Width, with_word};
use smallvec::{SmallVec, smallvec};

use super::copy::copy_rows;
use super::registers::{Register, Sink};
use crate::map::axis::{Axis, UNIT};
use crate::map::cache_policy::CachePolicy;
use crate::map::grid;
use crate::map::program::Program;
use crate::map::space::{Space, StridedOperand};
use crate::simd::{copy_past_cache, prefetch_run};

/// Shorter rows are better taken several to a tile.
const LEAST_ROW_BYTES: usize = 1 << 10;
const PREFETCH_BYTES: usize = 2 << 10;
/// What is loaded of the next tile while a reduction takes in this one, and would leave memory idle.
const HEAD_START_BYTES: usize = 512;

/// One array's part in the current row.
struct Run {
    start: *mut u8,
    stride: isize,
    width: Width,
    /// Where the row after it most likely starts.
    following: *const u8,
}

impl Run {
    #[inline(always)]
    fn at(&self, column: usize) -> *mut u8 {
        self.start.wrapping_offset(column as isize * self.stride)
    }

    #[inline(always)]
    fn is_dense(&self) -> bool {
        self.stride == self.width as isize
    }
}

pub(super) struct Sweep<'a, 'b> {
    pub program: &'a Program,
    pub registers: &'a mut [Register],
    pub policy: CachePolicy,
    pub sink: Sink<'b>,
    /// Elements in a tile.
    pub tile: usize,
}

impl Sweep<'_, '_> {
    pub fn suits(program: &Program, space: &Space, sink: &Sink) -> bool {
        let is_adjacent = |operand: &StridedOperand| operand.strides.last() == Some(&(operand.size() as isize));
        space.shape.last().is_some_and(|length| length * program.widest >= LEAST_ROW_BYTES)
            && space.operands.iter().all(|operand| operand.width.is_some())
            && match sink {
                Sink::Store(output) => is_adjacent(output) && program.computes(),
                Sink::Stream(_) => true,
            }
    }

    /// The best size for a register.
    pub fn register_bytes(policy: CachePolicy, sink: &Sink) -> usize {
        match sink {
            // A longer burst of stores is more than the CPU can have in flight, and stalls it.
            _ if policy.bypasses => 512,
            Sink::Store(_) => 2 << 10,
            Sink::Stream(_) => 4 << 10,
        }
    }

    /// # Safety
    /// As for [`Program::store`], for a space that [`Sweep::suits`]. Each register's home has space for a tile.
    pub unsafe fn walk(&mut self, space: &Space) -> Result<()> {
        let last = space.shape.len() - 1;
        let (mut origin, mut row): (Shape, Shape) = (smallvec![0; last + 1], smallvec![1; last + 1]);
        row[last] = space.shape[last];
        loop {
            let run_of = |operand: &StridedOperand| {
                let (start, down) = (operand.at(&origin), operand.strides[last.saturating_sub(1)]);
                let following = start.wrapping_offset(if last == 0 { down * row[last] as isize } else { down });
                Run {
                    start,
                    stride: operand.strides[last],
                    width: operand.width.expect("a sweep has no positions"),
                    following,
                }
            };
            let runs: SmallVec<[Run; 9]> = space.operands.iter().map(run_of).collect();
            // SAFETY: the row lies within the space.
            unsafe { self.run_row(&runs, row[last])? };
            if !grid::advance(&space.shape, &row, &mut origin, None) {
                return Ok(());
            }
        }
    }

    /// # Safety
    /// As for [`Sweep::walk`], for a row within the space.
    #[inline(always)]
    unsafe fn run_row(&mut self, runs: &[Run], length: usize) -> Result<()> {
        let Self { program, policy, tile, .. } = *self;
        let (registers, instructions) = (&mut *self.registers, &program.instructions[..]);
        let ((sources, output), result) = (runs.split_at(program.sources()), program.result as usize);
        let reads_output = |output: &Run| {
            let mut operands = instructions.last().into_iter().flat_map(|last| last.operands);
            operands.any(|at| sources.get(at as usize).is_some_and(|source| source.start == output.start))
        };
        let direct = output.first().filter(|output| !policy.bypasses && !reads_output(output));
        // Loading ahead speeds up a single step, and slows a chain.
        let prefetched = if policy.bypasses && instructions.len() == 1 { sources } else { &[] };
        let distance = (PREFETCH_BYTES / program.widest).min(length);
        let mut column = 0;
        while column < length {
            let count = tile.min(length - column);
            for run in prefetched.iter().filter(|run| run.is_dense()) {
                let ahead = match (column + distance).checked_sub(length) {
                    Some(beyond) => run.following.wrapping_add(beyond * run.width.bytes()),
                    None => run.at(column + distance),
                };
                prefetch_run(ahead, count * run.width.bytes());
            }
            // SAFETY: the tile lies within the row, and no loop writes to an operand of its own.
            unsafe {
                for (run, register) in sources.iter().zip(&mut *registers) {
                    let source = run.at(column);
                    if run.is_dense() {
                        register.values = source;
                    } else if register.gathered.replace(source) != Some(source) || run.stride != 0 {
                        let row = Axis { length: count, to: run.width as isize, from: run.stride };
                        with_word!(run.width, T => copy_rows::<T>(register.home, source, UNIT, row));
                    }
                }
                let target = output.first().map_or(null_mut(), |output| output.at(column));
                if program.computes() {
                    registers[result].values = if direct.is_some() { target } else { registers[result].home };
                }
                program.compute(registers, count)?;
                let values = registers[result].values;
                match &mut self.sink {
                    Sink::Stream(consume) => {
                        sources.iter().for_each(|run| prefetch_run(run.at(column + count), HEAD_START_BYTES));
                        consume(values, count);
                    }
                    Sink::Store(_) if direct.is_some() => {}
                    Sink::Store(output) if policy.bypasses => copy_past_cache(target, values, count * output.size()),
                    Sink::Store(output) => target.copy_from_nonoverlapping(values, count * output.size()),
                }
            }
            column += count;
        }
        Ok(())
    }
}
