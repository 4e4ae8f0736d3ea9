use belay_core::selection::{Picking, Target, position_error, values_layout};
use belay_core::{Layout, Result};

use super::sort::sorted_positions;
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::View;
use crate::ops::picks::{Bounds, Picks};
use crate::ops::select::selection_shape;
use crate::ops::walk::Walk;
use crate::run::Run;

/// Adds `values` at `positions` along one axis. Atomic additions would round in no fixed order, so the picks are
/// sorted, and one thread makes all the additions to an element.
pub fn scatter_add(run: &mut Run, picking: &Picking, array: &View, positions: &View, values: &View) -> Result<()> {
    let [Target::Axis { axis, length, stride }] = picking.targets[..] else { unreachable!("it adds along one axis") };
    let (shape, count) = (&positions.layout.shape, positions.layout.size());
    if count == 0 {
        return Ok(());
    }
    let values = values.with_layout(values_layout(&values.layout, &selection_shape(picking, shape))?);
    let mut picks = Picks::new(run, shape)?;
    let mut blame = picks.add_positions(run, positions, Bounds { least: -(length as isize), length, stride })?;
    run.judge(move || blame.position()?.map_or(Ok(()), |position| Err(position_error(position, axis, length))));
    if !run.may_write() {
        return Ok(());
    }
    let order = sorted_positions(run, &picks.offsets.with_layout(Layout::contiguous(&[count])), count, false)?;

    let (picked, size) = (picking.position..picking.position + shape.len(), values.layout.size());
    let by_pick = Walk::over(&values.layout.shape, &[&values], picked.clone()).for_size(size);
    let others = values.layout.axes().enumerate().filter(|(axis, _)| !picked.contains(axis));
    let axes =
        others.zip(&picking.rest.strides).map(|((_, (length, own)), &theirs)| (length, [theirs, own][..].into()));
    let rest = Walk::new(2, axes.collect::<Vec<_>>().into_iter()).for_size(size);
    let types = Source::new("scatter_add").alias("T", array.dtype).alias("Value", values.dtype);
    let kernel = types.define("PICK_RANK", by_pick.rank()).define("REST_RANK", rest.rank());
    let launch = Launch::default().writes(array).reads(&values).reads(&picks.offsets).reads(&order);
    launch.walk(&by_pick).walk(&rest).divisor(rest.size()).count(count).count(size).threads(run, kernel, size)
}
