//! Addresses of matrices and of their parts. All steps count bytes.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub start: *mut u8,
    pub row_step: isize,
    pub column_step: isize,
}

impl Matrix {
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *mut u8 {
        advanced(advanced(self.start, row, self.row_step), column, self.column_step)
    }

    /// The part below and to the right of an element.
    #[inline(always)]
    pub fn from(self, row: usize, column: usize) -> Self {
        Self { start: self.at(row, column), ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { start: self.start, row_step: self.column_step, column_step: self.row_step }
    }
}

#[inline(always)]
pub fn advanced(address: *mut u8, count: usize, step: isize) -> *mut u8 {
    address.wrapping_offset((count as isize).wrapping_mul(step))
}

/// `c = a · b` for an `m × k` and a `k × n` matrix, `count` times over. The columns of `c` are adjacent.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub m: usize,
    pub k: usize,
    pub n: usize,
    /// Whether to add to `c` instead of overwriting it.
    pub accumulate: bool,
    pub count: usize,
    /// How far `a`, `b` and `c` move from one time to the next.
    pub steps: [isize; 3],
}

impl Product {
    #[inline(always)]
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { a: self.a.from(rows.start, 0), c: self.c.from(rows.start, 0), m: rows.len(), ..self }
    }

    #[inline(always)]
    pub fn columns(self, columns: Range<usize>) -> Self {
        Self { b: self.b.from(0, columns.start), c: self.c.from(0, columns.start), n: columns.len(), ..self }
    }

    #[inline(always)]
    pub fn depth(self, depth: Range<usize>) -> Self {
        Self { a: self.a.from(0, depth.start), b: self.b.from(depth.start, 0), k: depth.len(), ..self }
    }

    #[inline(always)]
    pub fn times(self, times: Range<usize>) -> Self {
        Self { count: times.len(), ..self.moved(times.start, self.steps) }
    }

    #[inline(always)]
    pub fn moved(mut self, count: usize, [a_step, b_step, c_step]: [isize; 3]) -> Self {
        self.a.start = advanced(self.a.start, count, a_step);
        self.b.start = advanced(self.b.start, count, b_step);
        self.c.start = advanced(self.c.start, count, c_step);
        self
    }
}

/// `0..total` in ranges of `length`, the last of which may be shorter.
#[inline(always)]
pub fn pieces(total: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end = total.min(start + length);
        (start < total).then_some(start..end)
    })
}
