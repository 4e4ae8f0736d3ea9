use std::cell::Cell;

use belay_core::math::Float;
use belay_core::network::Normalization;
use belay_core::{DType, Job, Result};

use super::lanes::Lanes;
use super::normalize::{self, Summary};
use super::panel::{Panel, Source, Vector, WIDTH, vector};
use super::tiling::{Tile, Tiling};
use crate::access::{Input, Output, Plain, Scratch};
use crate::runs::{Run, piece};
use crate::simd::vectorized;

/// The summaries that one chunk merges.
const MERGED: usize = 1 << 12;
/// The numbers in a summary.
const FIELDS: usize = 3;

thread_local!(static SCRATCH: Scratch = const { Scratch::new() });

/// Lanes that fit a tile take one phase, and longer ones three.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Unstarted,
    Whole,
    Measure,
    Merge,
    Finish,
}

/// Normalises each lane along one axis.
pub struct NormalizeJob {
    normalization: Normalization,
    source: Lanes<Input>,
    output: Lanes<Output>,
    affine: [Option<Input>; 2],
    tiling: Tiling,
    phase: Phase,
    /// One for each segment of each lane. Merging leaves the whole lane's in place of its first segment's.
    summaries: Option<Output>,
}

impl NormalizeJob {
    pub(crate) fn over(
        normalization: Normalization,
        source: Input,
        axis: usize,
        affine: [Option<Input>; 2],
        output: Output,
    ) -> Self {
        Self {
            normalization,
            tiling: Tiling::new(&source.layout.shape, axis),
            source: Lanes::reading(source, axis),
            output: Lanes::writing(output, axis),
            affine,
            phase: Phase::Unstarted,
            summaries: None,
        }
    }

    fn lanes_per_merge(&self) -> usize {
        MERGED.div_ceil(self.tiling.segments)
    }

    fn slot<T: Float>(&self, lane: usize, segment: usize) -> &[Cell<T>] {
        let table = self.summaries.as_ref().expect("long lanes have summaries");
        table.cells(Run::adjacent((lane * self.tiling.segments + segment) * FIELDS, FIELDS))
    }

    fn summary<T: Float>(&self, lane: usize, segment: usize) -> Summary<T> {
        let slot = self.slot(lane, segment);
        Summary { shift: slot[0].get(), residual: slot[1].get(), total: slot[2].get() }
    }

    fn record<T: Float>(&self, lane: usize, segment: usize, Summary { shift, residual, total }: Summary<T>) {
        self.slot(lane, segment).iter().zip([shift, residual, total]).for_each(|(cell, number)| cell.set(number));
    }

    fn run<T: Float + Plain>(&self, chunk: usize) -> Result<()> {
        let tiling = &self.tiling;
        if self.phase == Phase::Merge {
            for lane in piece(chunk, self.lanes_per_merge(), tiling.lanes) {
                let part = |segment| (self.summary::<T>(lane, segment), tiling.positions(segment).len());
                self.record(lane, 0, normalize::merge(self.normalization, (0..tiling.segments).map(part)));
            }
            return Ok(());
        }
        Scratch::lend(&SCRATCH, tiling.tile_size(), |scratch| {
            tiling.tiles_of(chunk).try_for_each(|tile| self.run_tile::<T>(&tiling.tile(tile), scratch))
        })
    }

    fn run_tile<T: Float>(&self, tile: &Tile, scratch: &mut [T]) -> Result<()> {
        let (Tiling { is_along, breadth, .. }, length) = (self.tiling, tile.positions.len());
        let (source, target) =
            if is_along { (self.source.in_place(tile), self.output.in_place(tile)) } else { (None, None) };
        if !is_along && !tile.lanes.len().is_multiple_of(WIDTH) {
            // The spare slots of the last panel are computed too, and odd numbers there could be slow.
            scratch[..length * breadth].fill(T::ZERO);
        }
        if source.is_none() {
            self.source.load(tile, scratch, breadth)?;
        }
        let cells = Cell::from_mut(scratch).as_slice_of_cells();
        for first in (0..tile.lanes.len()).step_by(WIDTH) {
            let source = source.map_or(Source::Scratch(&cells[first..]), Source::Array);
            let panel = Panel::new(source, target.unwrap_or(&cells[first..]), length, breadth);
            self.run_panel(panel, tile, tile.lanes.start + first);
        }
        if target.is_none() && self.phase != Phase::Measure {
            self.output.store(tile, scratch, breadth)?;
        }
        Ok(())
    }

    /// The panel holds the tile's lanes from `first` on.
    fn run_panel<T: Float>(&self, panel: Panel<T>, tile: &Tile, first: usize) {
        let (normalization, last) = (self.normalization, tile.lanes.end - 1);
        let summary: Summary<Vector<T>> = match self.phase {
            Phase::Whole if normalization == Normalization::Softmax => return vectorized!(normalize::softmax(panel)),
            Phase::Finish => {
                let of = |slot: usize| self.summary::<T>((first + slot).min(last), 0);
                let (shift, residual) = (vector(|slot| of(slot).shift), vector(|slot| of(slot).residual));
                Summary { shift, residual, total: vector(|slot| of(slot).total) }
            }
            _ => vectorized!(normalize::measure(normalization, panel)),
        };
        if self.phase == Phase::Measure {
            for (slot, lane) in (first..=last).take(WIDTH).enumerate() {
                let (shift, residual, total) = (summary.shift[slot], summary.residual[slot], summary.total[slot]);
                self.record(lane, tile.segment, Summary { shift, residual, total });
            }
            return;
        }
        let affine = self.affine.each_ref().map(|it| it.as_ref().map(|it| it.slice(it.flat(tile.positions.clone()))));
        vectorized!(normalize::finish(normalization, panel, summary, self.tiling.length, affine))
    }
}

impl Job for NormalizeJob {
    fn next_phase(&mut self) -> Result<usize> {
        let Tiling { lanes, segments, .. } = self.tiling;
        self.phase = match self.phase {
            Phase::Unstarted if segments <= 1 || lanes == 0 => Phase::Whole,
            Phase::Unstarted => {
                self.summaries = Some(Output::scratch(self.source.dtype().widened(), lanes * segments * FIELDS)?);
                Phase::Measure
            }
            Phase::Measure => Phase::Merge,
            Phase::Merge => Phase::Finish,
            Phase::Whole | Phase::Finish => return Ok(0),
        };
        Ok(if self.phase == Phase::Merge { lanes.div_ceil(self.lanes_per_merge()) } else { self.tiling.chunks() })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        if self.source.dtype() == DType::F64 { self.run::<f64>(chunk) } else { self.run::<f32>(chunk) }
    }
}
