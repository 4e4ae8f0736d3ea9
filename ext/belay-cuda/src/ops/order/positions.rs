use belay_core::network::label_error;
use belay_core::order::Side;
use belay_core::{Number, Result};

use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::View;
use crate::ops::indices::{Bounds, IndexOffsets};
use crate::ops::walk::Walk;
use crate::ops::{copy, mask};
use crate::run::Run;

/// `sorted` has one axis and the dtype of `values`. `output` is contiguous, with an int64 for each value.
pub fn search(run: &mut Run, sorted: &View, values: &View, side: Side, output: &View) -> Result<()> {
    let (shape, size) = (&values.layout.shape, values.layout.size());
    let walk = Walk::over(shape, &[values], 0..shape.len()).for_size(size);
    let launch = Launch::default().reads(sorted).reads(values).writes(output).walk(&walk).count(size);
    let launch = launch.count(sorted.layout.shape[0]).stride(sorted.layout.strides[0]);
    let kernel = Source::new("search").alias("T", values.dtype).define("RANK", walk.rank());
    launch.word((side == Side::Right).into()).threads(run, kernel, size)
}

/// `output` is contiguous, with a row for each label.
pub fn one_hot(run: &mut Run, labels: &View, output: &View) -> Result<()> {
    let (size, depth) = (output.layout.size(), output.layout.shape[labels.layout.ndim()]);
    let mut indices = IndexOffsets::new(run, &labels.layout.shape)?;
    let mut bad_index = indices.add_positions(run, labels, Bounds { least: 0, length: depth, stride: 1 })?;
    let launch = Launch::default().reads(&indices.offsets).writes(output).divisor(depth).count(size);
    let one = Number::Int(1).to_word(output.dtype)?;
    launch.scalar(one).threads(run, Source::new("one_hot").alias_bits("T", output.dtype), size)?;
    run.check_when_done(move || bad_index.position()?.map_or(Ok(()), |label| Err(label_error(label, depth))));
    Ok(())
}

/// `output` is an int64 vector, for the position on `axis` of each set flag.
pub fn nonzero(run: &mut Run, flags: &View, axis: usize, output: &View) -> Result<()> {
    if output.layout.size() == 0 {
        return Ok(());
    }
    let strides = (0..flags.layout.ndim()).map(|other| (other == axis) as isize).collect();
    let list = mask::list(run, flags, &strides, output.layout.size())?;
    copy(run, &list.offsets, output)
}
