//! The main kernel: each element of `a` is spread across a vector and multiplies a row of `b`.
#![allow(clippy::needless_range_loop, reason = "plain loops of constant length unroll, which keeps sums in registers")]

use super::vector::{Vector, prefetch};
use crate::matmul::matrix::{Product, advanced};
use crate::matmul::scratch::CACHE_LINE;

/// Computes `ROWS` rows of `WIDTH` vectors, the last of which may be partial if `RAGGED`.
///
/// # Safety
/// The CPU has `V`'s instruction set, and `product` is valid and of that size. The columns of its `b` are adjacent,
/// and are padded to whole vectors unless `V` has masks.
#[inline(always)]
pub unsafe fn multiply<V: Vector, const ROWS: usize, const WIDTH: usize, const RAGGED: bool>(product: &Product) {
    // SAFETY: only the elements of `product`, and that padding, are touched.
    unsafe {
        let mask = V::mask(product.n - (WIDTH - 1) * V::LANES);
        for time in 0..product.count {
            let Product { a, b, c, k, accumulate, .. } = product.moved(time, product.steps);
            if k >= 64 {
                for row in 0..ROWS {
                    for line in 0..(WIDTH * V::BYTES).div_ceil(CACHE_LINE) {
                        prefetch(c.at(row, 0).wrapping_add(line * CACHE_LINE));
                    }
                }
            }
            let mut sums = [[V::zero(); WIDTH]; ROWS];
            let (mut a_column, mut b_row) = (a.start, b.start);
            let ahead = (ROWS + time % ROWS) as isize * a.row_step;
            macro_rules! step {
                () => {
                    let mut factors = [V::zero(); WIDTH];
                    for at in 0..WIDTH {
                        let (from, masked) = (b_row.add(at * V::BYTES), RAGGED && V::HAS_MASKS && at == WIDTH - 1);
                        factors[at] = if masked { V::load_part(from, mask) } else { V::load(from) };
                    }
                    for row in 0..ROWS {
                        let element = V::splat(advanced(a_column, row, a.row_step));
                        for at in 0..WIDTH {
                            sums[row][at] = sums[row][at].add_product(element, factors[at]);
                        }
                    }
                    a_column = a_column.wrapping_offset(a.column_step);
                    b_row = b_row.wrapping_offset(b.row_step);
                };
            }
            let mut left = k;
            if !RAGGED {
                while left >= 4 {
                    prefetch(a_column.wrapping_offset(ahead));
                    step!();
                    step!();
                    step!();
                    step!();
                    left -= 4;
                }
            }
            for _ in 0..left {
                step!();
            }
            for row in 0..ROWS {
                for at in 0..WIDTH {
                    let (to, sum) = (c.at(row, 0).add(at * V::BYTES), sums[row][at]);
                    if RAGGED && at == WIDTH - 1 {
                        (if accumulate { sum.add(V::load_part(to, mask)) } else { sum }).store_part(to, mask);
                    } else {
                        (if accumulate { sum.add(V::load(to)) } else { sum }).store(to);
                    }
                }
            }
        }
    }
}
