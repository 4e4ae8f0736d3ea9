//! Where an array's lanes lie, and copying tiles between there and scratch.

use std::cell::Cell;
use std::ops::Deref;

use belay_core::math::Float;
use belay_core::{BF16, DType, Element, F16, Result};

use super::tiling::Tile;
use crate::access::{Elements, Input, LONG_RUN, Output};
use crate::map::Conversion;
use crate::runs::{Run, Runs};

/// In scratch a tile's lanes are side by side, and its positions `breadth` apart.
pub struct Lanes<A> {
    array: A,
    /// The first element of each lane.
    heads: Runs,
    /// From one position in a lane to the next.
    stride: isize,
    conversion: Conversion,
}

impl<A: Deref<Target = Elements>> Lanes<A> {
    fn new(array: A, axis: usize, conversion: Conversion) -> Self {
        let mut heads = array.layout.clone();
        heads.shape[axis] = 1;
        Self { heads: Runs::new(&heads), stride: array.layout.strides[axis], array, conversion }
    }

    pub fn dtype(&self) -> DType {
        self.array.dtype
    }

    /// The elements of a tile that has one lane.
    #[inline(always)]
    fn along(&self, tile: &Tile) -> Run {
        let (_, head) = self.heads.within(tile.lanes.clone()).next().expect("a tile has a lane");
        let lane = Run { start: head.start, stride: self.stride, length: tile.positions.len() };
        Run { start: lane.offset(tile.positions.start), ..lane }
    }

    /// The same, if they can be worked on where they lie.
    #[inline(always)]
    fn workable<T: Float>(&self, tile: &Tile) -> Option<Run> {
        (self.stride == 1 && self.array.dtype == T::DTYPE).then(|| self.along(tile))
    }

    /// Visits each run of a tile, with where it starts in scratch.
    #[inline(always)]
    fn each_run(&self, tile: &Tile, breadth: usize, mut visit: impl FnMut(Run, usize) -> Result<()>) -> Result<()> {
        if breadth == 1 {
            return visit(self.along(tile), 0);
        }
        for (done, heads) in self.heads.within(tile.lanes.clone()) {
            for (row, position) in tile.positions.clone().enumerate() {
                let start = heads.start.wrapping_add_signed(position as isize * self.stride);
                visit(Run { start, ..heads }, row * breadth + done)?;
            }
        }
        Ok(())
    }
}

impl Lanes<Input> {
    pub fn reading(array: Input, axis: usize) -> Self {
        let conversion = Conversion::new(array.dtype, array.dtype.widened());
        Self::new(array, axis, conversion)
    }

    #[inline(always)]
    pub fn in_place<T: Float>(&self, tile: &Tile) -> Option<&[T]> {
        self.workable::<T>(tile).map(|run| self.array.slice(run))
    }

    pub fn load<T: Float>(&self, tile: &Tile, scratch: &mut [T], breadth: usize) -> Result<()> {
        let Self { array, conversion, .. } = self;
        self.each_run(
            tile,
            breadth,
            #[inline(always)]
            |run, start| {
                let values = &mut scratch[start..][..run.length];
                match array.dtype {
                    _ if run.stride == 1 && run.length >= LONG_RUN => return conversion.load(array, run.start, values),
                    DType::F16 if T::IS_SINGLE => array.gather(run, values, |value, it: F16| *value = it.cast()),
                    DType::BF16 if T::IS_SINGLE => array.gather(run, values, |value, it: BF16| *value = it.cast()),
                    _ => array.gather(run, values, |value, it: T| *value = it),
                }
                Ok(())
            },
        )
    }
}

impl Lanes<Output> {
    pub fn writing(array: Output, axis: usize) -> Self {
        let conversion = Conversion::new(array.dtype.widened(), array.dtype);
        Self::new(array, axis, conversion)
    }

    #[inline(always)]
    pub fn in_place<T: Float>(&self, tile: &Tile) -> Option<&[Cell<T>]> {
        self.workable::<T>(tile).map(|run| self.array.cells(run))
    }

    pub fn store<T: Float>(&self, tile: &Tile, scratch: &[T], breadth: usize) -> Result<()> {
        let Self { array, conversion, .. } = self;
        self.each_run(
            tile,
            breadth,
            #[inline(always)]
            |run, start| {
                let values = &scratch[start..][..run.length];
                match array.dtype {
                    _ if run.stride == 1 && run.length >= LONG_RUN => {
                        return conversion.store(values, array, run.start);
                    }
                    DType::F16 if T::IS_SINGLE => array.scatter(run, values, T::cast::<F16>),
                    DType::BF16 if T::IS_SINGLE => array.scatter(run, values, T::cast::<BF16>),
                    _ => array.scatter(run, values, |value| value),
                }
                Ok(())
            },
        )
    }
}
