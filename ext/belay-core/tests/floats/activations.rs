//! References for the activation functions, which libm lacks. Each makes up for the rounding of its exponent.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use belay_core::Op;
use libm::{erfc, exp};

use crate::{FLOATS, function, identical};

/// A number as an unevaluated sum.
type Wide = (f64, f64);

fn times((high, low): Wide, factor: f64) -> Wide {
    (high * factor, high.mul_add(factor, -high * factor) + low * factor)
}

fn plus(a: Wide, b: Wide) -> Wide {
    let sum = a.0 + b.0;
    (sum, a.0.max(b.0) - sum + a.0.min(b.0) + a.1 + b.1)
}

/// `weight * e^exponent`, with no subnormal before the result.
fn weighted_exp(weight: f64, (high, low): Wide) -> f64 {
    let weight = weight.mul_add(low, weight).copysign(weight);
    if high > -700.0 { weight * exp(high) } else { weight * exp(high + 512.0) * exp(-512.0) }
}

fn logistic(weight: f64, exponent: Wide) -> f64 {
    if exponent.0 < 0.0 {
        weighted_exp(weight.max(-1e3) / (1.0 + weighted_exp(1.0, exponent)), exponent)
    } else {
        weight / (1.0 + weighted_exp(1.0, (-exponent.0, -exponent.1)))
    }
}

pub fn sigmoid(x: f64) -> f64 {
    logistic(1.0, (x, 0.0))
}

pub fn silu(x: f64) -> f64 {
    logistic(x, (x, 0.0))
}

pub fn gelu_tanh(x: f64) -> f64 {
    let (linear, cubic, near) = (
        (1.5957691216057308, -9.96930880911092e-17),
        (0.07135481627260025, -6.175149918155315e-19),
        x.clamp(-50.0, 50.0),
    );
    logistic(x, times(plus(linear, times(times(cubic, near), near)), near))
}

pub fn gelu(x: f64) -> f64 {
    let near = x.clamp(-50.0, 50.0);
    if x < -20.0 {
        // The asymptotic series, since erfc turns subnormal before the result does.
        let series = (1..16).rev().fold(1.0, |sum, k| 1.0 - sum * (2 * k - 1) as f64 / (near * near));
        return weighted_exp(-0.3989422804014327 * series, times((near, 0.0), -near / 2.0));
    }
    let (high, low) = times((FRAC_1_SQRT_2, -4.833646656726457e-17), -near);
    x * ((erfc(high) - low * FRAC_2_SQRT_PI * exp(-high * high)) / 2.0)
}

#[test]
fn activations_reach_their_limits() {
    let operands = [f64::NEG_INFINITY, -1e30, -0.0, 0.0, 2f64.powi(100), f64::INFINITY, f64::NAN];
    let gated = [-0.0, -0.0, -0.0, 0.0, operands[4], f64::INFINITY, f64::NAN];
    let limits = [
        (Op::Relu, [0.0, 0.0, -0.0, 0.0, operands[4], f64::INFINITY, f64::NAN]),
        (Op::Sigmoid, [0.0, 0.0, 0.5, 0.5, 1.0, 1.0, f64::NAN]),
        (Op::Silu, gated),
        (Op::Gelu, gated),
        (Op::GeluTanh, gated),
    ];
    for (dtype, (op, results)) in FLOATS.into_iter().flat_map(|dtype| limits.map(|limit| (dtype, limit))) {
        for (x, expected) in operands.into_iter().zip(results) {
            let actual = (function(op, dtype).call)(x, 0.0);
            assert!(identical(actual, expected), "{}({x:?}) in {dtype} is {actual:?}", op.name());
        }
    }
}
