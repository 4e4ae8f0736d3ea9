//! Arrays of positions: checking them, and turning them into offsets.

use std::ops::Range;

use belay_core::selection::position_error;
use belay_core::{Element, Error, Kind, Layout, Result, error, with_integer};

use crate::access::{Flat, Input};
use crate::runs::Runs;
use crate::simd::vectorized;

/// How many offsets are worked out at a time, on the stack.
pub const BATCH: usize = 512;

/// Positions along an axis of `length`, in row-major order.
pub struct Positions {
    input: Flat<Input>,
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
        Self { input: Flat { array: input.clone(), runs: Runs::new(layout) }, length }
    }

    pub fn size(&self) -> usize {
        self.input.size()
    }

    /// Whether all positions in `range` exist on the axis.
    pub fn are_valid(&self, range: Range<usize>) -> bool {
        // Adding the length makes the valid signed positions one unsigned range too.
        let shift = if self.input.array.dtype.kind() == Kind::Signed { self.length as u64 } else { 0 };
        let limit = self.length as u64 + shift;
        let mut bad = 0;
        with_integer!(self.input.array.dtype, T => self.input.read(range, &mut |_, positions: &[T]| {
            bad |= vectorized!({
                let mut bad = 0;
                for position in positions {
                    bad |= (position.cast::<u64>().wrapping_add(shift) >= limit) as u64;
                }
                bad
            });
        }));
        bad == 0
    }

    /// The error for the first position in `range` that does not exist.
    #[cold]
    pub fn first_error(&self, range: Range<usize>, axis: usize) -> Error {
        let (length, mut first) = (self.length as i128, None);
        with_integer!(self.input.array.dtype, T => self.input.read(range, &mut |_, positions: &[T]| {
            first = first.or(positions.iter().map(|&at| i128::from(at)).find(|at| !(-length..length).contains(at)));
        }));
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
        with_integer!(self.input.array.dtype, T => self.input.zip(first, offsets, move |offset, position: T| {
            let position = position.cast::<i64>();
            let from_start = ((position + if position < 0 { length } else { 0 }) as usize).min(last);
            *offset = offset.wrapping_add(from_start.wrapping_mul(stride as usize));
            false
        }));
    }
}
