//! Cuts a shape into equal boxes, called cells, of which those at the far edges may be smaller.

use belay_core::Shape;

/// Cuts fall on multiples of this many elements where they can, to keep vectors whole and aligned.
const ALIGNMENT: usize = 64;

/// Sets `cell` to the largest run of `shape`, in row-major order, that is a box of at most `budget` elements. Returns
/// how many times that box would fit into the budget if it is the whole shape, and 1 otherwise.
#[inline]
pub(crate) fn fit(cell: &mut [usize], shape: &[usize], mut budget: usize) -> usize {
    for (extent, &length) in cell.iter_mut().zip(shape).rev() {
        *extent = if length <= budget { length } else { even_share(length, budget) };
        budget = if length <= budget { budget / length } else { 1 };
    }
    budget
}

/// A part of at most `limit` that divides `length` into as few parts as can be, with no sliver at the end.
fn even_share(length: usize, limit: usize) -> usize {
    let unit = if limit >= ALIGNMENT { ALIGNMENT } else { 1 };
    length.div_ceil(length.div_ceil(limit / unit * unit)).next_multiple_of(unit)
}

/// A cell of at most `budget` elements: a row-major run, or else about as long on the axis `across` as on the last.
#[inline]
pub(crate) fn cell_shape(shape: &[usize], budget: usize, across: Option<usize>) -> Shape {
    let mut cell = Shape::from_slice(shape);
    match across {
        _ if shape.iter().product::<usize>() <= budget => {}
        None => _ = fit(&mut cell, shape, budget),
        Some(axis) => {
            let side = 1 << (budget.ilog2() / 2);
            let height = shape[axis].min((budget / shape[shape.len() - 1] / side).max(1) * side);
            let mut others = Shape::from_slice(shape);
            others[axis] = 1;
            fit(&mut cell, &others, budget / height);
            cell[axis] = height;
        }
    }
    cell
}

#[inline]
pub(crate) fn cell_count(shape: &[usize], cell: &[usize]) -> usize {
    shape
        .iter()
        .zip(cell)
        .map(|(&length, &extent)| if length == extent { 1 } else { length.div_ceil(extent) })
        .product()
}

/// Finds the cell at `index` in row-major order, and writes its first position and its shape.
pub(crate) fn locate(shape: &[usize], cell: &[usize], mut index: usize, origin: &mut [usize], extents: &mut [usize]) {
    for axis in (0..shape.len()).rev() {
        origin[axis] = 0;
        if index != 0 {
            let count = shape[axis].div_ceil(cell[axis]);
            (origin[axis], index) = (index % count * cell[axis], index / count);
        }
        extents[axis] = cell[axis].min(shape[axis] - origin[axis]);
    }
}

/// Moves `origin` to the next cell's, along the axis `first` before any other. Returns false after the last.
#[inline(always)]
pub(super) fn advance(shape: &[usize], cell: &[usize], origin: &mut [usize], first: Option<usize>) -> bool {
    let mut step = |axis: usize| {
        let next = origin[axis] + cell[axis];
        origin[axis] = if next < shape[axis] { next } else { 0 };
        next < shape[axis]
    };
    first.is_some_and(&mut step) || (0..shape.len()).rev().any(|axis| Some(axis) != first && step(axis))
}
