//! Linear algebra.

mod norm;

use belay_core::{DType, Device, Layout, Result, bail, broadcast_shapes, checked_size, error};
pub use belay_linalg::Extent;
use belay_linalg::{Problem, Routine};
pub use norm::{Order, norm};

use super::complex::{from_pairs, to_pairs};
use super::view::swapaxes;
use crate::dispatch::apply_on;
use crate::primitive::Primitive;
use crate::{Array, Call, Operand};

/// As in NumPy, an array of integers or booleans counts as `float64`.
fn result_dtype(operands: &[&Operand]) -> DType {
    let common = Operand::common_dtype(operands.iter().copied());
    let mut dtypes = operands.iter().filter_map(|operand| operand.strong_dtype()).chain([common]);
    if dtypes.all(DType::is_inexact) { common } else { common.promote(DType::F64) }
}

/// The batch axes, the rows and the columns.
fn split_shape(shape: &[usize]) -> Result<(&[usize], usize, usize)> {
    match shape {
        [batch @ .., rows, columns] => Ok((batch, *rows, *columns)),
        _ => bail!(Shape, "expected a matrix or a batch of matrices, not shape {shape:?}"),
    }
}

fn check_square(a: &Operand) -> Result<()> {
    let (_, rows, columns) = split_shape(a.shape())?;
    if rows != columns {
        bail!(Shape, "expected a square matrix or a batch of them, not shape {:?}", a.shape());
    }
    Ok(())
}

/// Runs a routine on `a` and any right-hand sides, which may be one vector. Returns the routine's results.
fn compute(call: &Call, routine: Routine, a: &Operand, b: Option<&Operand>) -> Result<Vec<Array>> {
    let operands: Vec<_> = [a].into_iter().chain(b).collect();
    let (result_dtype, (a_batch, rows, columns)) = (result_dtype(&operands), split_shape(a.shape())?);
    let (is_complex, b_shape) = (result_dtype.is_complex(), b.map(Operand::shape));
    let dtype = result_dtype.part().widened();
    let mismatch = || {
        let b_shape = b_shape.unwrap_or_default();
        error!(Shape, "a right-hand side of shape {b_shape:?} does not fit a matrix of shape {:?}", a.shape())
    };
    let (batch, sides) = match b_shape {
        None => (a_batch.into(), 0),
        Some(&[length]) if length == rows => (a_batch.into(), 1),
        Some([b_batch @ .., length, sides]) if *length == rows => {
            (broadcast_shapes(a_batch, b_batch).map_err(|_| mismatch())?, *sides)
        }
        Some(_) => return Err(mismatch()),
    };
    let problem = Problem { routine, rows, columns, sides, dtype, is_complex };
    let computed = |is_complex| if is_complex { dtype.to_complex() } else { dtype };
    for (at, shape) in problem.results().iter().enumerate() {
        let parts = &[2][..problem.gives_complex(at).into()];
        Array::check_fits(&[&batch[..], shape, parts].concat(), dtype, Device::Cpu)?;
    }
    let inputs = operands.iter().zip([columns, sides]).map(|(operand, columns)| {
        let shape = [&batch[..], &[rows, columns], &[2][..is_complex.into()]].concat();
        checked_size(&shape)?;
        let array = operand.to_argument(result_dtype)?.unbroadcast().cast(call, computed(is_complex))?;
        let array = if array.ndim() == 1 { array.with_new_axis(1) } else { array };
        (if is_complex { to_pairs(call, &array)? } else { array }).broadcast(&shape)
    });
    let results = apply_on(call, call.device(), Primitive::Linalg(problem), inputs.collect::<Result<_>>()?, None)?;
    let finish = |(at, result): (usize, &Array)| {
        let result = if problem.gives_complex(at) {
            from_pairs(call, result)?
        } else {
            result.cast(call, result_dtype.part())?
        };
        let axes = result.ndim() - usize::from(matches!(b_shape, Some([_])));
        Ok(result.viewed(Layout::contiguous(&result.shape()[..axes])))
    };
    results.iter().enumerate().map(finish).collect()
}

fn compute_one(call: &Call, routine: Routine, a: &Operand, b: Option<&Operand>) -> Result<Array> {
    compute(call, routine, a, b).map(|mut results| results.swap_remove(0))
}

