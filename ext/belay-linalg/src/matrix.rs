//! Matrices in scratch.

use std::ops::Mul;

use belay_core::{Result, bail};
use faer::prelude::ReborrowMut;
use faer::traits::RealField;
use faer::{MatMut, MatRef, c64};

use crate::scalar::Scalar;
use crate::workspace::Plain;

pub trait Real: RealField + Plain + Mul<Output = Self> {
    const EPSILON: f64;

    fn of(value: f64) -> Self;
    fn widened(self) -> f64;
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;

    fn of(value: f64) -> Self {
        value as f32
    }

    fn widened(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;

    fn of(value: f64) -> Self {
        value
    }

    fn widened(self) -> f64 {
        self
    }
}

/// The columns of a matrix in scratch.
#[inline(always)]
pub fn columns<'a, T>(matrix: MatMut<'a, T>) -> impl Iterator<Item = &'a mut [T]> {
    matrix.col_iter_mut().map(|column| column.try_as_col_major_mut().expect("scratch is by columns").as_slice_mut())
}

pub fn column<T>(matrix: MatMut<'_, T>, at: usize) -> &mut [T] {
    matrix.col_mut(at).try_as_col_major_mut().expect("scratch is by columns").as_slice_mut()
}

pub fn set_identity<T: Plain>(matrix: MatMut<T>) {
    for (at, column) in columns(matrix).enumerate() {
        column.fill(T::default());
        column.iter_mut().skip(at).take(1).for_each(|element| *element = T::ONE);
    }
}

pub fn clear_above_diagonal<T: Plain>(matrix: MatMut<T>) {
    for (at, column) in columns(matrix).enumerate() {
        column.iter_mut().take(at).for_each(|element| *element = T::default());
    }
}

pub fn convert<T: Scalar>(from: MatRef<T>, to: MatMut<c64>) {
    for (at, column) in columns(to).enumerate() {
        column.iter_mut().enumerate().for_each(|(row, element)| *element = from[(row, at)].into());
    }
}

/// Divides by the power of two that brings the greatest magnitude near 1, so that no square leaves the range of floats,
/// and returns that power. NaN and infinities, on which an iteration might never end, are an error.
pub fn normalize<T: Real>(mut matrix: MatMut<T>) -> Result<f64> {
    const EXPONENT: u64 = f64::INFINITY.to_bits();
    // The exponent is in the upper half of the bits, where a maximum is cheaper.
    let exponent = |element: &T| ((element.widened().to_bits() & EXPONENT) >> 32) as i32;
    let greatest =
        columns(matrix.rb_mut()).map(|column| column.iter().map(exponent).fold(0, i32::max)).fold(0, i32::max);
    let scale = f64::from_bits((greatest as u64) << 32).max(f64::MIN_POSITIVE);
    if scale.is_infinite() {
        bail!(LinAlg, "the matrix holds NaN or an infinity");
    }
    let factor = scale.recip();
    columns(matrix).flatten().for_each(|element| *element = T::of(element.widened() * factor));
    Ok(scale)
}
