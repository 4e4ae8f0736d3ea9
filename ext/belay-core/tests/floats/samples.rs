//! Operands to try. All are the same from run to run.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use belay_core::DType;

use crate::rounded;

/// The sweep takes 2^this bit patterns; 32 takes every `f32`.
fn sweep_bits() -> u32 {
    std::env::var("BELAY_SWEEP_BITS").map_or(16, |text| {
        text.parse().ok().filter(|bits| (8..=32).contains(bits)).expect("BELAY_SWEEP_BITS must be from 8 to 32")
    })
}

/// Words spread evenly over their range, in an order that `stream` decides.
fn scattered(stream: usize) -> impl Iterator<Item = u64> {
    // The fractional parts of the golden ratio and of √2, whose multiples also fill a square evenly.
    let step = [0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c909][stream];
    (1..=1u64 << (sweep_bits().min(24) - 2)).map(move |i| i.wrapping_mul(step))
}

fn from_top_bits(dtype: DType, word: u64) -> f64 {
    if dtype == DType::F32 { f32::from_bits((word >> 32) as u32) as f64 } else { f64::from_bits(word) }
}

/// One bit pattern from each of many equal stretches.
pub fn sweep(dtype: DType) -> impl Iterator<Item = f64> {
    let bits = sweep_bits();
    (0..1u64 << bits)
        .map(move |i| from_top_bits(dtype, i << (64 - bits) | i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> bits))
}

pub fn any_pairs(dtype: DType) -> impl Iterator<Item = (f64, f64)> {
    scattered(0).zip(scattered(1)).map(move |(a, b)| (from_top_bits(dtype, a), from_top_bits(dtype, b)))
}

/// Evenly spread within ±`reach`.
pub fn within(reach: f64, stream: usize) -> impl Iterator<Item = f64> {
    scattered(stream).map(move |word| word as i64 as f64 / i64::MAX as f64 * reach)
}

/// `value` and the two floats on either side of it.
pub fn around(dtype: DType, value: f64) -> impl Iterator<Item = f64> {
    let (word, step) = match dtype {
        DType::F32 => (((value as f32).to_bits() as u64) << 32, 1 << 32),
        _ => (value.to_bits(), 1),
    };
    (-2..=2).map(move |steps| from_top_bits(dtype, word.wrapping_add_signed(steps * step)))
}

/// The smallest positive float, the smallest normal one, and the largest.
pub fn extremes(dtype: DType) -> [f64; 3] {
    match dtype {
        DType::F32 => [f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX].map(f64::from),
        _ => [f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX],
    }
}

/// Where C99 has a special case, a result leaves the range, or a formula changes; with neighbours and both signs.
pub fn special(dtype: DType) -> Vec<f64> {
    let [least, normal, most] = extremes(dtype);
    let edges = [least, normal, most, most.sqrt(), normal.sqrt(), 0.0, f64::INFINITY];
    let thresholds = [70.0, 670.0, most.ln(), most.ln() + LN_2, normal.ln(), least.ln(), least.ln() - LN_2];
    let plain = [0.1, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 40.0, SQRT_2, SQRT_2 / 2.0, LN_2 / 2.0, FRAC_PI_2];
    let powers = [-54, -25, 20, 21, 23, 24, 31, 40, 50, 52, 53, 63].map(|n| libm::ldexp(1.0, n));
    let centres = edges.into_iter().chain(thresholds).chain(plain).chain(powers);
    centres.flat_map(|centre| around(dtype, centre)).flat_map(|x| [x, -x]).collect()
}

pub fn pairs(values: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    values.iter().flat_map(move |&a| values.iter().map(move |&b| (a, b)))
}

/// Operands for any unary function.
pub fn singles(dtype: DType) -> impl Iterator<Item = f64> {
    let dense = [0.01, 0.5, 1.0, 2.0, 7.0, 15.0, 40.0, 110.0, 750.0, 1.1e6, 1.2e12]
        .into_iter()
        .flat_map(|reach| within(reach, 0));
    let near_one = within(0.01, 0).map(|x| 1.0 + x);
    // Reducing these angles cancels nearly every bit.
    let right_angles = [1e4, 7e5, 7e11].into_iter().flat_map(|reach| within(reach, 1)).map(|n| n.round() * FRAC_PI_2);
    sweep(dtype).chain(special(dtype)).chain(dense.chain(near_one).chain(right_angles).map(move |x| rounded(dtype, x)))
}

/// Operands for any binary function.
pub fn couples(dtype: DType) -> impl Iterator<Item = (f64, f64)> {
    let reaches = [(1.0, 1.0), (2.0, 10.0), (100.0, 3.0), (1e6, 1.0), (extremes(dtype)[1], extremes(dtype)[1])];
    let dense = reaches.into_iter().flat_map(|(a, b)| within(a, 0).zip(within(b, 1)));
    let integral = within(20.0, 0).zip(within(40.0, 1).map(f64::round));
    let special: Vec<_> = pairs(&special(dtype)).collect();
    any_pairs(dtype)
        .chain(special)
        .chain(dense.chain(integral).map(move |(a, b)| (rounded(dtype, a), rounded(dtype, b))))
}