pub fn solve(call: &Call, a: &Operand, b: &Operand) -> Result<Array> {
    check_square(a)?;
    compute_one(call, Routine::Solve, a, Some(b))
}

pub fn inv(call: &Call, a: &Operand) -> Result<Array> {
    check_square(a)?;
    compute_one(call, Routine::Inverse, a, None)
}

pub fn det(call: &Call, a: &Operand) -> Result<Array> {
    check_square(a)?;
    compute_one(call, Routine::Determinant { logarithm: false }, a, None)
}

/// The determinant's sign, and the logarithm of its magnitude.
pub fn slogdet(call: &Call, a: &Operand) -> Result<Vec<Array>> {
    check_square(a)?;
    compute(call, Routine::Determinant { logarithm: true }, a, None)
}

/// How `solve_triangular` reads its matrix. `lower` is the triangle before any transposition.
#[derive(Clone, Copy)]
pub struct Triangle {
    pub lower: bool,
    pub unit_diagonal: bool,
    pub transpose: bool,
    pub conjugate: bool,
}

pub fn solve_triangular(call: &Call, a: &Operand, b: &Operand, triangle: Triangle) -> Result<Array> {
    check_square(a)?;
    let Triangle { lower, unit_diagonal, transpose, conjugate } = triangle;
    let routine = Routine::Triangular { lower: lower != transpose, unit_diagonal, conjugate };
    if !transpose {
        return compute_one(call, routine, a, Some(b));
    }
    let transposed = swapaxes(&a.to_argument(result_dtype(&[a, b]))?, -1, -2)?;
    compute_one(call, routine, &Operand::Array(transposed), Some(b))
}

pub fn cholesky(call: &Call, a: &Operand, upper: bool) -> Result<Array> {
    check_square(a)?;
    compute_one(call, Routine::Cholesky { upper }, a, None)
}

/// Q, if it has an extent, and R.
pub fn qr(call: &Call, a: &Operand, extent: Option<Extent>) -> Result<Vec<Array>> {
    Ok(compute(call, Routine::Qr(extent), a, None)?.into_iter().rev().collect())
}

/// U, the singular values and Vᴴ; or the values alone, if the vectors have no extent.
pub fn svd(call: &Call, a: &Operand, vectors: Option<Extent>) -> Result<Vec<Array>> {
    let mut results = compute(call, Routine::Svd(vectors), a, None)?;
    results.swap(0, vectors.is_some().into());
    Ok(results)
}

/// The eigenvalues and any eigenvectors.
pub fn eigh(call: &Call, a: &Operand, upper: bool, vectors: bool) -> Result<Vec<Array>> {
    check_square(a)?;
    compute(call, Routine::Eigh { upper, vectors }, a, None)
}

/// The eigenvalues and any eigenvectors, which are complex whatever the matrix.
pub fn eig(call: &Call, a: &Operand, vectors: bool) -> Result<Vec<Array>> {
    check_square(a)?;
    compute(call, Routine::Eig { vectors }, a, None)
}

pub fn pinv(call: &Call, a: &Operand, rcond: f64) -> Result<Array> {
    if rcond.is_nan() || rcond < 0.0 {
        bail!(Argument, "rcond must be 0 or more, not {rcond}");
    }
    compute_one(call, Routine::PseudoInverse { cutoff: rcond }, a, None)
}

pub fn lstsq(call: &Call, a: &Operand, b: &Operand, rcond: Option<f64>) -> Result<Array> {
    let (&[rows, columns], [_] | [_, _]) = (a.shape(), b.shape()) else {
        bail!(Shape, "lstsq takes a matrix and a vector or matrix, not shapes {:?} and {:?}", a.shape(), b.shape());
    };
    let cutoff = match rcond {
        None => f64::EPSILON * rows.max(columns) as f64,
        Some(rcond) if rcond.is_nan() => bail!(Argument, "rcond must be a number, not NaN"),
        Some(rcond) if rcond > 0.0 && rcond < 1.0 => rcond,
        // LAPACK's rule, and so NumPy's.
        Some(_) => f64::EPSILON / 2.0,
    };
    compute_one(call, Routine::LeastSquares { cutoff }, a, Some(b))
}
