use std::cmp::Reverse;

use belay_core::{Shape, Strides, Width};
use smallvec::{SmallVec, smallvec};

use super::grid;
use crate::access::View;

/// Where one array's elements lie in a [`Space`].
#[derive(Clone)]
pub(crate) struct Track {
    pub start: *mut u8,
    /// None for row-major positions, which take the place of addresses.
    pub width: Option<Width>,
    /// In bytes.
    pub strides: Strides,
}

impl Track {
    #[inline]
    pub fn of(view: &View) -> Self {
        let (width, mut strides) = (view.dtype.width(), copy_of(&view.layout.strides));
        strides.iter_mut().for_each(|stride| *stride = stride.wrapping_mul(width as isize));
        Self { start: view.first(), width: Some(width), strides }
    }

    /// Adjacent elements in row-major order.
    #[inline]
    pub fn dense(start: *mut u8, width: Option<Width>, shape: &[usize]) -> Self {
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut step = width.map_or(1, Width::bytes);
        for (stride, &length) in strides.iter_mut().zip(shape).rev() {
            *stride = step as isize;
            step *= length;
        }
        Self { start, width, strides }
    }

    pub fn positions(shape: &[usize]) -> Self {
        Self::dense(std::ptr::null_mut(), None, shape)
    }

    /// Bytes in an element, or 0 for positions.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.width.map_or(0, Width::bytes)
    }

    #[inline(always)]
    pub fn at(&self, position: &[usize]) -> *mut u8 {
        let steps = position.iter().zip(&self.strides).map(|(&index, &stride)| index as isize * stride);
        self.start.wrapping_offset(steps.sum())
    }

    /// Whether a box of this shape is adjacent elements in row-major order.
    #[inline(always)]
    pub fn is_dense(&self, extents: &[usize]) -> bool {
        let mut step = self.size();
        for (&extent, &stride) in extents.iter().zip(&self.strides).rev() {
            if extent != 1 && stride != step as isize {
                return false;
            }
            step *= extent;
        }
        self.width.is_some()
    }
}

/// Copies a few items without a call to `memcpy`, which would take longer.
#[inline(always)]
pub(super) fn copy_of<T: Copy + Default>(items: &[T]) -> SmallVec<[T; 4]> {
    match items.len() {
        length @ ..=4 => {
            SmallVec::from_buf_and_len(std::array::from_fn(|at| items.get(at).copied().unwrap_or_default()), length)
        }
        _ => SmallVec::from_slice(items),
    }
}

/// A box of positions, and where several arrays keep their element for each.
#[derive(Clone)]
pub(crate) struct Space {
    pub shape: Shape,
    pub tracks: SmallVec<[Track; 3]>,
}

impl Space {
    #[inline]
    pub fn new(shape: &[usize]) -> Self {
        Self { shape: copy_of(shape), tracks: SmallVec::new() }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// Keeps the axes in `order`, which may leave out those of length 1.
    pub fn permute(&mut self, order: &[usize]) {
        self.shape = order.iter().map(|&axis| self.shape[axis]).collect();
        for track in &mut self.tracks {
            track.strides = order.iter().map(|&axis| track.strides[axis]).collect();
        }
    }

    /// Reorders and reverses axes so that row-major order walks the last track from low addresses to high.
    #[inline]
    pub fn follow_last_track(&mut self) {
        let last = self.tracks.len() - 1;
        if self.tracks[last].is_dense(&self.shape) {
            return;
        }
        for (axis, &length) in self.shape.iter().enumerate() {
            if length > 1 && self.tracks[last].strides[axis] < 0 {
                for track in &mut self.tracks {
                    track.start = track.start.wrapping_offset((length as isize - 1) * track.strides[axis]);
                    track.strides[axis] = -track.strides[axis];
                }
            }
        }
        let mut order: Shape = (0..self.shape.len()).collect();
        order.sort_unstable_by_key(|&axis| Reverse(self.tracks[last].strides[axis]));
        self.permute(&order);
    }

    /// Keeps the order of the positions, on as few axes as can be.
    #[inline]
    pub fn collapse(&mut self) {
        let (shape, tracks) = (&mut self.shape[..], &mut self.tracks[..]);
        if matches!(shape, [length] if *length > 1) {
            return;
        }
        let mut kept = 0;
        for axis in 0..shape.len() {
            let length = shape[axis];
            if length == 1 {
                continue;
            }
            let continues =
                |track: &Track| track.strides[kept - 1] == track.strides[axis].wrapping_mul(length as isize);
            if kept > 0 && tracks.iter().all(continues) {
                shape[kept - 1] *= length;
            } else {
                shape[kept] = length;
                kept += 1;
            }
            tracks.iter_mut().for_each(|track| track.strides[kept - 1] = track.strides[axis]);
        }
        tracks.iter_mut().for_each(|track| track.strides.truncate(kept));
        self.shape.truncate(kept);
    }

    /// A box within this one, collapsed.
    pub fn window(&self, origin: &[usize], extents: &[usize]) -> Self {
        let mut window = Self::new(extents);
        for track in &self.tracks {
            window.tracks.push(Track { start: track.at(origin), width: track.width, strides: copy_of(&track.strides) });
        }
        window.collapse();
        window
    }

    /// The window on the cell at `index`, of a grid of cells of the shape `cell`.
    pub fn cell(&self, cell: &[usize], index: usize) -> Self {
        let (mut origin, mut extents) = (copy_of(cell), copy_of(cell));
        grid::locate(&self.shape, cell, index, &mut origin, &mut extents);
        self.window(&origin, &extents)
    }

    /// An axis along which some array's elements lie closer than along the last: that array is transposed.
    #[inline]
    pub fn transposed_axis(&self) -> Option<usize> {
        self.tracks.iter().filter(|track| track.width.is_some()).find_map(|track| {
            let (last, others) = track.strides.split_last()?;
            let moving = others.iter().enumerate().filter(|(_, stride)| **stride != 0);
            let (axis, closest) = moving.min_by_key(|(_, stride)| stride.abs())?;
            (closest.abs() < last.abs()).then_some(axis)
        })
    }
}
