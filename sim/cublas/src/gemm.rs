//! `C = alpha * A * B + beta * C`, for each matrix of a batch.

use std::ffi::c_void;

use half::{bf16, f16};
use sim_hooks::Span;

use crate::driver::{Error, require};
use crate::matrix::{Element, Matrix};

const COMPUTE_32F: u32 = 68;
const COMPUTE_32F_PEDANTIC: u32 = 69;
const COMPUTE_64F: u32 = 70;
const COMPUTE_64F_PEDANTIC: u32 = 71;

pub struct Gemm {
    a: Matrix,
    b: Matrix,
    c: Matrix,
    alpha: f64,
    beta: f64,
    batches: i64,
}

/// A matrix's first element, and the steps between its rows and between its columns.
type View<T> = (*mut T, isize, isize);

impl Gemm {
    /// # Safety
    /// `alpha` and `beta` must be null, or point to values of the compute type.
    pub unsafe fn new(
        [a, b, c]: [Matrix; 3],
        alpha: *const c_void,
        beta: *const c_void,
        batches: i64,
        compute_type: u32,
    ) -> Result<Self, Error> {
        require(batches >= 0 && !alpha.is_null() && !beta.is_null(), Error::InvalidValue)?;
        let is_double = a.element == Element::F64;
        let supported = match compute_type {
            COMPUTE_32F | COMPUTE_32F_PEDANTIC => !is_double && [a.element, Element::F32].contains(&c.element),
            COMPUTE_64F | COMPUTE_64F_PEDANTIC => is_double && c.element == Element::F64,
            _ => false,
        };
        require(supported && a.element == b.element, Error::NotSupported)?;
        // Products that share a result are undefined in the real library.
        require(batches <= 1 || c.batch_step != 0 || c.rows == 0 || c.columns == 0, Error::InvalidValue)?;
        // SAFETY: the caller guarantees it, and neither is null.
        let [alpha, beta] = [alpha, beta].map(|scalar| unsafe {
            if is_double { scalar.cast::<f64>().read_unaligned() } else { scalar.cast::<f32>().read_unaligned().into() }
        });
        Ok(Self { a, b, c, alpha, beta, batches })
    }

    /// None if there is nothing to do.
    pub fn spans(&self) -> Vec<Span> {
        if self.batches == 0 || self.c.rows == 0 || self.c.columns == 0 {
            return Vec::new();
        }
        let mut spans = vec![Span::write(self.c.extent(self.batches))];
        if self.depth() > 0 {
            spans.extend([&self.a, &self.b].map(|operand| Span::read(operand.extent(self.batches))));
        }
        spans
    }

    /// # Safety
    /// The spans must be mapped.
    pub unsafe fn run(&self) {
        for batch in 0..self.batches {
            // SAFETY: the spans cover every batch, and `new` checked the element types.
            unsafe {
                match self.a.element {
                    Element::F64 => self.multiply(self.views(batch)),
                    Element::F32 => self.run_widened(batch, |value: f32| value.into(), |value| value as f32),
                    Element::F16 => self.run_widened(batch, f16::to_f64, f16::from_f64),
                    Element::Bf16 => self.run_widened(batch, bf16::to_f64, bf16::from_f64),
                }
            }
        }
    }

    /// The length of each sum. With a zero alpha, A and B are not read.
    fn depth(&self) -> usize {
        if self.alpha == 0.0 { 0 } else { self.a.columns }
    }

    fn views<T>(&self, batch: i64) -> [View<T>; 3] {
        [&self.a, &self.b, &self.c].map(|matrix| view(matrix, batch))
    }

    /// Sums in `f64`, since it cannot know the real library's order.
    ///
    /// # Safety
    /// The spans must be mapped, and A and B must hold `T`.
    unsafe fn run_widened<T: Copy>(&self, batch: i64, widen: impl Fn(T) -> f64, narrow: impl Fn(f64) -> T) {
        // SAFETY: the caller guarantees it, and C holds `T` unless it holds `f32`.
        unsafe {
            let [a, b] = [&self.a, &self.b].map(|matrix| load(matrix, batch, self.depth() > 0, &widen));
            match self.c.element {
                Element::F32 => self.store_product(batch, [a, b], |value: f32| value.into(), |value| value as f32),
                _ => self.store_product(batch, [a, b], widen, narrow),
            }
        }
    }

    /// # Safety
    /// C must be mapped, and hold `T`.
    unsafe fn store_product<T: Copy>(
        &self,
        batch: i64,
        [mut a, mut b]: [Vec<f64>; 2],
        widen: impl Fn(T) -> f64,
        narrow: impl Fn(f64) -> T,
    ) {
        let dense = |values: &mut Vec<f64>, matrix: &Matrix| (values.as_mut_ptr(), 1, matrix.rows as isize);
        // SAFETY: the caller guarantees it, and all three copies are alive.
        unsafe {
            let mut c = load(&self.c, batch, self.beta != 0.0, widen);
            self.multiply([dense(&mut a, &self.a), dense(&mut b, &self.b), dense(&mut c, &self.c)]);
            self.c.elements::<T>(batch).zip(c).for_each(|(element, value)| *element = narrow(value));
        }
    }

    /// With a zero beta, C is not read.
    ///
    /// # Safety
    /// The views must be of valid matrices with the sizes of A, B and C.
    unsafe fn multiply(&self, [a, b, c]: [View<f64>; 3]) {
        let (m, k, n) = (self.c.rows, self.depth(), self.c.columns);
        // SAFETY: the caller guarantees it.
        unsafe { matrixmultiply::dgemm(m, k, n, self.alpha, a.0, a.1, a.2, b.0, b.1, b.2, self.beta, c.0, c.1, c.2) }
    }
}

fn view<T>(matrix: &Matrix, batch: i64) -> View<T> {
    (matrix.start(batch), matrix.row_step, matrix.column_step)
}

/// A matrix column by column, or zeros if it is not to be read.
///
/// # Safety
/// If it is read, it must be mapped and hold `T`.
unsafe fn load<T: Copy>(matrix: &Matrix, batch: i64, is_read: bool, widen: impl Fn(T) -> f64) -> Vec<f64> {
    // SAFETY: the caller guarantees it.
    matrix.elements::<T>(batch).map(|element| if is_read { widen(unsafe { *element }) } else { 0.0 }).collect()
}
