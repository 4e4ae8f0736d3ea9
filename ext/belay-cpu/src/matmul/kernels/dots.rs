//! The kernel for narrow products: vectors run along `k`, and their lanes are added at the end.

use super::vector::{Sums, Vector, add_ways};
use crate::matmul::matrix::Product;
use crate::simd::prefetch;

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
            // Down the rows, the times share out the fetching of the next columns.
            let next = dots.b.from(0, COLUMNS + 2 * time % COLUMNS);
            for vector in done..vectors {
                if ROWS > 2 && COLUMNS > 1 {
                    prefetch(next.at(0, 0).wrapping_add(vector * V::BYTES));
                    prefetch(next.at(0, 1).wrapping_add(vector * V::BYTES));
                }
                add_products(&mut sums, &dots, vector, None);
            }
            if rest > 0 {
                add_products(&mut sums, &dots, vectors, Some(V::mask(rest)));
            }
            for row in 0..ROWS {
                store_sums(sums[row], dots.c.at(row, 0), dots.accumulate);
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
    // SAFETY: the caller guarantees it.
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

/// Stores the sum of each vector's lanes. Several are summed at once, by interleaving them as they are halved.
///
/// # Safety
/// The CPU has `V`'s instruction set, and `COLUMNS` elements are writable.
#[inline(always)]
unsafe fn store_sums<V: Vector, const COLUMNS: usize>(sums: [V; COLUMNS], to: *mut u8, accumulate: bool) {
    const { assert!(COLUMNS <= 4 && COLUMNS <= V::LANES) };
    // SAFETY: the caller guarantees it.
    unsafe {
        if COLUMNS == 1 {
            return sums[0].store_sum(to, accumulate);
        }
        let mut totals = match COLUMNS {
            2 => halve(sums[0], sums[1]),
            _ => halve(halve(sums[0], sums[2]), halve(sums[1], sums[COLUMNS - 1])),
        };
        for half in [8, 4, 2] {
            if COLUMNS <= half && half < V::LANES {
                totals = totals.add(totals.rotate(half));
            }
        }
        let mask = V::mask(COLUMNS);
        (if accumulate { totals.add(V::load_part(to, mask)) } else { totals }).store_part(to, mask);
    }
}

/// Half as many terms of each sum: those of `a` in the even lanes, and those of `b` in the odd ones.
#[inline(always)]
fn halve<V: Vector>(a: V, b: V) -> V {
    let [low, high] = a.interleave(b);
    low.add(high)
}
