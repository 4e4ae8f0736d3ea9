//! The phases that gather and scatter share: count each mask, check or list each selector, then move the elements.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::selection::picks_shape;
use belay_core::{DType, Job, Result, Shape, bail};
use smallvec::SmallVec;

use super::mask::Mask;
use super::movers::Ends;
use super::plan::{Tiling, selection_layout};
use super::positions::{BATCH, Positions};
use super::selection::{Checked, Selector};
use super::transfer::{Tile, Transfer};
use crate::access::{Input, Output};
use crate::jobs::delegate_jobs;
use crate::runs::piece;

const CHECK_CHUNK: usize = 1 << 16;
const ALL_VALID: usize = usize::MAX;

/// Copies a selection out of its array.
pub struct GatherJob(Selecting);

impl GatherJob {
    pub(crate) fn over(selection: Checked, array: Input, output: Output) -> Self {
        Self(Selecting::new(selection, Ends::Gather(array, output)))
    }
}

/// Writes values, broadcast to a selection's shape, into its array. Of two values for one element the last stays.
pub struct ScatterJob(Selecting);

impl ScatterJob {
    pub(crate) fn over(selection: Checked, ends: Ends) -> Self {
        Self(Selecting::new(selection, ends))
    }
}

delegate_jobs!(GatherJob => 0, ScatterJob => 0);

/// What the current phase's chunks do.
enum Stage {
    Start,
    /// Count the last of `masks`.
    Count,
    Check {
        positions: Positions,
        axis: usize,
        first_bad_chunk: AtomicUsize,
    },
    List {
        mask: usize,
        list: Output,
    },
    /// Move single elements straight from the only selector, a mask, which then needs no list.
    Stream,
    Move {
        tiling: Tiling,
        phase: usize,
    },
}

struct Selecting {
    selection: Checked,
    ends: Ends,
    stage: Stage,
    masks: Vec<Mask>,
    indices: Shape,
    /// For each selector dealt with so far, its positions broadcast to `indices` and the stride that they count in.
    terms: SmallVec<[(Positions, isize); 2]>,
    transfer: Option<Transfer>,
}

impl Selecting {
    fn new(selection: Checked, ends: Ends) -> Self {
        let (masks, indices, terms) = Default::default();
        Self { selection, ends, stage: Stage::Start, masks, indices, terms, transfer: None }
    }

