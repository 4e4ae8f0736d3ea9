//! Results that must have no error at all.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use belay_core::{DType, Op};

use crate::{FLOATS, function, identical, rounded, samples};

const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn check(op: Op, dtype: DType, a: f64, b: f64, expected: f64) {
    let actual = (function(op, dtype).call)(a, b);
    let operands = &[a, b][..op.arity()];
    assert!(identical(actual, rounded(dtype, expected)), "{}{operands:?} in {dtype} is {actual:?}", op.name());
}

#[test]
fn landmarks_of_unary_functions() {
    let landmarks: &[(Op, &[(f64, f64)])] = &[
        (Op::Exp, &[(0.0, 1.0), (-0.0, 1.0), (1.0, std::f64::consts::E), (-1e4, 0.0), (-INFINITY, 0.0)]),
        (Op::Expm1, &[(-50.0, -1.0), (-INFINITY, -1.0)]),
        (Op::Log, &[(1.0, 0.0), (2.0, std::f64::consts::LN_2)]),
        (Op::Sin, &[(FRAC_PI_2, 1.0), (-FRAC_PI_2, -1.0)]),
        (Op::Cos, &[(0.0, 1.0), (PI, -1.0), (2.0 * PI, 1.0)]),
        (Op::Asin, &[(1.0, FRAC_PI_2), (-1.0, -FRAC_PI_2)]),
        (Op::Acos, &[(1.0, 0.0), (0.0, FRAC_PI_2), (-1.0, PI)]),
        (Op::Atan, &[(1.0, FRAC_PI_4), (INFINITY, FRAC_PI_2), (-INFINITY, -FRAC_PI_2)]),
        (Op::Cosh, &[(0.0, 1.0)]),
        (Op::Tanh, &[(20.0, 1.0), (-1e30, -1.0), (INFINITY, 1.0)]),
        (Op::Erf, &[(6.0, 1.0), (-1e30, -1.0), (INFINITY, 1.0)]),
    ];
    for dtype in FLOATS {
        for &(op, points) in landmarks {
            points.iter().for_each(|&(x, y)| check(op, dtype, x, 0.0, y));
        }
    }
}

#[test]
fn bounded_functions_stay_within_one() {
    for dtype in FLOATS {
        for op in [Op::Sin, Op::Cos, Op::Tanh, Op::Erf] {
            let call = function(op, dtype).call;
            assert_eq!(samples::singles(dtype).find(|&x| call(x, 0.0).abs() > 1.0), None, "{} in {dtype}", op.name());
        }
    }
}

#[test]
fn powers_of_two_and_ten() {
    for (dtype, twos, tens) in [(DType::F32, -149..=127, -37..=38), (DType::F64, -1074..=1023, -307..=308)] {
        for n in twos {
            check(Op::Log2, dtype, libm::ldexp(1.0, n), 0.0, n as f64);
            check(Op::Pow, dtype, 2.0, n as f64, libm::ldexp(1.0, n));
        }
        for n in tens {
            check(Op::Log10, dtype, format!("1e{n}").parse().unwrap(), 0.0, n as f64);
        }
    }
}

#[test]
fn representable_powers_and_roots() {
    for (dtype, limit) in [(DType::F32, 1i128 << 24), (DType::F64, 1 << 53)] {
        for base in 2..5000i128 {
            for (n, power) in (1..).map(|n| (n, base.pow(n))).take_while(|&(_, power)| power <= limit) {
                check(Op::Pow, dtype, base as f64, n as f64, power as f64);
                check(Op::Pow, dtype, -base as f64, n as f64, (-base).pow(n) as f64);
                if n.is_power_of_two() {
                    check(Op::Pow, dtype, power as f64, 1.0 / n as f64, base as f64);
                }
            }
        }
    }
}

#[test]
fn identities_hold_for_every_operand() {
    for dtype in FLOATS {
        for x in samples::singles(dtype) {
            check(Op::Pow, dtype, x, 0.0, 1.0);
            check(Op::Pow, dtype, x, 1.0, x);
            check(Op::Pow, dtype, 1.0, x, 1.0);
            check(Op::Hypot, dtype, x, 0.0, x.abs());
        }
    }
}

#[test]
fn right_triangles() {
    for dtype in FLOATS {
        for scale in [samples::extremes(dtype)[0], 1.0, libm::ldexp(1.0, 120)] {
            for (a, b, c) in [(3.0, 4.0, 5.0), (12.0, -5.0, 13.0), (-8.0, 15.0, 17.0), (20.0, 21.0, 29.0)] {
                check(Op::Hypot, dtype, a * scale, b * scale, c * scale);
            }
        }
    }
}

#[test]
fn angles_of_axes_and_diagonals() {
    for dtype in FLOATS {
        for (y, x) in samples::pairs(&[0.0, -0.0, 1.0, -1.0, INFINITY, -INFINITY]) {
            check(Op::Atan2, dtype, y, x, libm::atan2(y, x));
        }
        check(Op::Pow, dtype, -1.0, INFINITY, 1.0);
        check(Op::Pow, dtype, -1.0, -INFINITY, 1.0);
    }
}
