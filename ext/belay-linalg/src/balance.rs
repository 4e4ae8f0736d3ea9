//! Balancing: a permutation and a scaling that keep a matrix's eigenvalues, and make them less sensitive to rounding.

use std::ops::Range;

use faer::MatMut;
use faer::prelude::ReborrowMut;

use crate::scalar::{Scalar, power_of_two};

/// Balancing may stop anywhere. It usually has nothing left to do after a few passes.
const MOST_PASSES: usize = 64;
/// Scales stay between this and its reciprocal, so that undoing them keeps an eigenvector in range.
const GREATEST_SCALE: f64 = 1e150;

/// Where a coordinate came from, and what it must be multiplied by to go back.
#[derive(Clone, Copy)]
pub struct Origin {
    pub index: usize,
    pub scale: f64,
}

/// The origins start as the identity.
pub fn balance<T: Scalar>(mut a: MatMut<T>, origins: &mut [Origin], may_scale: bool) {
    let block = isolate(a.rb_mut(), origins);
    for _ in (0..MOST_PASSES).take_while(|_| may_scale) {
        if block.clone().filter(|&at| rescale(a.rb_mut(), at, block.clone(), &mut origins[at].scale)).count() == 0 {
            return;
        }
    }
}

/// Moves aside each row or column that has only its diagonal element, which is an eigenvalue. Returns what is left.
fn isolate<T: Scalar>(mut a: MatMut<T>, origins: &mut [Origin]) -> Range<usize> {
    let mut block = 0..a.nrows();
    loop {
        let is_alone = |place: &dyn Fn(usize) -> (usize, usize), at| {
            block.clone().all(|other| other == at || a[place(other)] == T::ZERO)
        };
        let row = block.clone().rev().find(|&row| is_alone(&|column| (row, column), row));
        let column = || block.clone().find(|&column| is_alone(&|row| (row, column), column));
        let Some(from) = row.or_else(column) else { return block };
        let to = if row.is_some() { block.next_back() } else { block.next() }.expect("the block has `from`");
        origins.swap(from, to);
        for at in 0..a.nrows() {
            (a[(at, from)], a[(at, to)]) = (a[(at, to)], a[(at, from)]);
        }
        for at in 0..a.nrows() {
            (a[(from, at)], a[(to, at)]) = (a[(to, at)], a[(from, at)]);
        }
    }
}

/// Brings the norms of a row and its column together, if that shrinks their sum. The diagonal counts, since scaling a
/// matrix that is nearly triangular would spoil its eigenvectors.
fn rescale<T: Scalar>(mut a: MatMut<T>, at: usize, block: Range<usize>, scale: &mut f64) -> bool {
    let sizes = |other: usize| (a[(other, at)].size(), a[(at, other)].size());
    let (column, row) = block.map(sizes).fold((0.0, 0.0), |sums, sizes| (sums.0 + sizes.0, sums.1 + sizes.1));
    let factor = power_of_two((2.0 * row).sqrt() / column.sqrt())
        .clamp(power_of_two(1.0 / GREATEST_SCALE / *scale), power_of_two(GREATEST_SCALE / *scale));
    let stays_finite = |other| (sizes(other).0 * factor + sizes(other).1 / factor).is_finite();
    let helps = column * factor + row / factor < 0.95 * (column + row) && (0..a.nrows()).all(stays_finite);
    if helps {
        *scale *= factor;
        for other in (0..a.nrows()).filter(|&other| other != at) {
            a[(other, at)] = a[(other, at)] * factor;
            a[(at, other)] = a[(at, other)] * factor.recip();
        }
    }
    helps
}
