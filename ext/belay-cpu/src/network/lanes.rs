//! Where an array's lanes lie, and copying tiles between there and scratch.

use belay_core::math::Float;
use belay_core::{BF16, DType, Element, F16, Result};

use super::tiling::Tile;
use crate::index::runs::{Run, Runs};
use crate::map::{Kernel, cast_kernel};
use crate::{Isa, View};

/// A shorter run is not worth the call to a vectorised loop.
const LONG_RUN: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToScratch,
    FromScratch,
}

pub struct Lanes {
    view: View,
    /// The first element of each lane.
    heads: Runs,
    /// From one position in a lane to the next.
    stride: isize,
    direction: Direction,
    cast: Kernel,
}

impl Lanes {
    pub fn new(view: View, axis: usize, direction: Direction) -> Self {
        let (dtype, wide) = (view.dtype, view.dtype.widened());
        let (from, to) = if direction == Direction::ToScratch { (dtype, wide) } else { (wide, dtype) };
        let mut heads = view.layout.clone();
        heads.shape[axis] = 1;
        let cast = cast_kernel(from, to, Isa::current());
        Self { heads: Runs::new(&heads), stride: view.layout.strides[axis], view, direction, cast }
    }

    pub fn dtype(&self) -> DType {
        self.view.dtype
    }

    /// The elements of a tile that has one lane.
    #[inline(always)]
    fn along(&self, tile: &Tile) -> Run {
        let (_, head) = self.heads.within(tile.lanes.clone()).next().expect("a tile has a lane");
        let lane = Run { start: head.start, stride: self.stride, length: tile.positions.len() };
        Run { start: lane.offset(tile.positions.start), ..lane }
    }

    /// The address of a tile that has one lane, if it can be worked on where it lies.
    #[inline(always)]
    pub fn in_place<T: Float>(&self, tile: &Tile) -> Option<*mut T> {
        (self.stride == 1 && self.view.dtype == T::DTYPE).then(|| self.view.at(self.along(tile).start).cast())
    }

    /// Copies a tile. In the scratch its lanes are side by side, and its positions `breadth` apart.
    ///
    /// # Safety
    /// The tile lies within the array, which may be read or written as the direction needs, and fits the scratch.
    pub unsafe fn copy<T: Float>(&self, tile: &Tile, scratch: *mut T, breadth: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if breadth == 1 {
                return self.copy_run(self.along(tile), scratch);
            }
            for (done, heads) in self.heads.within(tile.lanes.clone()) {
                for (row, position) in tile.positions.clone().enumerate() {
                    let start = heads.start.wrapping_add_signed(position as isize * self.stride);
                    self.copy_run(Run { start, ..heads }, scratch.add(row * breadth + done))?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Lanes::copy`], for a run of the array and as many adjacent elements of the scratch.
    #[inline(always)]
    unsafe fn copy_run<T: Float>(&self, run: Run, scratch: *mut T) -> Result<()> {
        let first = self.view.at(run.start);
        // SAFETY: the caller's promise.
        unsafe {
            if run.stride == 1 && run.length >= LONG_RUN {
                let ends = (first, scratch.cast());
                let (from, to) = if self.direction == Direction::ToScratch { ends } else { (ends.1, ends.0) };
                return self.cast.run(to, [from.cast_const(); 3], run.length);
            }
            match self.view.dtype {
                DType::F16 if T::IS_SINGLE => self.copy_each::<F16, T>(first.cast(), run, scratch),
                DType::BF16 if T::IS_SINGLE => self.copy_each::<BF16, T>(first.cast(), run, scratch),
                _ => self.copy_each::<T, T>(first.cast(), run, scratch),
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Lanes::copy_run`], where the run starts at `first`.
    #[inline(always)]
    unsafe fn copy_each<E: Element, T: Float>(&self, first: *mut E, run: Run, scratch: *mut T) {
        let element = |step: usize| first.wrapping_offset(step as isize * run.stride);
        // SAFETY: the caller's promise.
        unsafe {
            match self.direction {
                Direction::ToScratch => (0..run.length).for_each(|step| *scratch.add(step) = (*element(step)).cast()),
                Direction::FromScratch => (0..run.length).for_each(|step| *element(step) = (*scratch.add(step)).cast()),
            }
        }
    }
}
