//! Error bounds, in units in the last place (ULP), against libm's `f64` functions.

use belay_core::{DType, Op};

use crate::{FLOATS, function, identical, rounded, samples};

/// The `libm` crate, but for the functions where it is too far out to judge by.
mod reference {
    pub use libm::*;

    pub use crate::activations::{gelu, gelu_tanh, sigmoid, silu};

    /// The crate gives numbers for some large negative operands.
    pub fn acosh(x: f64) -> f64 {
        if x < 1.0 { f64::NAN } else { libm::acosh(x) }
    }

    /// The crate's is up to 2 ULP out. This divides expm1(2x) by expm1(2x) + 2 with no rounding before the last.
    pub fn tanh(x: f64) -> f64 {
        let grown = expm1(2.0 * x.abs().clamp(0.0, 30.0));
        let sum = grown + 2.0;
        let (quotient, lost) = (grown / sum, grown.max(2.0) - sum + grown.min(2.0));
        (quotient + (quotient.mul_add(-sum, grown) - quotient * lost) / sum).copysign(x)
    }

    /// The system's: the crate is hundreds of ULP out for bases near 1 with exponents beyond 2^31.
    pub fn pow(a: f64, b: f64) -> f64 {
        // Some systems tell signalling NaNs apart, which C99 does not.
        if a == 1.0 || b == 0.0 { 1.0 } else { a.powf(b) }
    }
}

/// Infinite if a sign is wrong, or a NaN, an overflow or an exact zero is missed.
fn ulps(dtype: DType, actual: f64, expected: f64) -> f64 {
    let least = samples::extremes(dtype)[0];
    let nearest = rounded(dtype, expected);
    if nearest.is_nan() || nearest.is_infinite() || expected == 0.0 {
        return if identical(actual, nearest) { 0.0 } else { f64::INFINITY };
    }
    if actual.is_nan() || actual.is_sign_negative() != expected.is_sign_negative() {
        return f64::INFINITY;
    }
    let precision = if dtype == DType::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let unit = libm::ldexp(1.0, libm::ilogb(expected) + 1 - precision as i32).max(least);
    (actual - expected).abs() / unit
}

fn check(op: Op, dtype: DType, bound: f64, reference: fn(f64, f64) -> f64, operands: impl Iterator<Item = (f64, f64)>) {
    let call = function(op, dtype).call;
    let errors = operands.map(|(a, b)| (ulps(dtype, call(a, b), reference(a, b)), a, b));
    let (worst, a, b) = errors.max_by(|x, y| x.0.total_cmp(&y.0)).unwrap();
    let report = format!("{} in {dtype}: {worst:.2} ULP at {:?}", op.name(), &[a, b][..op.arity()]);
    println!("{report}");
    assert!(worst <= bound, "{report} gives {:e} for {:e}; the bound is {bound}", call(a, b), reference(a, b));
}

/// Bases whose logarithm is hardest to get right, with exponents that take the power across the whole range.
fn extreme_powers(dtype: DType) -> impl Iterator<Item = (f64, f64)> {
    let reach = 1.0 - samples::extremes(dtype)[0].ln();
    let bases = [1e-5, 0.45, 5.0].into_iter().flat_map(|spread| samples::within(spread, 0)).map(f64::exp);
    let logs = (0..3).flat_map(move |_| samples::within(reach, 1));
    bases
        .map(move |base| rounded(dtype, base))
        .zip(logs)
        .map(move |(base, log)| (base, rounded(dtype, log / base.ln())))
}

macro_rules! bounds {
    ($($name:ident $op:ident $arity:tt $bounds:expr;)*) => {$(
        #[test]
        fn $name() {
            for (dtype, bound) in FLOATS.into_iter().zip($bounds) {
                bounds!(@$arity $name, Op::$op, dtype, bound);
            }
        }
    )*};
    (@1 $name:ident, $op:expr, $dtype:ident, $bound:ident) => {
        check($op, $dtype, $bound, |x, _| reference::$name(x), samples::singles($dtype).map(|x| (x, 0.0)))
    };
    (@2 $name:ident, $op:expr, $dtype:ident, $bound:ident) => {
        check($op, $dtype, $bound, reference::$name, samples::couples($dtype).chain(extreme_powers($dtype)))
    };
}

// The function, its arity, and its bounds for f32 and f64.
bounds! {
    exp Exp 1 [1.0, 1.0];
    expm1 Expm1 1 [2.0, 2.0];
    log Log 1 [1.5, 1.0];
    log1p Log1p 1 [2.0, 2.0];
    log2 Log2 1 [2.5, 2.0];
    log10 Log10 1 [2.5, 2.0];
    sin Sin 1 [2.0, 2.0];
    cos Cos 1 [2.0, 2.0];
    tan Tan 1 [3.5, 3.0];
    asin Asin 1 [2.5, 2.0];
    acos Acos 1 [1.5, 1.0];
    atan Atan 1 [2.5, 2.0];
    sinh Sinh 1 [2.5, 3.0];
    cosh Cosh 1 [2.5, 2.0];
    tanh Tanh 1 [3.0, 3.0];
    asinh Asinh 1 [3.0, 3.0];
    acosh Acosh 1 [3.0, 3.0];
    atanh Atanh 1 [3.0, 3.0];
    erf Erf 1 [2.5, 3.0];
    sigmoid Sigmoid 1 [2.5, 3.0];
    silu Silu 1 [3.5, 4.0];
    gelu Gelu 1 [6.0, 8.0];
    gelu_tanh GeluTanh 1 [4.0, 5.0];
    pow Pow 2 [1.0, 1.0];
    atan2 Atan2 2 [2.5, 2.0];
    hypot Hypot 2 [1.5, 1.0];
}
