//! The matrices of arrays, and copying between them and those in scratch.

use std::marker::PhantomData;
use std::ops::Range;

use belay_core::{DType, Layout};
use belay_cpu::View;
use faer::{MatMut, MatRef};

use crate::matrix::Real;

/// The columns that a copy takes side by side, so that it uses whole cache lines on both sides of a transposition.
const BAND: usize = 64;

/// What an element of an array is in a real matrix in scratch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Real,
    /// x + iy is x above y.
    Stacked,
    /// x + iy is [[x, -y], [y, x]], which multiplies a stacked number as x + iy does.
    Block,
}

impl Form {
    /// The rows and columns that one element takes.
    fn shape(self) -> [usize; 2] {
        [1 + usize::from(self != Self::Real), 1 + usize::from(self == Self::Block)]
    }
}

/// An array of matrices, with their axes apart from the others.
pub struct Batch {
    starts: View,
    shape: [usize; 2],
    strides: [isize; 2],
    form: Form,
    to_imaginary: isize,
}

impl Batch {
    /// # Safety
    /// The dtype is `F32` or `F64`, and [`View`]'s contract holds while this lives. Only results are stored to. Unless
    /// the form is real, the last axis has length 2.
    pub unsafe fn new(view: &View, form: Form) -> Self {
        let Layout { shape, strides, offset } = &view.layout;
        let axes = shape.len() - 2 - usize::from(form != Form::Real);
        let starts = Layout { shape: shape[..axes].into(), strides: strides[..axes].into(), offset: *offset };
        let to_imaginary = strides.get(axes + 2).copied().unwrap_or(0);
        let (shape, strides) = ([shape[axes], shape[axes + 1]], [strides[axes], strides[axes + 1]]);
        Self { starts: view.with_layout(starts), shape, strides, form, to_imaginary }
    }

    /// That of the axes before the matrices'.
    pub fn shape(&self) -> &[usize] {
        &self.starts.layout.shape
    }

    pub fn matrix(&self, position: usize) -> Matrix<'_> {
        let &Self { ref starts, shape, strides, form, to_imaginary } = self;
        assert!(position < starts.layout.size());
        Matrix {
            start: starts.at(starts.layout.offset_of(position)),
            dtype: starts.dtype,
            shape,
            strides,
            form,
            to_imaginary,
            ..Matrix::EMPTY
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
    form: Form,
    /// The stride from a real part to its imaginary part.
    to_imaginary: isize,
    is_conjugated: bool,
    batch: PhantomData<&'a Batch>,
}

/// The operands and results of one position in a batch. Those that the routine lacks are empty.
pub struct Item<'a> {
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
    pub results: [Matrix<'a>; 3],
}

impl Matrix<'_> {
    pub const EMPTY: Self = Self {
        start: std::ptr::null_mut(),
        dtype: DType::F64,
        shape: [0; 2],
        strides: [0; 2],
        form: Form::Real,
        to_imaginary: 0,
        is_conjugated: false,
        batch: PhantomData,
    };

    fn transposed_if(self, is_wanted: bool) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        if is_wanted { Self { shape: [columns, rows], strides: [across, down], ..self } } else { self }
    }

    pub fn conjugated_if(self, is_wanted: bool) -> Self {
        Self { is_conjugated: self.is_conjugated != is_wanted, ..self }
    }

    /// The conjugate transpose.
    pub fn adjoint_if(self, is_wanted: bool) -> Self {
        self.transposed_if(is_wanted).conjugated_if(is_wanted)
    }

    /// Reverses the order of the rows, of the columns, or of both.
    pub fn reversed_if(mut self, are_wanted: [bool; 2]) -> Self {
        for axis in (0..2).filter(|&axis| are_wanted[axis]) {
            self = self.moved((self.shape[axis] as isize - 1) * self.strides[axis]);
            self.strides[axis] *= -1;
        }
        self
    }

    fn moved(self, elements: isize) -> Self {
        Self { start: self.start.wrapping_offset(elements * self.dtype.size() as isize), ..self }
    }

    /// They are counted as in scratch.
    pub fn columns(self, columns: Range<usize>) -> Self {
        let [_, width] = self.form.shape();
        let [start, end] = [columns.start, columns.end].map(|column| column / width);
        assert!(start <= end && end <= self.shape[1] && columns == (start * width..end * width));
        Self { shape: [self.shape[0], end - start], ..self.moved(start as isize * self.strides[1]) }
    }

    /// Whether its elements are closer within a column than within a row.
    fn is_by_columns(self) -> bool {
        self.shape[1] == 1 || (self.shape[0] > 1 && self.strides[0].abs() < self.strides[1].abs())
    }

    /// Each real matrix that a matrix in scratch interleaves: the part of this that it is, its sign, and its offset and
    /// strides in scratch. The first two are all that a store needs.
    fn parts(
        self,
        scratch: (usize, usize),
        [down, across]: [isize; 2],
    ) -> impl Iterator<Item = (Self, f64, isize, [isize; 2])> {
        let [height, width] = self.form.shape();
        assert!(scratch == (self.shape[0] * height, self.shape[1] * width));
        let (imaginary, sign) = (self.moved(self.to_imaginary), if self.is_conjugated { -1.0 } else { 1.0 });
        let mut strides = [down * height as isize, across * width as isize];
        let is_by_columns = self.is_by_columns();
        strides.rotate_left(is_by_columns.into());
        let parts = [(self, 1.0, 0), (imaginary, sign, down), (imaginary, -sign, across), (self, 1.0, down + across)];
        parts
            .into_iter()
            .take(height * width)
            .map(move |(of, sign, offset)| (of.transposed_if(is_by_columns), sign, offset, strides))
    }

    pub fn load<T: Real>(self, to: MatMut<T>) {
        for (part, sign, offset, strides) in self.parts(to.shape(), [to.row_stride(), to.col_stride()]) {
            let to = (to.as_ptr_mut().wrapping_offset(offset), strides);
            // SAFETY: the caller of `Batch::new` guarantees it, and the shapes agree.
            unsafe {
                match self.dtype {
                    DType::F32 => copy::<f32, T>(part.shape, (part.start.cast(), part.strides), to, sign),
                    _ => copy::<f64, T>(part.shape, (part.start.cast(), part.strides), to, sign),
                }
            }
        }
    }

    pub fn store<T: Real>(self, from: MatRef<T>) {
        self.store_scaled(from, 1.0);
    }

    pub fn store_scaled<T: Real>(self, from: MatRef<T>, factor: f64) {
        for (part, sign, offset, strides) in self.parts(from.shape(), [from.row_stride(), from.col_stride()]).take(2) {
            let (from, factor) = ((from.as_ptr().wrapping_offset(offset), strides), factor * sign);
            // SAFETY: the caller of `Batch::new` guarantees it, and the shapes agree.
            unsafe {
                match self.dtype {
                    DType::F32 => copy::<T, f32>(part.shape, from, (part.start.cast(), part.strides), factor),
                    _ => copy::<T, f64>(part.shape, from, (part.start.cast(), part.strides), factor),
                }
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
