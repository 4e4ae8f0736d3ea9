//! A merge sort of keys with their positions. A block sorts each tile, and then every thread shares in each merge.

use belay_core::order::Ranking;
use belay_core::{DType, Result};

use crate::compile::Source;
use crate::launch::{BLOCK, Launch};
use crate::memory::View;
use crate::ops::walk::Walk;
use crate::run::Run;

const TILE: usize = 4 * BLOCK;
const MERGED_PER_THREAD: usize = 8;

/// The sorted runs of each lane, cut short to what the output keeps: kernels/runs.cuh's `Runs`.
struct Runs {
    keys: View,
    positions: View,
}

impl Runs {
    fn new(run: &Run, lanes: usize, capacity: usize, key: DType) -> Result<Self> {
        Ok(Self {
            keys: run.scratch(&[lanes, capacity], key)?,
            positions: run.scratch(&[lanes, capacity], DType::I64)?,
        })
    }
}

/// The last axis of each view is its lane. A lane of positions may be shorter than the source's.
pub fn sort(run: &mut Run, source: &View, ranking: Ranking, output: &View) -> Result<()> {
    let (shape, size) = (&output.layout.shape, output.layout.size());
    if size == 0 {
        return Ok(());
    }
    let (axis, views) = (shape.len() - 1, [source, output]);
    let positions = sorted_positions(run, source, shape[axis], ranking.descending)?;
    let lanes = Walk::over(shape, &views, 0..axis).for_size(size);
    let kernel = Source::new("place_sorted").alias_bits("T", output.dtype).define("RANK", lanes.rank());
    let launch = Launch::default().reads(source).writes(output).reads(&positions).walk(&lanes).divisor(shape[axis]);
    let launch = views.iter().fold(launch, |launch, view| launch.stride(view.layout.strides[axis]));
    let kernel = kernel.define("GIVES_POSITIONS", ranking.gives_positions);
    launch.count(positions.layout.shape[1]).count(size).threads(run, kernel, size)
}

/// A contiguous row for each lane of `source`, which is not empty. It begins with the positions of the first `kept`
/// elements in order.
pub fn sorted_positions(run: &Run, source: &View, kept: usize, descending: bool) -> Result<View> {
    let (shape, axis) = (&source.layout.shape, source.layout.ndim() - 1);
    let (length, lanes) = (shape[axis], Walk::over(shape, &[source], 0..axis).for_size(source.layout.size()));
    let key = if source.dtype.has_short_key() { DType::I32 } else { DType::I64 };
    // Short lanes share a tile.
    let mut span = length.next_power_of_two().min(TILE);
    let (parts, count) = (length.div_ceil(span), lanes.size());
    let capacity = length.min(parts * span.min(kept));
    let extent = |launch: Launch| launch.count(count).count(length).count(kept).count(capacity);

    let mut runs = Runs::new(run, count, capacity, key)?;
    let launch = extent(Launch::default().writes(&runs.keys).writes(&runs.positions)).reads(source).walk(&lanes);
    let launch = launch.stride(source.layout.strides[axis]).divisor(parts).word(span.ilog2().into());
    let types = Source::new("sort_tiles").alias("Input", source.dtype).alias("Key", key);
    let kernel = types.define("RANK", lanes.rank()).define("TILE", TILE);
    launch.word(descending.into()).blocks(run, kernel, (count * parts).div_ceil(TILE / span), BLOCK)?;

    let mut spare = None;
    while span < length {
        let merged = spare.take().map_or_else(|| Runs::new(run, count, capacity, key), Ok)?;
        let (pairs, shares) = (length.div_ceil(2 * span), kept.min(2 * span).div_ceil(MERGED_PER_THREAD));
        let launch = extent(Launch::default().writes(&merged.keys).writes(&merged.positions));
        let launch = launch.reads(&runs.keys).reads(&runs.positions).count(span).divisor(pairs).divisor(shares);
        let kernel = Source::new("merge_runs").alias("Key", key).define("SHARE", MERGED_PER_THREAD);
        launch.threads(run, kernel, count * pairs * shares)?;
        (spare, span) = (Some(std::mem::replace(&mut runs, merged)), 2 * span);
    }
    Ok(runs.positions)
}
