//! Turning index arrays into an offset for each index. A bad one is skipped, so no data can make a kernel stray.

use belay_core::{DType, Layout, Result};

use super::mask::List;
use super::walk::Walk;
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::{Staging, View};
use crate::run::Run;

/// As in kernels/indices.cuh.
pub const SKIPPED: i64 = i64::MIN;

/// The positions that an axis has. Negative ones count from its end.
pub struct Bounds {
    pub least: isize,
    pub length: usize,
    pub stride: isize,
}

/// Will tell the first position that was out of range.
pub struct BadIndex(Staging, DType);

impl BadIndex {
    /// Once the run is done.
    pub fn position(&mut self) -> Result<Option<i128>> {
        let (is_bad, word) = (self.0.word(0)? != 0, self.0.word(1)?);
        Ok(is_bad.then_some(if self.1 == DType::U64 { word.into() } else { (word as i64).into() }))
    }
}

pub struct IndexOffsets {
    pub offsets: View,
    is_blank: bool,
}

impl IndexOffsets {
    pub fn new(run: &Run, shape: &[usize]) -> Result<Self> {
        Ok(Self { offsets: run.scratch(shape, DType::I64)?, is_blank: true })
    }

    fn size(&self) -> usize {
        self.offsets.layout.size()
    }

    fn walk(&self, layout: &Layout) -> Result<Walk> {
        let layout = layout.broadcast_to(&self.offsets.layout.shape)?;
        Ok(Walk::new(1, layout.axes().map(|(length, stride)| (length, [stride][..].into()))).for_size(self.size()))
    }

    fn resolve(&mut self, run: &Run, (array, walk): (&View, &Walk), note: &View, bounds: Option<Bounds>) -> Result<()> {
        let source = Source::new("index_offsets").alias("Position", array.dtype).define("IS_MASK", bounds.is_none());
        let Bounds { least, length, stride } = bounds.unwrap_or(Bounds { least: 0, length: 0, stride: 0 });
        let launch = Launch::default().writes(&self.offsets).reads(array).walk(walk).count(self.size());
        let launch = launch.word(std::mem::take(&mut self.is_blank).into()).writes(note);
        launch.stride(least).count(length).stride(stride).threads(run, source.define("RANK", walk.rank()), self.size())
    }

    pub fn add_positions(&mut self, run: &Run, positions: &View, bounds: Bounds) -> Result<BadIndex> {
        let (walk, first_bad, report) = (self.walk(&positions.layout)?, run.filled_scratch(1, 0xff)?, run.report(2)?);
        self.resolve(run, (positions, &walk), &first_bad, Some(bounds))?;
        let source = Source::new("report_bad_index").alias("Position", positions.dtype).define("RANK", walk.rank());
        Launch::default()
            .reads(positions)
            .walk(&walk)
            .reads(&first_bad)
            .writes(report.view())
            .blocks(run, source, 1, 1)?;
        Ok(BadIndex(report, positions.dtype))
    }

    /// The list runs along the last axis of the indices.
    pub fn add_list(&mut self, run: &Run, list: &List) -> Result<()> {
        let length = self.offsets.layout.shape.last().copied().unwrap_or(1);
        self.resolve(run, (&list.offsets, &self.walk(&Layout::contiguous(&[length]))?), &list.count, None)
    }

    /// Skips each index that a later one shares an offset with.
    pub fn keep_last(run: &Run, offsets: &View) -> Result<()> {
        let indices = offsets.layout.size();
        let slots = (2 * indices).next_power_of_two().max(2);
        let table = run.filled_scratch(slots, 0)?;
        [true, false].into_iter().try_for_each(|enters| {
            let launch = Launch::default().writes(offsets).count(indices).writes(&table);
            launch.word(slots.ilog2().into()).threads(
                run,
                Source::new("dedupe_indices").define("ENTERS", enters),
                indices,
            )
        })
    }
}
