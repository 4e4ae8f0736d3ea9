use belay_core::{DType, Result, Strides};

use super::walk::Walk;
use crate::compile::Source;
use crate::launch::{BLOCK, Launch};
use crate::memory::{Staging, View};
use crate::run::Run;

const TILE: usize = 16 * BLOCK;

/// The offsets that a mask's set flags stand for, in row-major order, and how many there are.
pub struct List {
    pub offsets: View,
    pub count: View,
    /// The count again, for the host once the run is done.
    pub report: Staging,
}

/// Lists no more than `most`, but counts all.
pub fn list(run: &Run, mask: &View, strides: &Strides, most: usize) -> Result<List> {
    let size = mask.layout.size();
    let axes = mask.layout.axes().zip(strides).map(|((length, own), &target)| (length, [own, target][..].into()));
    let (walk, tiles) = (Walk::new(2, axes).for_size(size), size.div_ceil(TILE));
    let (offsets, counts) = (run.scratch(&[most.min(size)], DType::I64)?, run.scratch(&[tiles], DType::U64)?);
    let (count, report) = (run.scratch(&[1], DType::U64)?, run.report(1)?);
    let pass = |lists: bool| {
        let source = Source::new("mask").define("RANK", walk.rank()).define("TILE", TILE).define("LISTS", lists);
        let launch = Launch::default().reads(mask).walk(&walk).count(size).writes(&counts).writes(&offsets);
        launch.count(offsets.layout.size()).blocks(run, source, tiles, BLOCK)
    };
    pass(false)?;
    let scan = Launch::default().writes(&counts).count(tiles).writes(&count).writes(report.view());
    scan.blocks(run, Source::new("scan_counts"), 1, BLOCK)?;
    pass(true).map(|()| List { offsets, count, report })
}
