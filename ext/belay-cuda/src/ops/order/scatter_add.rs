use belay_core::selection::{Picking, Target, position_error, values_layout};
use belay_core::{Layout, Result};

use super::sort::sorted_positions;
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::View;
use crate::ops::indices::{Bounds, IndexOffsets};
use crate::ops::select::selection_shape;
use crate::ops::walk::Walk;
use crate::run::Run;

/// Adds `values` at `positions` along one axis. Atomic additions would round in no fixed order, so the indices are
/// sorted, and one thread makes all the additions to an element.
pub fn scatter_add(run: &mut Run, picking: &Picking, array: &View, positions: &View, values: &View) -> Result<()> {
    let [Target::Axis { axis, length, stride }] = picking.targets[..] else { unreachable!("it adds along one axis") };
    let (shape, count) = (&positions.layout.shape, positions.layout.size());
    if count == 0 {
        return Ok(());
    }
    let values = values.with_layout(values_layout(&values.layout, &selection_shape(picking, shape))?);
    let mut indices = IndexOffsets::new(run, shape)?;
    let mut bad_index = indices.add_positions(run, positions, Bounds { least: -(length as isize), length, stride })?;
    run.check_when_done(move || {
        bad_index.position()?.map_or(Ok(()), |position| Err(position_error(position, axis, length)))
    });
    if !run.may_write() {
        return Ok(());
    }
    let order = sorted_positions(run, &indices.offsets.with_layout(Layout::contiguous(&[count])), count, false)?;

    let (selected, size) = (picking.position..picking.position + shape.len(), values.layout.size());
    let by_index = Walk::over(&values.layout.shape, &[&values], selected.clone()).for_size(size);
    let others = values.layout.axes().enumerate().filter(|(axis, _)| !selected.contains(axis));
    let axes =
        others.zip(&picking.rest.strides).map(|((_, (length, own)), &theirs)| (length, [theirs, own][..].into()));
    let rest = Walk::new(2, axes.collect::<Vec<_>>().into_iter()).for_size(size);
    let types = Source::new("scatter_add").alias("T", array.dtype).alias("Value", values.dtype);
    let kernel = types.define("INDEX_RANK", by_index.rank()).define("REST_RANK", rest.rank());
    let launch = Launch::default().writes(array).reads(&values).reads(&indices.offsets).reads(&order);
    launch.walk(&by_index).walk(&rest).divisor(rest.size()).count(count).count(size).threads(run, kernel, size)
}
