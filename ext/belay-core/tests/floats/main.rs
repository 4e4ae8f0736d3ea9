//! The float bodies of the op table, called as a kernel calls them. docs/accuracy.md describes the method.

mod accuracy;
mod activations;
mod division;
mod exact;
mod samples;

use belay_core::ops::{Body, BodyVisitor};
use belay_core::{DType, Element, Op, math};

const FLOATS: [DType; 2] = [DType::F32, DType::F64];

/// A body, with its operands and result carried as `f64`. A unary one ignores its second operand.
struct Function {
    call: fn(f64, f64) -> f64,
    is_unusual: fn(f64, f64) -> bool,
}

struct Find;

impl BodyVisitor for Find {
    type Output = Function;

    fn visit<T: Element, B: Body<T>>(self) -> Function {
        Function {
            call: |a, b| {
                let operands = [a, b, 0.0].map(T::from_f64);
                // A kernel applies the body to unusual operands too, so that must not panic.
                let usual = B::apply(operands);
                if B::is_unusual(operands) { B::apply_unusual(operands).unwrap() } else { usual }.cast()
            },
            is_unusual: |a, b| B::is_unusual([a, b, 0.0].map(T::from_f64)),
        }
    }
}

fn function(op: Op, dtype: DType) -> Function {
    op.visit_body(dtype, Find).unwrap()
}

fn rounded(dtype: DType, value: f64) -> f64 {
    if dtype == DType::F32 { value as f32 as f64 } else { value }
}

/// Tells the zeros apart, but not the NaNs.
fn identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[test]
fn exp_has_the_bits_of_its_general_form() {
    for dtype in FLOATS {
        let general = |x: f64| if dtype == DType::F32 { math::exp(x as f32) as f64 } else { math::exp(x) };
        let exp = function(Op::Exp, dtype);
        for x in samples::singles(dtype) {
            assert!(identical((exp.call)(x, 0.0), general(x)), "exp({x}) in {dtype}");
            assert!(x > 70.0 || !(exp.is_unusual)(x, 0.0), "exp({x}) in {dtype} leaves the fast path");
        }
    }
}

#[test]
fn ordinary_and_missing_data_stay_on_the_fast_path() {
    let values = [0.0, -0.0, 0.5, -1.0, 3.0, -1000.0, 1e5, f64::NAN];
    for op in [Op::Sin, Op::Cos, Op::Tan, Op::Pow, Op::Div, Op::Mod] {
        for dtype in FLOATS {
            for (a, b) in samples::pairs(&values) {
                assert!(!(function(op, dtype).is_unusual)(a, b), "{}({a}, {b}) in {dtype}", op.name());
            }
        }
    }
}
