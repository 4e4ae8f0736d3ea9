//! Francis's QR iteration with two shifts, which keeps a real matrix real.
//!
//! `faer`'s takes long to compile, and does not report that it has failed to converge.

use std::ops::Range;

use belay_core::{Result, bail};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef, c64};

use crate::matrix::columns;
use crate::scalar::{Scalar, power_of_two, quotient};
use crate::{reflection, vector};

/// After so many sweeps without a split, the shifts are replaced with others, to break a cycle.
const PATIENCE: usize = 10;
const MOST_SWEEPS: usize = 100 * PATIENCE;
const TINY: f64 = f64::MIN_POSITIVE / f64::EPSILON;

/// Makes a Hessenberg matrix triangular but for 2 × 2 blocks on its diagonal, and does the same to the columns of `z`.
/// If that has no rows, only the blocks and the diagonal are right. The matrix's norm is near 1.
pub fn iterate<T: Scalar>(mut h: MatMut<T>, mut z: MatMut<T>) -> Result<()> {
    let (mut end, mut sweeps) = (h.nrows(), 0);
    while end > 0 {
        let start = (1..end).rev().find(|&row| is_negligible(h.rb(), row, sweeps)).unwrap_or(0);
        if start > 0 {
            h[(start, start - 1)] = T::ZERO;
        }
        if end - start <= 2 {
            (end, sweeps) = (start, 0);
            continue;
        }
        sweeps += 1;
        if sweeps > MOST_SWEEPS {
            bail!(LinAlg, "the eigenvalues did not converge");
        }
        let bulge = first_column(h.rb().get(start..end, start..end), sweeps);
        let reach = if z.nrows() > 0 { 0..h.nrows() } else { start..end };
        let mut sweep = Sweep { h: h.rb_mut(), z: z.rb_mut(), block: start..end, reach };
        for row in start..end - 2 {
            sweep.step(row, bulge);
        }
        sweep.step(end - 2, [T::ZERO; 2]);
    }
    Ok(())
}

/// Whether the element left of a row's diagonal can be dropped. Ahues and Tisseur's test keeps small eigenvalues
/// accurate. If the iteration stalls, it is enough to be small beside the whole matrix.
fn is_negligible<T: Scalar>(h: MatRef<T>, row: usize, sweeps: usize) -> bool {
    let (before, own, below) = (h[(row - 1, row - 1)], h[(row, row)], h[(row, row - 1)].size());
    let moves_little =
        || below * h[(row - 1, row)].size() <= TINY.max(f64::EPSILON * own.size() * (before - own).size());
    below <= if sweeps > 2 * PATIENCE { f64::EPSILON } else { TINY }
        || (below <= f64::EPSILON * (before.size() + own.size()) && moves_little())
}

/// A multiple of the first column of (H - s₁)(H - s₂), where the shifts are the eigenvalues of [[a, b], [c, d]].
fn first_column<T: Scalar>(h: MatRef<T>, sweeps: usize) -> [T; 3] {
    let last = h.nrows() - 1;
    let [a, b, c, d] = if sweeps.is_multiple_of(PATIENCE) {
        let row = if sweeps.is_multiple_of(2 * PATIENCE) { 2 } else { last };
        let size = h[(row, row - 1)].size() + h[(row - 1, row - 2)].size();
        let centre = h[(row, row)] + T::from(0.75 * size);
        [centre, T::from(-0.4375 * size), T::from(size), centre]
    } else {
        let corner = block(h, last - 1);
        let ([_, nearer], _) = eigenvalues(corner);
        let shift = T::narrowed(nearer);
        if shift.into() == nearer { [shift, T::ZERO, T::ZERO, shift] } else { corner }
    };
    let [first, right, below, second] = block(h, 0);
    let shrink = power_of_two((first - a).size() + (b.size() * c.size()).sqrt() + below.size()).recip();
    let below = below * shrink;
    [
        (first - a) * shrink * (first - d) - b * shrink * c + below * right,
        below * ((first - a) + (second - d)),
        below * h[(2, 1)],
    ]
}

/// The 2 × 2 block that begins at a place on the diagonal, by rows.
pub fn block<T: Scalar>(h: MatRef<T>, at: usize) -> [T; 4] {
    [h[(at, at)], h[(at, at + 1)], h[(at + 1, at)], h[(at + 1, at + 1)]]
}

/// The eigenvalues of a block, with the one nearer its last element second, and an eigenvector for the first.
pub fn eigenvalues<T: Scalar>(block: [T; 4]) -> ([c64; 2], [c64; 2]) {
    let [a, b, c, d]: [c64; 4] = block.map(Into::into);
    let scale = power_of_two((a - d).size().max(b.size()).max(c.size()));
    let [half_gap, b, c] = [(a - d) / 2.0, b, c].map(|element| element / scale);
    let root = square_root(half_gap * half_gap + b * c);
    let offset = if (half_gap.conjugate() * root).re < 0.0 { half_gap - root } else { half_gap + root };
    let first = d + offset * scale;
    let second = match offset {
        _ if T::IS_REAL && offset.im != 0.0 => first.conjugate(),
        <c64 as Scalar>::ZERO => d,
        _ => d - quotient(b * c, offset) * scale,
    };
    ([first, second], [offset, c])
}

/// That of a negative number is above the real axis, whatever the sign of its zero.
fn square_root(z: c64) -> c64 {
    let larger = ((libm::hypot(z.re, z.im) + z.re.abs()) / 2.0).sqrt();
    let smaller = if larger == 0.0 { 0.0 } else { z.im / (2.0 * larger) };
    if z.re < 0.0 { c64::new(smaller, larger) } else { c64::new(larger, smaller) }
}

/// One pass of a bulge down a block's diagonal. `reach` is the part of the matrix that is kept up to date.
struct Sweep<'a, T> {
    h: MatMut<'a, T>,
    z: MatMut<'a, T>,
    block: Range<usize>,
    reach: Range<usize>,
}

impl<T: Scalar> Sweep<'_, T> {
    /// The block's first row takes the bulge that is given, and any other finds it in the column before.
    fn step<const N: usize>(&mut self, row: usize, mut v: [T; N]) {
        let before = (row > self.block.start).then(|| row - 1);
        if let Some(before) = before {
            v = std::array::from_fn(|at| std::mem::replace(&mut self.h[(row + at, before)], T::ZERO));
        }
        let (tau, beta) = reflection::make(&mut v);
        if let Some(before) = before {
            self.h[(row, before)] = T::from(beta);
        }
        let (conjugated, scaled) = (v.map(T::conjugate), v.map(|v| v * tau.conjugate()));
        for column in columns(self.h.rb_mut().get_mut(row..row + N, row..self.reach.end)) {
            let sum = (1..N).fold(column[0], |sum, at| sum + conjugated[at] * column[at]);
            (0..N).for_each(|at| column[at] -= sum * scaled[at]);
        }
        let above = self.h.rb_mut().get_mut(self.reach.start..self.block.end.min(row + N + 1), row..row + N);
        for matrix in [above, self.z.rb_mut().get_mut(.., row..row + N)] {
            let mut columns = columns(matrix);
            let columns = std::array::from_fn(|_| columns.next().expect("a column for each element of v"));
            vector::mix(columns, v, scaled.map(|element| -element.conjugate()));
        }
    }
}