    fn check_dtypes(&self) -> Result<()> {
        if !self.ends.dtypes_agree() {
            let [array, values] = self.ends.arrays().map(|array| array.dtype);
            bail!(DType, "cannot move selected elements between {array} and {values}");
        }
        for selector in &self.selection.selectors {
            match selector {
                Selector::Positions { positions, .. } if !positions.dtype.is_integer() => {
                    bail!(DType, "indices must be integers, not {}", positions.dtype)
                }
                Selector::Mask { mask, .. } if mask.dtype != DType::Bool => {
                    bail!(DType, "a mask must be bool, not {}", mask.dtype)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn count_next_mask(&mut self) -> Result<usize> {
        let masks = self.selection.selectors.iter().filter_map(|selector| match selector {
            Selector::Mask { mask, strides } => Some((mask, strides)),
            Selector::Positions { .. } => None,
        });
        for (flags, strides) in masks.skip(self.masks.len()) {
            let mask = Mask::new(flags, strides)?;
            let chunks = mask.chunks();
            self.masks.push(mask);
            if chunks > 0 {
                self.stage = Stage::Count;
                return Ok(chunks);
            }
        }
        self.resolve_shapes()
    }

    fn resolve_shapes(&mut self) -> Result<usize> {
        let mut counts = self.masks.iter().map(|mask| std::slice::from_ref(&mask.count));
        let shapes = self.selection.selectors.iter().filter_map(|selector| match selector {
            Selector::Positions { positions, .. } => Some(&positions.layout.shape[..]),
            Selector::Mask { .. } => counts.next(),
        });
        self.indices = picks_shape(&shapes.collect::<SmallVec<[_; 4]>>())?;
        let values = selection_layout(&self.selection, &self.indices, &self.ends)?;
        let transfer = self.transfer.insert(Transfer::new(&self.selection, &values));
        match (transfer.lengths(), &self.masks[..]) {
            ([_, 0, _], _) => Ok(0),
            ([1, _, 1], [mask]) if self.selection.selectors.len() == 1 => {
                self.stage = Stage::Stream;
                Ok(mask.chunks())
            }
            _ => self.prepare_next_selector(),
        }
    }

    fn prepare_next_selector(&mut self) -> Result<usize> {
        let (done, left) = self.selection.selectors.split_at(self.terms.len());
        match left.first() {
            Some(&Selector::Positions { ref positions, axis, length, stride }) => {
                self.terms.push((Positions::broadcast(positions, &self.indices, length)?, stride));
                let positions = Positions::distinct(positions, length);
                let chunks = positions.size().div_ceil(CHECK_CHUNK);
                self.stage = Stage::Check { positions, axis, first_bad_chunk: AtomicUsize::new(ALL_VALID) };
                Ok(chunks)
            }
            Some(Selector::Mask { .. }) => {
                let mask = done.iter().filter(|selector| matches!(selector, Selector::Mask { .. })).count();
                self.stage = Stage::List { mask, list: Output::scratch(DType::I64, self.masks[mask].count)? };
                Ok(self.masks[mask].chunks())
            }
            None => Ok(self.start_moving()),
        }
    }

    fn start_moving(&mut self) -> usize {
        let lengths @ [_, indices, _] = self.transfer().lengths();
        if lengths.contains(&0) {
            return 0;
        }
        let distinct = self.masks.iter().any(|mask| mask.count == indices);
        let ordered = !matches!(self.ends, Ends::Gather(..)) && !distinct;
        let tiling = Tiling::new(self.transfer(), self.ends.arrays()[1].dtype.size(), ordered);
        self.stage = Stage::Move { tiling, phase: 0 };
        tiling.chunks(0)
    }

    fn transfer(&self) -> &Transfer {
        self.transfer.as_ref().expect("shapes are resolved first")
    }

    fn move_tile(&self, tile: &Tile) -> Result<()> {
        self.transfer().run(&self.ends, self.selection.observer.as_ref(), tile)
    }
}

impl Job for Selecting {
    fn next_phase(&mut self) -> Result<usize> {
        match &mut self.stage {
            Stage::Start => {
                self.check_dtypes()?;
                self.count_next_mask()
            }
            Stage::Count => {
                self.masks.last_mut().expect("one is being counted").total_up();
                self.count_next_mask()
            }
            Stage::Check { positions, axis, first_bad_chunk } => match *first_bad_chunk.get_mut() {
                ALL_VALID => self.prepare_next_selector(),
                chunk => Err(positions.first_error(piece(chunk, CHECK_CHUNK, positions.size()), *axis)),
            },
            Stage::List { .. } => {
                if let Stage::List { list, .. } = std::mem::replace(&mut self.stage, Stage::Start) {
                    // The list holds offsets. With a length of 0, they all stay as they are.
                    self.terms.push((Positions::broadcast(&list.into_input(), &self.indices, 0)?, 1));
                }
                self.prepare_next_selector()
            }
            Stage::Stream => Ok(0),
            Stage::Move { tiling, phase } => {
                *phase += 1;
                Ok(tiling.chunks(*phase))
            }
        }
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match &self.stage {
            Stage::Start => unreachable!("no phase has begun"),
            Stage::Count => self.masks[self.masks.len() - 1].count_chunk(chunk),
            Stage::Check { positions, first_bad_chunk, .. } => {
                let range = piece(chunk, CHECK_CHUNK, positions.size());
                if chunk < first_bad_chunk.load(Relaxed) && !positions.are_valid(range) {
                    first_bad_chunk.fetch_min(chunk, Relaxed);
                }
            }
            Stage::List { mask, list } => self.masks[*mask].list_chunk(chunk, list)?,
            Stage::Stream => {
                self.masks[0].each_batch(chunk, &mut |first_index, offsets| {
                    self.move_tile(&Tile { outer: 0..1, first_index, offsets, inner: 0..1 })
                })?;
            }
            Stage::Move { tiling, phase } => {
                let [outer, indices, inner] = tiling.tile(*phase, chunk);
                let mut batch = [0; BATCH];
                for first_index in indices.clone().step_by(BATCH) {
                    let offsets = &mut batch[..BATCH.min(indices.end - first_index)];
                    offsets.fill(0);
                    for (positions, stride) in &self.terms {
                        positions.add_offsets(first_index, *stride, offsets);
                    }
                    self.move_tile(&Tile { outer: outer.clone(), first_index, offsets, inner: inner.clone() })?;
                }
            }
        }
        Ok(())
    }
}
