//! Batched matrix products.

#[cfg(test)]
mod tests;

use belay_core::{DType, Element, Job, Result, with_element};
use ndarray::{ArrayView2, ArrayViewMut2, Axis, LinalgScalar, ShapeBuilder};

use crate::View;

const TILE: usize = 128;
const DEPTH: usize = 1024;

/// `output = a · b`.
pub struct MatmulJob {
    a: View,
    b: View,
    output: View,
    sizes: [usize; 3],
    phases_begun: usize,
}

impl MatmulJob {
    /// # Safety
    /// [`View`]'s promise holds for `a` [..., m, k], `b` [..., k, n] and a contiguous `output` [..., m, n].
    pub unsafe fn new(a: View, b: View, output: View) -> Self {
        let row_axis = a.layout.ndim() - 2;
        let sizes = [a.layout.shape[row_axis], b.layout.shape[row_axis + 1], a.layout.shape[row_axis + 1]];
        Self { a, b, output, sizes, phases_begun: 0 }
    }

    fn tile<T: Element>(&self, chunk: usize, multiply: fn(ArrayView2<T>, ArrayView2<T>, ArrayViewMut2<T>)) {
        let [m, n, k] = self.sizes;
        let (down, across) = (m.div_ceil(TILE), n.div_ceil(TILE));
        let (item, i, j) = (chunk / across / down, chunk / across % down * TILE, chunk % across * TILE);
        let p = (self.phases_begun - 1) * DEPTH;
        let (rows, columns, depth) = (TILE.min(m - i), TILE.min(n - j), DEPTH.min(k - p));
        let start = self.output.first().cast::<T>().wrapping_add((item * m + i) * n + j);
        // SAFETY: the tile lies in the output and belongs to this chunk.
        let mut c = unsafe { ArrayViewMut2::from_shape_ptr((rows, columns).strides((n, 1)), start) };
        if p == 0 {
            c.fill(T::default());
        }
        if depth > 0 {
            let a = window(&self.a, (item * m + i) * k + p, [rows, depth]);
            multiply(a, window(&self.b, (item * k + p) * n + j, [depth, columns]), c);
        }
    }
}

fn window<T>(view: &View, flat: usize, shape: [usize; 2]) -> ArrayView2<'_, T> {
    let strides = [2, 1].map(|back| view.layout.strides[view.layout.ndim() - back]);
    let lowest: isize = (0..2).map(|axis| strides[axis].min(0) * (shape[axis] as isize - 1)).sum();
    let start = view.at(view.layout.offset_of(flat).wrapping_add_signed(lowest)).cast();
    // SAFETY: the window lies within the view.
    let mut window = unsafe { ArrayView2::from_shape_ptr(shape.strides(strides.map(isize::unsigned_abs)), start) };
    (0..2).filter(|&axis| strides[axis] < 0).for_each(|axis| window.invert_axis(Axis(axis)));
    window
}

fn floats<T: LinalgScalar>(a: ArrayView2<T>, b: ArrayView2<T>, mut c: ArrayViewMut2<T>) {
    ndarray::linalg::general_mat_mul(T::one(), &a, &b, T::one(), &mut c);
}

fn integers<T: Element>(a: ArrayView2<T>, b: ArrayView2<T>, mut c: ArrayViewMut2<T>) {
    for ((i, j), sum) in c.indexed_iter_mut() {
        let products = a.row(i).into_iter().zip(b.column(j)).map(|(x, y)| x.to_word().wrapping_mul(y.to_word()));
        *sum = T::from_u64(products.fold(sum.to_word(), u64::wrapping_add));
    }
}

impl Job for MatmulJob {
    fn next_phase(&mut self) -> Result<usize> {
        let [m, n, k] = self.sizes;
        let size = self.output.layout.size();
        if size == 0 || self.phases_begun * DEPTH >= k.max(1) {
            return Ok(0);
        }
        self.phases_begun += 1;
        Ok(size / (m * n) * m.div_ceil(TILE) * n.div_ceil(TILE))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match self.output.dtype {
            DType::F32 => self.tile::<f32>(chunk, floats),
            DType::F64 => self.tile::<f64>(chunk, floats),
            dtype => with_element!(dtype, T => self.tile::<T>(chunk, integers)),
        }
        Ok(())
    }
}
