use belay_core::Result;
use belay_core::network::{Normalization, label_error};

use super::groups::Groups;
use super::indices::{Bounds, IndexOffsets};
use super::walk::{PACK_BYTES, SMALL, Walk};
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::View;
use crate::run::Run;

/// Lanes that do not lie along memory get a thread each if there are this many, so that neighbours read neighbours.
const MANY_LANES: usize = 1 << 14;

/// The weight and the bias are contiguous, in the dtype that the output is computed in.
pub fn normalize(
    run: &mut Run,
    form: Normalization,
    (input, axis): (&View, usize),
    [weight, bias]: [Option<&View>; 2],
    output: &View,
) -> Result<()> {
    let (shape, size, views) = (&input.layout.shape, input.layout.size(), [input, output]);
    if size == 0 {
        return Ok(());
    }
    let lanes = Walk::over(shape, &views, (0..shape.len()).filter(|&other| other != axis)).for_size(size);
    let (length, [input_stride, output_stride]) = (shape[axis], views.map(|view| view.layout.strides[axis]));
    let widest = PACK_BYTES / input.dtype.size().max(output.dtype.size());
    let is_packed = |at: usize| {
        views[at].layout.strides[axis] == 1 && views[at].is_aligned(widest) && lanes.keeps_aligned(at, widest, 0)
    };
    let width = if size >= SMALL && length.is_multiple_of(widest) && is_packed(0) && is_packed(1) { widest } else { 1 };
    let is_across_memory = input_stride.abs() != 1 && lanes.size() >= MANY_LANES;
    let groups = Groups::sharing(if is_across_memory { 1 } else { length / width }, lanes.size());

    let (number, epsilon) = match form {
        Normalization::Softmax => (0, 0.0),
        Normalization::LogSoftmax => (1, 0.0),
        Normalization::Layer { epsilon } => (2, epsilon),
    };
    let types = Source::new("normalize").alias("Input", input.dtype).alias("Output", output.dtype);
    let source = types.alias("T", output.dtype.widened()).define("FORM", number).define("RANK", lanes.rank());
    let launch =
        Launch::default().reads(input).writes(output).reads_if(weight).reads_if(bias).walk(&lanes).groups(groups);
    let launch = launch.count(length).stride(input_stride).stride(output_stride).float(epsilon);
    launch.threads(run, source.define("WIDTH", width), groups.threads())
}

/// `table` holds log-probabilities. It and `output` are contiguous, with a row for each label.
pub fn loss(run: &mut Run, table: &View, labels: &View, output: &View) -> Result<()> {
    let (rows, classes) = (labels.layout.size(), table.layout.shape[labels.layout.ndim()]);
    let mut indices = IndexOffsets::new(run, &labels.layout.shape)?;
    let mut bad_index = indices.add_positions(run, labels, Bounds { least: 0, length: classes, stride: 1 })?;
    let launch = Launch::default().reads(table).reads(&indices.offsets).writes(output).count(rows).count(classes);
    launch.threads(run, Source::new("loss").alias("T", output.dtype), rows)?;
    run.check_when_done(move || bad_index.position()?.map_or(Ok(()), |label| Err(label_error(label, classes))));
    Ok(())
}
