//! Float `div` and `mod` give the bits that NumPy gives.

use belay_core::{DType, Op};

use crate::{FLOATS, function, identical, rounded, samples};

/// NumPy's definition, from the exact remainder. Rounding each `f64` step again gives what `f32` arithmetic would.
fn reference(dtype: DType, a: f64, b: f64) -> (f64, f64) {
    let round = |x| rounded(dtype, x);
    let mut rest = libm::fmod(a, b);
    if b == 0.0 {
        return (a / b, rest);
    }
    let mut quotient = round(round(a - rest) / b);
    if rest == 0.0 {
        rest = 0f64.copysign(b);
    } else if (rest < 0.0) != (b < 0.0) {
        (quotient, rest) = (round(quotient - 1.0), round(rest + b));
    }
    let whole = quotient.floor() + if quotient - quotient.floor() > 0.5 { 1.0 } else { 0.0 };
    (if quotient == 0.0 { 0f64.copysign(a / b) } else { whole }, rest)
}

fn divmod(dtype: DType, a: f64, b: f64) -> (f64, f64) {
    ((function(Op::Div, dtype).call)(a, b), (function(Op::Mod, dtype).call)(a, b))
}

#[test]
fn agrees_with_the_definition() {
    for dtype in FLOATS {
        // Quotients of every length that are almost integers, which a division can round up.
        let multiples = samples::within(58.0, 0).zip(samples::within(9.0, 1)).flat_map(|(bits, b)| {
            let b = rounded(dtype, b);
            samples::around(dtype, bits.abs().exp2().round().copysign(bits) * b).map(move |a| (a, b))
        });
        for (a, b) in samples::couples(dtype).chain(multiples) {
            let (actual, expected) = (divmod(dtype, a, b), reference(dtype, a, b));
            assert!(
                identical(actual.0, expected.0) && identical(actual.1, expected.1),
                "{a:e} by {b:e} in {dtype} gives {actual:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn known_results() {
    assert_eq!(divmod(DType::F64, 1.0, 0.1), (9.0, 0.09999999999999995));
    for dtype in FLOATS {
        assert_eq!(divmod(dtype, -7.0, 2.0), (-4.0, 1.0));
        assert_eq!(divmod(dtype, 7.5, -2.0), (-4.0, -0.5));
        assert_eq!(divmod(dtype, -1e-30, 1.0), (-1.0, 1.0));
        assert_eq!(divmod(dtype, -3.0, f64::INFINITY), (-1.0, f64::INFINITY));
    }
}
