//! The main kernel: each element of `a` is spread across a vector and multiplies a row of `b`.

use super::vector::{MAX_ROWS, STREAM_AHEAD, Sums, Vector, add_ways};
use crate::matmul::matrix::{Matrix, Product};
use crate::simd::{LINE, prefetch};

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
            if k >= 128 {
                for row in 0..ROWS {
                    for line in 0..(WIDTH * V::BYTES).div_ceil(LINE) {
                        prefetch(c.at(row, 0).wrapping_add(line * LINE));
                    }
                }
            }
            let mut sums = [[V::zero(); WIDTH]; ROWS];
            let mut cursor = Cursor::<V> { a, b, mask: (RAGGED && V::HAS_MASKS).then_some(mask) };
            let mut left = k;
            if ROWS * WIDTH <= 2 && k >= 16 {
                // With so few sums, each addition would wait for the one before.
                let mut ways = [sums; 4];
                while left >= 4 {
                    prefetch(cursor.b.start.wrapping_add(STREAM_AHEAD));
                    for way in 0..4 {
                        cursor.step(&mut ways[way]);
                    }
                    left -= 4;
                }
                sums = add_ways(&ways);
            } else if !RAGGED && ROWS == MAX_ROWS {
                // Over several panels, this fetches the rows of the next strip.
                let next_row = ROWS + time % ROWS;
                while left >= 4 {
                    prefetch(cursor.a.at(next_row, 0));
                    for _ in 0..4 {
                        cursor.step(&mut sums);
                    }
                    left -= 4;
                }
            }
            for _ in 0..left {
                // A narrow `b` is read where it lies, and faster than the CPU would fetch it unasked.
                if WIDTH <= 2 && RAGGED {
                    prefetch(cursor.b.start.wrapping_add(STREAM_AHEAD));
                }
                cursor.step(&mut sums);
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

/// A position along `k`.
struct Cursor<V: Vector> {
    a: Matrix,
    b: Matrix,
    /// For the last vector in a row of `b`.
    mask: Option<V::Mask>,
}

impl<V: Vector> Cursor<V> {
    /// Adds the product of a column of `a` and a row of `b`, and moves past them.
    ///
    /// # Safety
    /// As for [`multiply`], and the position is within `k`.
    #[inline(always)]
    unsafe fn step<const ROWS: usize, const WIDTH: usize>(&mut self, sums: &mut Sums<V, ROWS, WIDTH>) {
        // SAFETY: the caller guarantees it.
        unsafe {
            let mut factors = [V::zero(); WIDTH];
            for at in 0..WIDTH {
                factors[at] =
                    V::load_some(self.b.start.add(at * V::BYTES), if at == WIDTH - 1 { self.mask } else { None });
            }
            for row in 0..ROWS {
                let element = V::splat(self.a.at(row, 0));
                for at in 0..WIDTH {
                    sums[row][at] = sums[row][at].add_product(element, factors[at]);
                }
            }
        }
        (self.a, self.b) = (self.a.from(0, 1), self.b.from(1, 0));
    }
}
