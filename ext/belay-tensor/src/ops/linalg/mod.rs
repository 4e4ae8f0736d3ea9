//! Linear algebra.

mod norm;

use belay_core::{DType, Device, Layout, Result, bail, broadcast_shapes, checked_size, error};
pub use belay_linalg::Extent;
use belay_linalg::{Problem, Routine};
pub use norm::{Order, norm};

use crate::dispatch::apply_on;
use crate::primitive::Primitive;
use crate::{Array, Call, Operand};

/// As in NumPy, an array of integers or booleans counts as `float64`.
fn result_dtype(operands: &[&Operand]) -> DType {
    let common = Operand::common_dtype(operands.iter().copied());
    let mut dtypes = operands.iter().filter_map(|operand| operand.strong_dtype()).chain([common]);
    if dtypes.all(DType::is_float) { common } else { DType::F64 }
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
    let (dtype, b_shape) = (result_dtype.widened(), b.map(Operand::shape));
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
    let problem = Problem { routine, rows, columns, sides, dtype };
    for shape in problem.results() {
        Array::check_fits(&[&batch[..], &shape].concat(), dtype, Device::Cpu)?;
    }
    let inputs = operands.iter().zip([columns, sides]).map(|(operand, columns)| {
        let shape = [&batch[..], &[rows, columns]].concat();
        checked_size(&shape)?;
        let array = operand.to_argument(result_dtype)?.unbroadcast().cast(call, dtype)?;
        (if array.ndim() == 1 { array.with_new_axis(1) } else { array }).broadcast(&shape)
    });
    let mut results = apply_on(call, call.device(), Primitive::Linalg(problem), inputs.collect::<Result<_>>()?, None)?;
    if matches!(b_shape, Some([_])) {
        results[0] = results[0].viewed(Layout::contiguous(&results[0].shape()[..results[0].ndim() - 1]));
    }
    results.iter().map(|result| result.cast(call, result_dtype)).collect()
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
    compute_one(call, Routine::Determinant, a, None)
}

pub fn cholesky(call: &Call, a: &Operand, upper: bool) -> Result<Array> {
    check_square(a)?;
    compute_one(call, Routine::Cholesky { upper }, a, None)
}

/// Q, if it has an extent, and R.
pub fn qr(call: &Call, a: &Operand, extent: Option<Extent>) -> Result<Vec<Array>> {
    Ok(compute(call, Routine::Qr(extent), a, None)?.into_iter().rev().collect())
}

/// U, the singular values and Vᵀ; or the values alone, if the vectors have no extent.
pub fn svd(call: &Call, a: &Operand, vectors: Option<Extent>) -> Result<Vec<Array>> {
    let mut results = compute(call, Routine::Svd(vectors), a, None)?;
    results.swap(0, vectors.is_some().into());
    Ok(results)
}

/// The eigenvalues and the eigenvectors.
pub fn eigh(call: &Call, a: &Operand, upper: bool) -> Result<Vec<Array>> {
    check_square(a)?;
    compute(call, Routine::Eigh { upper }, a, None)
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
