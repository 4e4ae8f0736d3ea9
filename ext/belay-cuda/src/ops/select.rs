//! NumPy's advanced indexing. Index arrays are checked on the GPU, and their errors come with the run's end.

use belay_core::selection::{Picking, Target, picks_shape, position_error, values_layout};
use belay_core::{DType, Layout, Result, Shape, Strides};

use super::map::packed;
use super::mask;
use super::picks::{Blame, Bounds, Picks, SKIPPED};
use super::walk::{Lie, PACK_BYTES, SMALL, Walk};
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::{Staging, View};
use crate::run::Run;
use crate::transfer::Fetch;

/// Which elements a selection came to, for whoever must follow failures through it.
pub struct Picked {
    /// An offset for each pick, or a copy of the one mask.
    picks: View,
    /// For a mask, the offset that each flag stands for.
    targets: Option<Layout>,
    rest: Layout,
    fetch: Option<Fetch>,
}

/// What the host will learn of one index array.
enum Finding {
    Positions { shape: Shape, blame: Blame, axis: usize, length: usize },
    Count(Staging),
}

/// `output` is contiguous, and has the selection's shape.
pub fn gather(run: &mut Run, picking: &Picking, source: &View, pickers: &[View], output: &View) -> Result<Picked> {
    let Picking { rest, position, .. } = picking;
    let shape = &output.layout.shape[*position..][..output.layout.ndim() - rest.ndim()];
    let picked = resolve(run, picking, pickers, shape, None)?;
    carry(run, &picked, *position, source, output, false).map(|()| picked)
}

/// Of two values for one element, the last stays.
pub fn scatter(run: &mut Run, picking: &Picking, array: &View, pickers: &[View], values: &View) -> Result<Picked> {
    let Picking { rest, position, targets } = picking;
    let last_pick_axis = values.layout.ndim().checked_sub(rest.ndim() - position + 1);
    let along_picks = last_pick_axis.map_or(1, |axis| values.layout.shape[axis]);
    let in_shape = |picks: &[usize]| values_layout(&values.layout, &selection_shape(picking, picks));
    if let ([mask], [Target::Masked { strides }], Ok(mut layout)) = (pickers, &targets[..], in_shape(&[1])) {
        // One value for all that a mask picks needs no list of them.
        layout.shape.remove(*position);
        layout.strides.remove(*position);
        layout.shape.insert_from_slice(*position, &mask.layout.shape);
        layout.strides.insert_many(*position, strides.iter().map(|_| 0));
        let targets = Some(Layout { shape: mask.layout.shape.clone(), strides: strides.clone(), offset: 0 });
        let picked = Picked { picks: packed(run, mask)?, targets, rest: rest.clone(), fetch: None };
        return carry(run, &picked, *position, array, &values.with_layout(layout), true).map(|()| picked);
    }

    // A mask's count is not known yet. The other arrays say what it must be, or else its size bounds it.
    let (masks, positions): (Vec<_>, Vec<_>) = pickers.iter().partition(|picker| picker.dtype == DType::Bool);
    let known = positions.iter().map(|positions| &positions.layout.shape[..]);
    let mut shape = picks_shape(&known.chain(masks.iter().map(|_| &[1][..])).collect::<Vec<_>>())?;
    if let (Some(largest), Some(length @ 1)) = (masks.iter().map(|mask| mask.layout.size()).max(), shape.last_mut()) {
        *length = if along_picks == 1 { largest } else { along_picks };
    }
    let layout = in_shape(&shape)?;
    let picked = resolve(run, picking, pickers, &shape, Some(values.layout.clone()))?;
    if !run.may_write() {
        return Ok(picked);
    }
    let varies = layout.axes().skip(*position).take(shape.len()).any(|(length, stride)| length > 1 && stride != 0);
    if varies && !positions.is_empty() {
        Picks::keep_last(run, &picked.picks)?;
    }
    carry(run, &picked, *position, array, &values.with_layout(layout), true).map(|()| picked)
}

pub(super) fn selection_shape(picking: &Picking, picks: &[usize]) -> Shape {
    let mut shape = picking.rest.shape.clone();
    shape.insert_from_slice(picking.position, picks);
    shape
}

