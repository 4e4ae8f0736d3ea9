//! The matrices of arrays, and copying between them and those in scratch.

use std::marker::PhantomData;
use std::ops::Range;

use belay_core::{DType, Layout};
use belay_cpu::View;
use faer::{MatMut, MatRef};

use crate::matrix::Real;

/// The columns that a copy takes side by side, so that it uses whole cache lines on both sides of a transposition.
const BAND: usize = 64;

/// An array of matrices, with its last two axes apart from the others.
pub struct Batch {
    starts: View,
    shape: [usize; 2],
    strides: [isize; 2],
}

impl Batch {
    /// # Safety
    /// The dtype is `F32` or `F64`, and [`View`]'s contract holds while this lives. Only results are stored to.
    pub unsafe fn new(view: &View) -> Self {
        let Layout { shape, strides, offset } = &view.layout;
        let axes = shape.len() - 2;
        let starts = Layout { shape: shape[..axes].into(), strides: strides[..axes].into(), offset: *offset };
        let (shape, strides) = ([shape[axes], shape[axes + 1]], [strides[axes], strides[axes + 1]]);
        Self { starts: view.with_layout(starts), shape, strides }
    }

    /// That of the axes before the matrices'.
    pub fn shape(&self) -> &[usize] {
        &self.starts.layout.shape
    }

    pub fn matrix(&self, position: usize) -> Matrix<'_> {
        let &Self { ref starts, shape, strides } = self;
        assert!(position < starts.layout.size());
        Matrix {
            start: starts.at(starts.layout.offset_of(position)),
            dtype: starts.dtype,
            shape,
            strides,
            batch: PhantomData,
        }
    }
}

/// One matrix of an array.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    start: *mut u8,
    dtype: DType,
    shape: [usize; 2],
    strides: [isize; 2],
    batch: PhantomData<&'a Batch>,
}

/// The operands and results of one position in a batch. Those that the routine lacks are empty.
pub struct Item<'a> {
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
    pub results: [Matrix<'a>; 3],
}

impl Matrix<'_> {
    pub const EMPTY: Self =
        Self { start: std::ptr::null_mut(), dtype: DType::F64, shape: [0; 2], strides: [0; 2], batch: PhantomData };

    pub fn transposed_if(self, is_wanted: bool) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        if is_wanted { Self { shape: [columns, rows], strides: [across, down], ..self } } else { self }
    }

    pub fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.end <= self.shape[1]);
        let start = self.start.wrapping_offset(columns.start as isize * self.strides[1] * self.dtype.size() as isize);
        Self { start, shape: [self.shape[0], columns.len()], ..self }
    }

    /// Whether its elements are closer within a column than within a row.
    fn is_by_columns(self) -> bool {
        self.shape[1] == 1 || (self.shape[0] > 1 && self.strides[0].abs() < self.strides[1].abs())
    }

    pub fn load<T: Real>(self, to: MatMut<T>) {
        assert!(self.shape == [to.nrows(), to.ncols()]);
        let this = self.transposed_if(self.is_by_columns());
        let to = if self.is_by_columns() { to.transpose_mut() } else { to };
        let to = (to.as_ptr_mut(), [to.row_stride(), to.col_stride()]);
        // SAFETY: the caller of `Batch::new` guarantees it, and the shapes agree.
        unsafe {
            match self.dtype {
                DType::F32 => copy::<f32, T>(this.shape, (this.start.cast(), this.strides), to, 1.0),
                _ => copy::<f64, T>(this.shape, (this.start.cast(), this.strides), to, 1.0),
            }
        }
    }

    pub fn store<T: Real>(self, from: MatRef<T>) {
        self.store_scaled(from, 1.0);
    }

    pub fn store_scaled<T: Real>(self, from: MatRef<T>, factor: f64) {
        assert!(self.shape == [from.nrows(), from.ncols()]);
        let this = self.transposed_if(self.is_by_columns());
        let from = if self.is_by_columns() { from.transpose() } else { from };
        let from = (from.as_ptr(), [from.row_stride(), from.col_stride()]);
        // SAFETY: the caller of `Batch::new` guarantees it, and the shapes agree.
        unsafe {
            match self.dtype {
                DType::F32 => copy::<T, f32>(this.shape, from, (this.start.cast(), this.strides), factor),
                _ => copy::<T, f64>(this.shape, from, (this.start.cast(), this.strides), factor),
            }
        }
    }
}

/// # Safety
/// Both addresses, with their strides, are of matrices of this shape, which share no element.
unsafe fn copy<S: Real, T: Real>(
    [rows, columns]: [usize; 2],
    (from, from_strides): (*const S, [isize; 2]),
    (to, to_strides): (*mut T, [isize; 2]),
    factor: f64,
) {
    // Scratch is laid out to be crossed. An array's rows are often a power of two apart, and would evict each other.
    for left in (0..columns).step_by(BAND) {
        for row in 0..rows {
            for column in left..columns.min(left + BAND) {
                let at = |[down, across]: [isize; 2]| row as isize * down + column as isize * across;
                // SAFETY: the caller guarantees it.
                unsafe { *to.offset(at(to_strides)) = T::of((*from.offset(at(from_strides))).widened() * factor) };
            }
        }
    }
}
