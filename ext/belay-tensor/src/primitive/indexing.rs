use belay_core::selection::{Picking, Target, picks_shape};
use belay_core::{DType, Layout, Result, Shape, checked_size};
use smallvec::SmallVec;

use crate::Array;

/// An index with arrays in it, apart from those arrays. The indexed array has first the axes that remain, and then
/// those that each index array picks from.
#[derive(Clone)]
pub struct Indexing {
    pub remaining: usize,
    pub arrays: Vec<IndexArray>,
    /// How many of the remaining axes come before the picked ones in the result.
    pub position: usize,
}

#[derive(Clone, Copy)]
pub enum IndexArray {
    /// `axis` is for messages.
    Positions { axis: usize },
    /// `count` is how many elements it picks, if that is known.
    Mask { ndim: usize, count: Option<usize> },
}

impl Indexing {
    /// The shape of what it selects, unless that depends on a mask that has not been counted.
    pub fn shape(&self, source: &Array, indices: &[Array]) -> Result<Option<Shape>> {
        let shapes = self.arrays.iter().zip(indices).filter_map(|(form, array)| match form {
            IndexArray::Positions { .. } => Some(array.shape()),
            IndexArray::Mask { count, .. } => count.as_ref().map(std::slice::from_ref),
        });
        let shapes: SmallVec<[_; 2]> = shapes.collect();
        let mut shape = Shape::from_slice(&source.shape()[..self.remaining]);
        shape.insert_from_slice(self.position, &picks_shape(&shapes)?);
        checked_size(&shape)?;
        Ok((shapes.len() == indices.len()).then_some(shape))
    }

    /// Whether the index arrays suit it, and pick from exactly the axes of `source` that do not remain.
    pub(super) fn fits(&self, source: &Array, indices: &[Array]) -> bool {
        let pick = |axes: &'_ [usize], (form, array): (&IndexArray, &Array)| match *form {
            IndexArray::Positions { .. } => array.dtype().is_integer().then_some(1),
            IndexArray::Mask { ndim, .. } => {
                (array.dtype() == DType::Bool && array.ndim() == ndim && axes.starts_with(array.shape()))
                    .then_some(ndim)
            }
        };
        let mut arrays = self.arrays.iter().zip(indices);
        let end = arrays.try_fold(self.remaining, |at, array| Some(at + pick(source.shape().get(at..)?, array)?));
        end == Some(source.ndim()) && self.arrays.len() == indices.len() && self.position <= self.remaining
    }

    /// In the kernels' terms, for an indexed array of this layout.
    pub(crate) fn picking(&self, layout: &Layout) -> Picking {
        let (mut axes, mut rest) = (layout.axes(), Layout::at(layout.offset));
        axes.by_ref().take(self.remaining).for_each(|(length, stride)| rest.push(length, stride));
        let targets = self.arrays.iter().map(|form| match *form {
            IndexArray::Positions { axis } => {
                let (length, stride) = axes.next().expect("each array of positions has its axis");
                Target::Axis { axis, length, stride }
            }
            IndexArray::Mask { ndim, .. } => {
                Target::Masked { strides: axes.by_ref().take(ndim).map(|(_, stride)| stride).collect() }
            }
        });
        Picking { targets: targets.collect(), rest, position: self.position }
    }
}
