use belay_core::{DType, Result};

use super::walk::Walk;
use crate::compile::Source;
use crate::launch::{BLOCK, Launch, WARP};
use crate::memory::View;
use crate::run::Run;
use crate::transfer::{Way, copy};

/// Enough blocks to fill a GPU. With fewer quantiles to find than that, long lanes are split.
const FULL_GRID: usize = 1024;
const LEAST_SLICE: usize = 1 << 15;
/// A block counts in 32 bits.
const MOST_SLICE: usize = 1 << 31;
/// Lanes up to this long get a warp, and longer ones a block.
const SHORT_LANE: usize = 1024;
const COUNTS_PER_PASS: usize = 2 * 256;

/// The last `lane_axes` axes of `source` form one lane. `output` is contiguous: for each quantile, each lane's value.
pub fn quantile(
    run: &mut Run,
    (source, lane_axes): (&View, usize),
    (quantiles, skips_nan): (&[f64], bool),
    output: &View,
) -> Result<()> {
    let (shape, size, targets) = (&source.layout.shape, source.layout.size(), output.layout.size());
    if targets == 0 {
        return Ok(());
    }
    let leading = shape.len() - lane_axes;
    let [lanes, elements] =
        [0..leading, leading..shape.len()].map(|axes| Walk::over(shape, &[source], axes).for_size(size));
    let length = elements.size();
    let slices = (FULL_GRID / targets).min(length / LEAST_SLICE).max(length.div_ceil(MOST_SLICE)).max(1);
    let key = source.dtype.to_float().widened();
    let passes = key.size();

    let (mut staged, wanted) = (run.staging(8 * quantiles.len())?, run.scratch(&[quantiles.len()], DType::F64)?);
    staged.contents()?.as_chunks_mut().0.iter_mut().zip(quantiles).for_each(|(place, q)| *place = q.to_le_bytes());
    copy(run, Way::Up, staged.view(), &wanted)?;
    let totals = (slices > 1).then(|| run.filled_scratch(targets * passes * COUNTS_PER_PASS, 0)).transpose()?;

    let types = Source::new("quantile").alias("Input", source.dtype).alias("Output", output.dtype).alias("T", key);
    let kernel =
        types.define("LANE_RANK", lanes.rank()).define("ELEMENT_RANK", elements.rank()).define("IS_SPLIT", slices > 1);
    (if slices > 1 { 0 } else { passes }..=passes).try_for_each(|pass| {
        let slices = if pass == passes { 1 } else { slices };
        let launch = Launch::default().reads(source).writes(output).reads(&wanted).writes_if(totals.as_ref());
        let launch = launch.walk(&lanes).walk(&elements).divisor(lanes.size()).divisor(slices).count(targets);
        let block_size = if length <= SHORT_LANE { WARP } else { BLOCK };
        launch.count(length).word(skips_nan.into()).count(pass).blocks(
            run,
            kernel.clone(),
            targets * slices,
            block_size,
        )
    })
}
