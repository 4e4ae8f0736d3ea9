//! The kernel for narrow products: vectors run along `k`, and their lanes are added at the end.

use super::vector::{Sums, Vector, add_ways};
use crate::matmul::matrix::Product;

/// # Safety
/// The CPU has `V`'s instruction set, and `product` is valid and `ROWS × COLUMNS`. Along `k`, the elements of its `a`
/// and its `b` are adjacent.
#[inline(always)]
pub unsafe fn multiply<V: Vector, const ROWS: usize, const COLUMNS: usize>(product: &Product) {
    // SAFETY: only the elements of `product` are touched.
    unsafe {
        let (vectors, rest) = (product.k / V::LANES, product.k % V::LANES);
        for time in 0..product.count {
            let dots = product.moved(time, product.steps);
            let mut sums = [[V::zero(); COLUMNS]; ROWS];
            let mut done = 0;
            // With so few sums, each addition would wait for the one before.
            if ROWS * COLUMNS <= 2 && vectors >= 8 {
                let mut ways = [sums; 4];
                while done + 4 <= vectors {
                    for way in 0..4 {
                        add_products(&mut ways[way], &dots, done + way, None);
                    }
                    done += 4;
                }
                sums = add_ways(&ways);
            }
            for vector in done..vectors {
                add_products(&mut sums, &dots, vector, None);
            }
            if rest > 0 {
                add_products(&mut sums, &dots, vectors, Some(V::mask(rest)));
            }
            for row in 0..ROWS {
                for column in 0..COLUMNS {
                    let to = dots.c.at(row, 0).add(column * size_of::<V::Element>());
                    sums[row][column].store_sum(to, dots.accumulate);
                }
            }
        }
    }
}

/// # Safety
/// As for [`multiply`], and the lanes of that `vector` along `k`, or those in `mask`, exist.
#[inline(always)]
unsafe fn add_products<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    sums: &mut Sums<V, ROWS, COLUMNS>,
    product: &Product,
    vector: usize,
    mask: Option<V::Mask>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut factors = [V::zero(); COLUMNS];
        for column in 0..COLUMNS {
            factors[column] = V::load_some(product.b.at(0, column).add(vector * V::BYTES), mask);
        }
        for row in 0..ROWS {
            let elements = V::load_some(product.a.at(row, 0).add(vector * V::BYTES), mask);
            for column in 0..COLUMNS {
                sums[row][column] = sums[row][column].add_product(elements, factors[column]);
            }
        }
    }
}
