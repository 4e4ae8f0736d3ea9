//! Stepping through several arrays at once: kernels/launch.cuh's `Walk`.

use std::fmt;

use belay_core::Strides;

use crate::launch::Launch;
use crate::memory::View;

/// The widest access that a thread makes, in bytes.
pub const PACK_BYTES: usize = 16;
/// Below this many elements a launch is all overhead, so every layout shares one plain kernel and its compilation.
pub const SMALL: usize = 4096;
const SMALL_RANK: usize = 3;

/// Axes that some arrays share, innermost first, as few as keep every array's order. There is at least one.
pub struct Walk {
    axes: Vec<(usize, Strides)>,
}

/// How a pack of neighbours on the innermost axis lies in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessPattern {
    Packed,
    Repeated,
    Strided,
}

impl fmt::Display for AccessPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["PACKED", "REPEATED", "STRIDED"][*self as usize])
    }
}

impl Walk {
    /// `axes` come outermost first, each with its length and a stride for each of `arrays`.
    pub fn new(arrays: usize, axes: impl DoubleEndedIterator<Item = (usize, Strides)>) -> Self {
        let mut merged: Vec<(usize, Strides)> = Vec::new();
        for (length, strides) in axes.rev().filter(|(length, _)| *length != 1) {
            match merged.last_mut() {
                Some((inner, steps))
                    if steps.iter().map(|step| step.wrapping_mul(*inner as isize)).eq(strides.clone()) =>
                {
                    *inner *= length
                }
                _ => merged.push((length, strides)),
            }
        }
        if merged.is_empty() {
            merged.push((1, Strides::from_elem(0, arrays)));
        }
        Self { axes: merged }
    }

    /// Over some axes of views that have this shape.
    pub fn over(shape: &[usize], views: &[&View], axes: impl DoubleEndedIterator<Item = usize>) -> Self {
        let strides = |axis: usize| views.iter().map(|view| view.layout.strides[axis]).collect();
        Self::new(views.len(), axes.map(|axis| (shape[axis], strides(axis))))
    }

    /// For a launch of this many elements in all.
    pub fn for_size(mut self, size: usize) -> Self {
        if size < SMALL && self.rank() < SMALL_RANK {
            self.axes.resize(SMALL_RANK, (1, Strides::from_elem(0, self.axes[0].1.len())));
        }
        self
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    pub fn size(&self) -> usize {
        self.axes.iter().map(|(length, _)| length).product()
    }

    pub fn inner_length(&self) -> usize {
        self.axes[0].0
    }

    /// Whether every pack of `width` lies along the innermost axis, though the last may be short.
    pub fn takes_packs(&self, width: usize) -> bool {
        self.rank() == 1 || self.inner_length().is_multiple_of(width)
    }

    /// Whether steps along its axes, from number `first` outwards, keep an array's packs aligned.
    pub fn keeps_aligned(&self, array: usize, width: usize, first: usize) -> bool {
        self.axes[first..].iter().all(|(_, strides)| strides[array] % width as isize == 0)
    }

    /// `is_aligned` tells of the array's first element, and of any other steps that it takes.
    pub fn pattern(&self, array: usize, width: usize, is_aligned: bool) -> AccessPattern {
        match self.axes[0].1[array] {
            _ if width == 1 => AccessPattern::Packed,
            0 => AccessPattern::Repeated,
            1 if is_aligned && self.keeps_aligned(array, width, 1) => AccessPattern::Packed,
            _ => AccessPattern::Strided,
        }
    }
}

impl Launch {
    pub fn walk(self, walk: &Walk) -> Self {
        let axis = |launch: Self, (length, strides): &(usize, Strides)| {
            strides.iter().copied().fold(launch.divisor(*length), Self::stride)
        };
        walk.axes.iter().fold(self, axis)
    }
}
