//! Arrays of positions: checking them, and turning them into offsets.

use std::ops::Range;

use belay_core::selection::position_error;
use belay_core::{Element, Error, Kind, Layout, Result, error, with_integer};

use crate::access::Input;
use crate::runs::Runs;
use crate::simd::vectorized;

/// How many offsets are worked out at a time, on the stack.
pub const BATCH: usize = 512;

/// Positions along an axis of `length`, in row-major order.
pub struct Positions {
    input: Input,
    runs: Runs,
    length: usize,
}

impl Positions {
    /// Each stored position once: a broadcast adds nothing to check.
    pub fn distinct(input: &Input, length: usize) -> Self {
        let mut layout = Layout::at(input.layout.offset);
        input.layout.axes().filter(|&(_, stride)| stride != 0).for_each(|(length, stride)| layout.push(length, stride));
        Self::new(input, &layout, length)
    }

    pub fn broadcast(input: &Input, shape: &[usize], length: usize) -> Result<Self> {
        Ok(Self::new(input, &input.layout.broadcast_to(shape)?, length))
    }

    fn new(input: &Input, layout: &Layout, length: usize) -> Self {
        Self { input: input.clone(), runs: Runs::new(layout), length }
    }

    pub fn size(&self) -> usize {
        self.runs.size()
    }

    /// Whether all positions in `range` exist on the axis.
    pub fn are_valid(&self, range: Range<usize>) -> bool {
        // Adding the length makes the valid signed positions one unsigned range too.
        let shift = if self.input.dtype.kind() == Kind::Signed { self.length as u64 } else { 0 };
        let limit = self.length as u64 + shift;
        with_integer!(self.input.dtype, T => vectorized!({
            let mut bad = 0;
            for (_, run) in self.runs.within(range) {
                let check = |_, position: T| bad |= (position.cast::<u64>().wrapping_add(shift) >= limit) as u64;
                self.input.read(run, check);
            }
            bad == 0
        }))
    }

    /// The error for the first position in `range` that does not exist.
    #[cold]
    pub fn first_error(&self, range: Range<usize>, axis: usize) -> Error {
        let (length, mut first) = (self.length as i128, None);
        for (_, run) in self.runs.within(range) {
            let mut note = |position| first = first.or(Some(position).filter(|at| !(-length..length).contains(at)));
            with_integer!(self.input.dtype, T => self.input.read(run, |_, at: T| note(at.into())));
        }
        match first {
            Some(position) => position_error(position, axis, self.length),
            None => error!(Index, "the indices for axis {axis} changed while they were read"),
        }
    }

    /// Adds to each of `offsets` the distance to one position, from number `first` on.
    ///
    /// One that has left the axis since it was checked, as those in a mapped file can, counts as the last.
    pub fn add_offsets(&self, first: usize, stride: isize, offsets: &mut [usize]) {
        let (length, last) = (self.length as i64, self.length.wrapping_sub(1));
        with_integer!(self.input.dtype, T => vectorized!({
            for (done, run) in self.runs.within(first..first + offsets.len()) {
                self.input.gather(run, &mut offsets[done..], move |offset, position: T| {
                    let position = position.cast::<i64>();
                    let from_start = ((position + if position < 0 { length } else { 0 }) as usize).min(last);
                    *offset = offset.wrapping_add(from_start.wrapping_mul(stride as usize));
                });
            }
        }))
    }
}