fn resolve(
    run: &mut Run,
    picking: &Picking,
    pickers: &[View],
    shape: &[usize],
    values: Option<Layout>,
) -> Result<Picked> {
    let (mut picks, mut findings) = (Picks::new(run, shape)?, Vec::new());
    for (picker, target) in pickers.iter().zip(&picking.targets) {
        findings.push(match *target {
            Target::Axis { axis, length, stride } => {
                let blame = picks.add_positions(run, picker, Bounds { least: -(length as isize), length, stride })?;
                Finding::Positions { shape: picker.layout.shape.clone(), blame, axis, length }
            }
            Target::Masked { ref strides } => {
                let list = mask::list(run, picker, strides, shape.last().copied().unwrap_or(1))?;
                picks.add_list(run, &list)?;
                Finding::Count(list.report)
            }
        });
    }
    let picking = picking.clone();
    let picked = Picked { picks: picks.offsets, targets: None, rest: picking.rest.clone(), fetch: None };
    run.judge(move || judge(&picking, findings, values));
    Ok(picked)
}

/// The errors of the CPU, in its order.
fn judge(picking: &Picking, mut findings: Vec<Finding>, values: Option<Layout>) -> Result<()> {
    let shape_of = |finding: &mut Finding| match finding {
        Finding::Positions { shape, .. } => Ok(shape.clone()),
        Finding::Count(report) => Ok(Shape::from_slice(&[report.word(0)? as usize])),
    };
    let shapes = findings.iter_mut().map(shape_of).collect::<Result<Vec<_>>>()?;
    let picks = picks_shape(&shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>())?;
    values.map(|values| values_layout(&values, &selection_shape(picking, &picks))).transpose()?;
    for finding in findings.iter_mut().filter(|_| !picks.contains(&0)) {
        if let Finding::Positions { blame, axis, length, .. } = finding
            && let Some(position) = blame.position()?
        {
            return Err(position_error(position, *axis, *length));
        }
    }
    Ok(())
}

/// `partner` has the shape of the rest, with that of the picks at `position`.
fn carry(run: &Run, picked: &Picked, position: usize, array: &View, partner: &View, scatters: bool) -> Result<()> {
    let (Picked { picks, targets, rest, .. }, size) = (picked, partner.layout.size());
    let mut indexed = rest.strides.clone();
    indexed
        .insert_many(position, (0..picks.layout.ndim()).map(|axis| targets.as_ref().map_or(0, |it| it.strides[axis])));
    let mut by_pick = Strides::from_elem(0, rest.ndim());
    by_pick.insert_from_slice(position, &picks.layout.strides);
    let axes = partner
        .layout
        .axes()
        .enumerate()
        .map(|(at, (length, own))| (length, [indexed[at], own, by_pick[at]][..].into()));
    let walk = Walk::new(3, axes.collect::<Vec<_>>().into_iter()).for_size(size);

    let widest = PACK_BYTES / array.dtype.size();
    let picked_strides = &array.layout.strides[rest.ndim()..];
    let is_aligned = array.is_aligned(widest) && picked_strides.iter().all(|stride| stride % widest as isize == 0);
    let partner_lie = |width| walk.lie(1, width, partner.is_aligned(width));
    let packs = size >= SMALL
        && walk.inner_length().is_multiple_of(widest)
        && (walk.lie(0, widest, is_aligned), walk.lie(2, widest, true)) == (Lie::Packed, Lie::Repeated)
        && (scatters || partner_lie(widest) == Lie::Packed);
    let width = if packs { widest } else { 1 };

    let types = Source::new("carry").alias_bits("T", array.dtype).define("SCATTERS", scatters);
    let source =
        types.alias("Pick", if targets.is_some() { DType::U8 } else { DType::I64 }).define("RANK", walk.rank());
    let launch = if scatters {
        Launch::default().writes(array).reads(partner)
    } else {
        Launch::default().reads(array).writes(partner)
    };
    let source = source.define("WIDTH", width).define("PARTNER_LIE", partner_lie(width));
    launch.reads(picks).walk(&walk).count(size).threads(run, source, size / width)
}

impl Picked {
    /// The offset in the array of each element that was picked, or `None` until they have come from the GPU.
    pub fn offsets(&mut self, run: &Run) -> Result<Option<impl Iterator<Item = usize> + '_>> {
        let fetch = match &mut self.fetch {
            Some(fetch) => fetch,
            none => none.insert(Fetch::new(run, &self.picks)?),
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
