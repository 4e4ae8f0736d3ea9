//! A determinant from the pivots of an elimination.

use std::f64::consts::LN_2;

use faer::{MatRef, c64};

use crate::batch::Item;
use crate::problem::{Problem, Routine};

/// A fraction near 1 and a power of two, so that only the product itself can overflow or underflow.
fn split(value: c64) -> (c64, i32) {
    let (_, exponent) = libm::frexp(value.re.abs().max(value.im.abs()));
    (shifted(value, -exponent), exponent)
}

fn shifted(value: c64, exponent: i32) -> c64 {
    c64::new(libm::ldexp(value.re, exponent), libm::ldexp(value.im, exponent))
}

/// Stores the determinant, or its sign and the logarithm of its magnitude.
pub fn store(problem: &Problem, item: &Item, swaps: usize, pivots: impl Iterator<Item = c64> + Clone) {
    let sign = if swaps.is_multiple_of(2) { 1.0 } else { -1.0 };
    let is_singular = pivots.clone().any(|pivot| pivot == 0.0.into());
    let (fraction, exponent) =
        pivots.map(split).fold((c64::from(sign), 0i32), |(fraction, exponent), (factor, shift)| {
            // As a complex number, an infinite real pivot would give NaN.
            let product = if problem.is_complex { fraction * factor } else { (fraction.re * factor.re).into() };
            let (fraction, carry) = split(product);
            (fraction, exponent.saturating_add(shift + carry))
        });
    let magnitude = if is_singular { 0.0 } else { libm::hypot(fraction.re, fraction.im) };
    let is_logarithm = matches!(problem.routine, Routine::Determinant { logarithm: true });
    let first = match is_logarithm {
        _ if is_singular => 0.0.into(),
        true if !problem.is_complex => fraction.re.signum().into(),
        true => fraction / magnitude,
        false => shifted(fraction, exponent),
    };
    let store =
        |at: usize, parts: &[f64]| item.results[at].store(MatRef::from_column_major_slice(parts, parts.len(), 1));
    store(0, &[first.re, first.im][..1 + usize::from(problem.is_complex)]);
    if is_logarithm {
        store(1, &[magnitude.ln() + f64::from(exponent) * LN_2]);
    }
}
