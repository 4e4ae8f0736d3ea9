//! Evenly spaced elements, which is how an undo log tells what a write has replaced.

use std::ops::Range;

use belay_core::Layout;

/// So that an undo log is never locked for long.
const LONGEST: usize = 2048;

/// `count` elements, `stride` apart from `offset`.
#[derive(Clone, Copy)]
pub struct Run {
    pub offset: usize,
    pub count: usize,
    pub stride: isize,
}

impl Run {
    pub fn at(offset: usize) -> Self {
        Self { offset, count: 1, stride: 1 }
    }

    #[inline]
    pub fn offset_at(&self, step: usize) -> usize {
        self.offset.wrapping_add_signed(step as isize * self.stride)
    }

    /// The steps at which it is within these offsets.
    pub fn steps_within(&self, offsets: &Range<usize>) -> Range<usize> {
        let (first, stride) = (self.offset as isize, self.stride.unsigned_abs().max(1));
        let (start, end) = (offsets.start as isize - first, offsets.end as isize - first);
        let (start, end) = if self.stride < 0 { (1 - end, 1 - start) } else { (start, end) };
        let step_at = |distance: isize| (distance.max(0) as usize).div_ceil(stride).min(self.count);
        step_at(start)..step_at(end)
    }
}

/// A layout's elements, cut into few runs.
#[derive(Clone)]
pub struct Runs {
    starts: Layout,
    length: usize,
    stride: isize,
}

impl Runs {
    pub fn of(layout: &Layout) -> Self {
        const SHORT: usize = 16;
        let mut starts = layout.normalized();
        let axis = (0..starts.ndim()).max_by_key(|&axis| starts.shape[axis].min(SHORT));
        let (length, stride) = axis.map_or((1, 1), |axis| (starts.shape.remove(axis), starts.strides.remove(axis)));
        Self { starts, length, stride }
    }

    pub fn count(&self) -> usize {
        self.starts.size() * self.length.div_ceil(LONGEST)
    }

    /// The most elements in one.
    pub fn longest(&self) -> usize {
        self.length.min(LONGEST)
    }

    pub fn get(&self, index: usize) -> Run {
        let pieces = self.length.div_ceil(LONGEST);
        let (first, stride) = (index % pieces * LONGEST, self.stride);
        let offset = self.starts.offset_of(index / pieces).wrapping_add_signed(first as isize * stride);
        Run { offset, count: LONGEST.min(self.length - first), stride }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_cut_to_exactly_the_offsets() {
        for run in [-3, -1, 1, 4].map(|stride| Run { offset: 20, count: 5, stride }) {
            for offsets in (0..40).flat_map(|start| (start..40).map(move |end| start..end)) {
                let expected = (0..5).filter(|&step| offsets.contains(&run.offset_at(step)));
                assert!(run.steps_within(&offsets).eq(expected), "{offsets:?} {}", run.stride);
            }
        }
    }
}
