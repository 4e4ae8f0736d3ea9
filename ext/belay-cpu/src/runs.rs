//! Walks any stretch of a layout's row-major order as evenly spaced runs.

use std::ops::Range;

use belay_core::Layout;

/// Piece `number` of `0..total`, cut into pieces of `length`.
#[inline]
pub fn piece(number: usize, length: usize, total: usize) -> Range<usize> {
    number * length..total.min((number + 1) * length)
}

/// Evenly spaced elements. Offsets wrap, so one can stand for a negative distance.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: usize,
    pub stride: isize,
    pub length: usize,
}

impl Run {
    #[inline(always)]
    pub fn adjacent(start: usize, length: usize) -> Self {
        Self { start, stride: 1, length }
    }

    #[inline(always)]
    pub fn offset(self, step: usize) -> usize {
        self.start.wrapping_add_signed(step as isize * self.stride)
    }

    /// The least and the greatest offset in a run that is not empty, as signed numbers that cannot overflow.
    #[inline(always)]
    pub fn bounds(self) -> [i128; 2] {
        let first = self.start as isize as i128;
        let last = first + (self.length - 1) as i128 * self.stride as i128;
        if self.stride < 0 { [last, first] } else { [first, last] }
    }
}

/// A layout as rows that are as long as its strides allow.
pub struct Runs {
    rows: Layout,
    length: usize,
    stride: isize,
    size: usize,
}

impl Runs {
    pub fn new(layout: &Layout) -> Self {
        let mut rows = layout.collapsed();
        let (length, stride) = (rows.shape.pop().unwrap_or(1), rows.strides.pop().unwrap_or(0));
        Self { size: rows.size() * length, rows, length, stride }
    }

    /// Some of a layout's axes, starting from `offset`.
    pub fn of_axes(layout: &Layout, axes: Range<usize>, offset: usize) -> Self {
        let mut part = Layout::at(offset);
        axes.for_each(|axis| part.push(layout.shape[axis], layout.strides[axis]));
        Self::new(&part)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// How many elements in a row lie side by side.
    pub fn adjacent(&self) -> usize {
        if self.stride == 1 { self.length } else { 1 }
    }

    /// Whether each row repeats one element.
    pub fn is_constant(&self) -> bool {
        self.stride == 0
    }

    /// The runs that make up positions `range`, each with how many positions of `range` precede it.
    #[inline(always)]
    pub fn within(&self, range: Range<usize>) -> Within<'_> {
        let in_first_row = range.start < self.length || range.is_empty();
        let row = if in_first_row { 0 } else { range.start / self.length };
        Within { runs: self, row, column: range.start - row * self.length, done: 0, total: range.len() }
    }

    /// Calls `visit` with runs of equal length from this layout and from another of the same shape.
    #[inline(always)]
    pub fn zip(&self, other: &Self, range: Range<usize>, mut visit: impl FnMut(Run, Run)) {
        for (done, run) in self.within(range.clone()) {
            let start = range.start + done;
            for (step, theirs) in other.within(start..start + run.length) {
                visit(Run { start: run.offset(step), stride: run.stride, length: theirs.length }, theirs);
            }
        }
    }
}

pub struct Within<'a> {
    runs: &'a Runs,
    row: usize,
    column: usize,
    done: usize,
    total: usize,
}

impl Iterator for Within<'_> {
    type Item = (usize, Run);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (Runs { rows, length, stride, .. }, done) = (self.runs, self.done);
        if done == self.total {
            return None;
        }
        let start = rows.offset_of(self.row).wrapping_add_signed(self.column as isize * stride);
        let length = (length - self.column).min(self.total - done);
        (self.row, self.column, self.done) = (self.row + 1, 0, done + length);
        Some((done, Run { start, stride: *stride, length }))
    }
}
