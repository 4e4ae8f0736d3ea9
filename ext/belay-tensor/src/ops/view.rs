//! Other ways of looking at the same elements.

use belay_core::{Layout, Result, Shape, bail, checked_size};

use crate::ops::index::Span;
use crate::storage::resolve_axes;
use crate::{Array, Call};

/// A view if strides allow one, and otherwise a copy. One length may be -1.
pub fn reshape(call: &Call, array: &Array, lengths: &[i64]) -> Result<Array> {
    if lengths.iter().any(|&length| length < -1) || lengths.iter().filter(|&&length| length == -1).count() > 1 {
        bail!(Argument, "a new shape can have one -1 and no other negative length, unlike {lengths:?}");
    }
    let mut shape: Shape = lengths.iter().map(|length| length.unsigned_abs() as usize).collect();
    let (known, unknown) = (checked_size(&shape)?, lengths.iter().position(|&length| length == -1));
    match unknown {
        Some(axis) if known > 0 && array.size().is_multiple_of(known) => shape[axis] = array.size() / known,
        None if known == array.size() => {}
        _ => bail!(Shape, "shape {:?} cannot be reshaped to {lengths:?}", array.shape()),
    }
    array.reshaped(call, &shape)
}

impl Array {
    /// `shape` must have this array's size.
    pub(crate) fn reshaped(&self, call: &Call, shape: &[usize]) -> Result<Array> {
        assert_eq!(checked_size(shape)?, self.size());
        match self.layout.reshaped(shape) {
            Some(layout) => Ok(self.viewed(layout)),
            None => self.copied_as(call, shape),
        }
    }

    /// A copy under `shape`, which must have this array's size.
    pub(crate) fn copied_as(&self, call: &Call, shape: &[usize]) -> Result<Array> {
        assert_eq!(checked_size(shape)?, self.size());
        Ok(self.copy(call)?.viewed(Layout::contiguous(shape)))
    }

    pub(crate) fn permuted(&self, order: &[usize]) -> Array {
        self.viewed(self.layout.permuted(order))
    }

    pub fn sliced(&self, axis: usize, start: usize, length: usize) -> Array {
        assert!(start + length <= self.shape()[axis]);
        self.viewed(self.layout.sliced(axis, start, length, 1))
    }

    pub(crate) fn with_new_axis(&self, axis: usize) -> Array {
        self.viewed(self.layout.with_new_axis(axis))
    }
}

/// `None` reverses the axes.
pub fn transpose(array: &Array, axes: Option<&[i64]>) -> Result<Array> {
    let Some(axes) = axes else { return Ok(array.permuted(&(0..array.ndim()).rev().collect::<Shape>())) };
    if axes.len() != array.ndim() {
        bail!(Argument, "transpose needs all {} axes, not {axes:?}", array.ndim());
    }
    Ok(array.permuted(&resolve_axes(axes, array.ndim())?))
}

pub fn swapaxes(array: &Array, first: i64, second: i64) -> Result<Array> {
    let mut order: Shape = (0..array.ndim()).collect();
    order.swap(array.axis(first)?, array.axis(second)?);
    Ok(array.permuted(&order))
}

pub fn moveaxis(array: &Array, from: &[i64], to: &[i64]) -> Result<Array> {
    if from.len() != to.len() {
        bail!(Argument, "moveaxis needs as many destinations as sources, not {to:?} for {from:?}");
    }
    let (from, to) = (resolve_axes(from, array.ndim())?, resolve_axes(to, array.ndim())?);
    let mut staying = (0..array.ndim()).filter(|axis| !from.contains(axis));
    let source_of = |place| to.iter().position(|&axis| axis == place).map(|at| from[at]).or_else(|| staying.next());
    Ok(array.permuted(&(0..array.ndim()).filter_map(source_of).collect::<Shape>()))
}

fn axes_or_all(array: &Array, axes: Option<&[i64]>) -> Result<Vec<usize>> {
    axes.map_or(Ok((0..array.ndim()).collect()), |axes| resolve_axes(axes, array.ndim()))
}

pub fn squeeze(array: &Array, axes: Option<&[i64]>) -> Result<Array> {
    let named = axes_or_all(array, axes)?;
    if let Some(axis) = named.iter().find(|&&axis| axes.is_some() && array.shape()[axis] != 1) {
        bail!(Shape, "axis {axis} of shape {:?} cannot be squeezed, as its length is not 1", array.shape());
    }
    let kept: Shape = (0..array.ndim()).filter(|axis| array.shape()[*axis] != 1 || !named.contains(axis)).collect();
    Ok(array.permuted(&kept))
}

pub fn expand_dims(array: &Array, axes: &[i64]) -> Result<Array> {
    let mut axes = resolve_axes(axes, array.ndim() + axes.len())?;
    axes.sort_unstable();
    Ok(axes.into_iter().fold(array.clone(), |array, axis| array.with_new_axis(axis)))
}

/// The result must never be written, as its positions may share elements.
pub fn broadcast_to(array: &Array, shape: &[usize]) -> Result<Array> {
    checked_size(shape)?;
    array.broadcast(shape)
}

pub fn flip(array: &Array, axes: Option<&[i64]>) -> Result<Array> {
    let reverse =
        |layout: Layout, axis: usize| layout.sliced(axis, layout.shape[axis].saturating_sub(1), layout.shape[axis], -1);
    Ok(array.viewed(axes_or_all(array, axes)?.into_iter().fold(array.layout.clone(), reverse)))
}

pub fn diagonal(array: &Array, offset: i64, rows: i64, columns: i64) -> Result<Array> {
    if array.ndim() < 2 {
        bail!(Shape, "diagonal needs at least 2 axes, not shape {:?}", array.shape());
    }
    let pair = resolve_axes(&[rows, columns], array.ndim())?;
    let shifted = pair[(offset > 0) as usize];
    let skipped = array.shape()[shifted].min(offset.unsigned_abs() as usize);
    let block = array.sliced(shifted, skipped, array.shape()[shifted] - skipped).layout;
    let mut layout = block.permuted(&(0..array.ndim()).filter(|axis| !pair.contains(axis)).collect::<Shape>());
    layout.push(block.shape[pair[0]].min(block.shape[pair[1]]), block.strides[pair[0]] + block.strides[pair[1]]);
    Ok(array.viewed(layout))
}

/// More parts than this would be a mistake that ties up the process.
const MOST_PARTS: usize = 1 << 20;

pub fn split_evenly(array: &Array, parts: usize, axis: i64) -> Result<Vec<Array>> {
    let axis = array.axis(axis)?;
    let length = array.shape()[axis];
    if !(1..=MOST_PARTS).contains(&parts) {
        bail!(Argument, "the number of parts must be from 1 to {MOST_PARTS}, not {parts}");
    }
    if !length.is_multiple_of(parts) {
        bail!(Shape, "an axis of length {length} cannot be split into {parts} equal parts");
    }
    Ok((0..parts).map(|part| array.sliced(axis, part * (length / parts), length / parts)).collect())
}

pub fn split_at(array: &Array, cuts: &[i64], axis: i64) -> Result<Vec<Array>> {
    let axis = array.axis(axis)?;
    let edges: Vec<_> = [None].into_iter().chain(cuts.iter().copied().map(Some)).chain([None]).collect();
    let part = |ends: &[Option<i64>]| {
        let (start, length, _) =
            Span { begin: ends[0], end: ends[1], includes_end: false, step: 1 }.resolve(array.shape()[axis])?;
        Ok(array.sliced(axis, start, length))
    };
    edges.windows(2).map(part).collect()
}
