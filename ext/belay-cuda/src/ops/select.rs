//! NumPy's advanced indexing. Index arrays are checked on the GPU, and their errors come with the run's end.

use belay_core::selection::{Picking, Target, picks_shape, position_error, values_layout};
use belay_core::{DType, Layout, Result, Shape, Strides};

use super::indices::{BadIndex, Bounds, IndexOffsets, SKIPPED};
use super::map::packed;
use super::mask;
use super::walk::{AccessPattern, PACK_BYTES, SMALL, Walk};
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::{Staging, View};
use crate::run::Run;
use crate::transfer::Fetch;

/// Which elements a selection came to, for whoever must follow failures through it.
pub struct Selected {
    /// An offset for each index, or a copy of the one mask.
    indices: View,
    /// For a mask, the offset that each flag stands for.
    targets: Option<Layout>,
    rest: Layout,
    fetch: Option<Fetch>,
}

/// What the host will learn of one index array.
enum Report {
    Positions { shape: Shape, bad_index: BadIndex, axis: usize, length: usize },
    Count(Staging),
}

/// `output` is contiguous, and has the selection's shape.
pub fn gather(
    run: &mut Run,
    picking: &Picking,
    source: &View,
    index_arrays: &[View],
    output: &View,
) -> Result<Selected> {
    let Picking { rest, position, .. } = picking;
    let shape = &output.layout.shape[*position..][..output.layout.ndim() - rest.ndim()];
    let selected = resolve(run, picking, index_arrays, shape, None)?;
    gather_scatter(run, &selected, *position, source, output, false).map(|()| selected)
}

/// Of two values for one element, the last stays.
pub fn scatter(
    run: &mut Run,
    picking: &Picking,
    array: &View,
    index_arrays: &[View],
    values: &View,
) -> Result<Selected> {
    let Picking { rest, position, targets } = picking;
    let last_index_axis = values.layout.ndim().checked_sub(rest.ndim() - position + 1);
    let along_indices = last_index_axis.map_or(1, |axis| values.layout.shape[axis]);
    let in_shape = |indices: &[usize]| values_layout(&values.layout, &selection_shape(picking, indices));
    if let ([mask], [Target::Masked { strides }], Ok(mut layout)) = (index_arrays, &targets[..], in_shape(&[1])) {
        // One value for all that a mask selects needs no list of them.
        layout.shape.remove(*position);
        layout.strides.remove(*position);
        layout.shape.insert_from_slice(*position, &mask.layout.shape);
        layout.strides.insert_many(*position, strides.iter().map(|_| 0));
        let targets = Some(Layout { shape: mask.layout.shape.clone(), strides: strides.clone(), offset: 0 });
        let selected = Selected { indices: packed(run, mask)?, targets, rest: rest.clone(), fetch: None };
        return gather_scatter(run, &selected, *position, array, &values.with_layout(layout), true).map(|()| selected);
    }

    // A mask's count is not known yet. The other arrays say what it must be, or else its size bounds it.
    let (masks, positions): (Vec<_>, Vec<_>) =
        index_arrays.iter().partition(|index_array| index_array.dtype == DType::Bool);
    let known = positions.iter().map(|positions| &positions.layout.shape[..]);
    let mut shape = picks_shape(&known.chain(masks.iter().map(|_| &[1][..])).collect::<Vec<_>>())?;
    if let (Some(largest), Some(length @ 1)) = (masks.iter().map(|mask| mask.layout.size()).max(), shape.last_mut()) {
        *length = if along_indices == 1 { largest } else { along_indices };
    }
    let layout = in_shape(&shape)?;
    let selected = resolve(run, picking, index_arrays, &shape, Some(values.layout.clone()))?;
    if !run.may_write() {
        return Ok(selected);
    }
    let varies = layout.axes().skip(*position).take(shape.len()).any(|(length, stride)| length > 1 && stride != 0);
    if varies && !positions.is_empty() {
        IndexOffsets::keep_last(run, &selected.indices)?;
    }
    gather_scatter(run, &selected, *position, array, &values.with_layout(layout), true).map(|()| selected)
}

pub(super) fn selection_shape(picking: &Picking, indices: &[usize]) -> Shape {
    let mut shape = picking.rest.shape.clone();
    shape.insert_from_slice(picking.position, indices);
    shape
}

