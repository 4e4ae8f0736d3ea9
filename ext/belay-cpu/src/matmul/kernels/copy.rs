//! Moving elements: into packed form, and from one slice's sums to another's.

use super::vector::{MAX_LANES, Vector};
use crate::matmul::matrix::{Matrix, pieces};
use crate::simd::prefetch;

/// Copies a matrix, and pads each of the copy's rows with zeros to whole vectors.
///
/// # Safety
/// The CPU has `V`'s instruction set, `from` is readable, and `to` has adjacent columns and space for the padding.
#[inline(always)]
pub unsafe fn copy<V: Vector>(&from: &Matrix, &to: &Matrix, rows: usize, columns: usize) {
    let bytes = size_of::<V::Element>();
    let (vectors, rest) = (columns / V::LANES, columns % V::LANES);
    // SAFETY: only the elements of the two matrices, and that padding, are touched.
    unsafe {
        if from.column_step == bytes as isize {
            for row in 0..rows {
                let (source, target) = (from.at(row, 0), to.at(row, 0));
                for offset in (0..vectors).map(|vector| vector * V::BYTES) {
                    prefetch(from.at(row + 8, 0).wrapping_add(offset));
                    V::load(source.add(offset)).store(target.add(offset));
                }
                if rest > 0 {
                    V::load_part(source.add(vectors * V::BYTES), V::mask(rest)).store(target.add(vectors * V::BYTES));
                }
            }
        } else if V::HAS_MASKS && from.row_step == bytes as isize && rows > 1 && rows * columns > 2 * V::LANES {
            for columns in pieces(columns, V::LANES) {
                for rows in pieces(rows, V::LANES) {
                    let (from, to) = (from.from(rows.start, columns.start), to.from(rows.start, columns.start));
                    transpose::<V>(from, to, rows.len(), columns.len());
                }
            }
        } else {
            for columns in pieces(columns, 64) {
                for row in 0..rows {
                    if rest > 0 && columns.end > vectors * V::LANES {
                        V::zero().store(to.at(row, vectors * V::LANES));
                    }
                    let target = to.at(row, 0).cast::<V::Element>();
                    for column in columns.clone() {
                        target.add(column).write(from.at(row, column).cast::<V::Element>().read());
                    }
                }
            }
        }
    }
}

/// # Safety
/// As for [`copy`], for at most a vector's lanes each way, and the rows of `from` are adjacent.
#[inline(always)]
unsafe fn transpose<V: Vector>(from: Matrix, to: Matrix, rows: usize, columns: usize) {
    // SAFETY: the caller guarantees it.
    unsafe {
        let (mask, half) = (V::mask(rows), V::LANES / 2);
        let mut square = [V::zero(); MAX_LANES];
        for column in 0..V::LANES {
            if column < columns {
                prefetch(from.at(0, column + V::LANES));
                square[column] = V::load_part(from.at(0, column), mask);
            }
        }
        // Each perfect shuffle rotates the bits of an element's position by one.
        for _ in 0..V::LANES.ilog2() {
            let before = square;
            for at in 0..half {
                [square[2 * at], square[2 * at + 1]] = before[at].interleave(before[at + half]);
            }
        }
        for row in 0..V::LANES {
            if row < rows {
                square[row].store(to.at(row, 0));
            }
        }
    }
}

/// Adds `count` elements at `terms` to those at `sums`.
///
/// # Safety
/// The CPU has `V`'s instruction set, and both have that many elements.
#[inline(always)]
pub unsafe fn add<V: Vector>(sums: *mut u8, terms: *mut u8, count: usize) {
    for lanes in pieces(count, V::LANES) {
        let offset = lanes.start * size_of::<V::Element>();
        // SAFETY: the mask covers only those elements.
        unsafe {
            let (to, mask) = (sums.add(offset), V::mask(lanes.len()));
            V::load_part(to, mask).add(V::load_part(terms.add(offset), mask)).store_part(to, mask);
        }
    }
}