fn resolve(
    run: &mut Run,
    picking: &Picking,
    index_arrays: &[View],
    shape: &[usize],
    values: Option<Layout>,
) -> Result<Selected> {
    let (mut indices, mut reports) = (IndexOffsets::new(run, shape)?, Vec::new());
    for (index_array, target) in index_arrays.iter().zip(&picking.targets) {
        reports.push(match *target {
            Target::Axis { axis, length, stride } => {
                let bad_index =
                    indices.add_positions(run, index_array, Bounds { least: -(length as isize), length, stride })?;
                Report::Positions { shape: index_array.layout.shape.clone(), bad_index, axis, length }
            }
            Target::Masked { ref strides } => {
                let list = mask::list(run, index_array, strides, shape.last().copied().unwrap_or(1))?;
                indices.add_list(run, &list)?;
                Report::Count(list.report)
            }
        });
    }
    let picking = picking.clone();
    let selected = Selected { indices: indices.offsets, targets: None, rest: picking.rest.clone(), fetch: None };
    run.check_when_done(move || check(&picking, reports, values));
    Ok(selected)
}

/// The errors of the CPU, in its order.
fn check(picking: &Picking, mut reports: Vec<Report>, values: Option<Layout>) -> Result<()> {
    let shape_of = |found: &mut Report| match found {
        Report::Positions { shape, .. } => Ok(shape.clone()),
        Report::Count(report) => Ok(Shape::from_slice(&[report.word(0)? as usize])),
    };
    let shapes = reports.iter_mut().map(shape_of).collect::<Result<Vec<_>>>()?;
    let indices = picks_shape(&shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>())?;
    values.map(|values| values_layout(&values, &selection_shape(picking, &indices))).transpose()?;
    for found in reports.iter_mut().filter(|_| !indices.contains(&0)) {
        if let Report::Positions { bad_index, axis, length, .. } = found
            && let Some(position) = bad_index.position()?
        {
            return Err(position_error(position, *axis, *length));
        }
    }
    Ok(())
}

/// `values` has the shape of the rest, with that of the indices at `position`.
fn gather_scatter(
    run: &Run,
    selected: &Selected,
    position: usize,
    array: &View,
    values: &View,
    scatters: bool,
) -> Result<()> {
    let (Selected { indices, targets, rest, .. }, size) = (selected, values.layout.size());
    let mut indexed = rest.strides.clone();
    indexed.insert_many(
        position,
        (0..indices.layout.ndim()).map(|axis| targets.as_ref().map_or(0, |it| it.strides[axis])),
    );
    let mut by_index = Strides::from_elem(0, rest.ndim());
    by_index.insert_from_slice(position, &indices.layout.strides);
    let axes = values
        .layout
        .axes()
        .enumerate()
        .map(|(at, (length, own))| (length, [indexed[at], own, by_index[at]][..].into()));
    let walk = Walk::new(3, axes.collect::<Vec<_>>().into_iter()).for_size(size);

    let widest = PACK_BYTES / array.dtype.size();
    let indexed_strides = &array.layout.strides[rest.ndim()..];
    let is_aligned = array.is_aligned(widest) && indexed_strides.iter().all(|stride| stride % widest as isize == 0);
    let values_pattern = |width| walk.pattern(1, width, values.is_aligned(width));
    let packs = size >= SMALL
        && walk.inner_length().is_multiple_of(widest)
        && (walk.pattern(0, widest, is_aligned), walk.pattern(2, widest, true))
            == (AccessPattern::Packed, AccessPattern::Repeated)
        && (scatters || values_pattern(widest) == AccessPattern::Packed);
    let width = if packs { widest } else { 1 };

    let types = Source::new("gather_scatter").alias_bits("T", array.dtype).define("SCATTERS", scatters);
    let source =
        types.alias("Index", if targets.is_some() { DType::U8 } else { DType::I64 }).define("RANK", walk.rank());
    let launch = if scatters {
        Launch::default().writes(array).reads(values)
    } else {
        Launch::default().reads(array).writes(values)
    };
    let source = source.define("WIDTH", width).define("VALUES_PATTERN", values_pattern(width));
    launch.reads(indices).walk(&walk).count(size).threads(run, source, size / width)
}

impl Selected {
    /// The offset in the array of each element that was selected, or `None` until they have come from the GPU.
    pub fn offsets(&mut self, run: &Run) -> Result<Option<impl Iterator<Item = usize> + '_>> {
        let fetch = match &mut self.fetch {
            Some(fetch) => fetch,
            none => none.insert(Fetch::new(run, &self.indices)?),
        };
        let Some(bytes) = fetch.poll()? else { return Ok(None) };
        let shifts: Box<dyn Iterator<Item = isize>> = match &self.targets {
            Some(targets) => {
                Box::new(targets.offsets().zip(bytes).filter(|(_, flag)| **flag != 0).map(|(at, _)| at as isize))
            }
            None => {
                let offsets = bytes.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word));
                Box::new(offsets.filter(|&offset| offset != SKIPPED).map(|offset| offset as isize))
            }
        };
        let rest = &self.rest;
        Ok(Some(shifts.flat_map(move |shift| rest.offsets().map(move |at| at.wrapping_add_signed(shift)))))
    }
}
