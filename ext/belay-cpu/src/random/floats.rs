//! Turns random bits into floats.

use std::f64::consts::TAU;

use belay_core::math::{cos, log, sin};
use belay_core::{BF16, DType, Element, F16};

use super::BATCH;
use crate::isa::vectorized;

const PER_32_BITS: f32 = 1.0 / (1u64 << 32) as f32;
const PER_53_BITS: f64 = 1.0 / (1u64 << 53) as f64;

macro_rules! with_float {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype {
            DType::F16 => $function::<F16> $arguments,
            DType::BF16 => $function::<BF16> $arguments,
            DType::F32 => $function::<f32> $arguments,
            _ => $function::<f64> $arguments,
        }
    };
}

/// Elements are `(offset + scale * variate) * boost`, kept between two values of the dtype and then rounded to it.
#[derive(Clone, Copy)]
pub struct Floats {
    normal: bool,
    offset: f64,
    scale: f64,
    /// 2 if the others were halved to keep `scale` finite, else 1.
    boost: f64,
    least: f64,
    greatest: f64,
}

impl Floats {
    pub fn uniform(dtype: DType, low: f64, high: f64) -> Self {
        let limit = with_float!(dtype, largest());
        let (low, high) = (low.clamp(-limit, limit), high.clamp(-limit, limit));
        let (least, greatest) = with_float!(dtype, ends(low, high));
        let boost = if (high - low).is_finite() { 1.0 } else { 2.0 };
        Self { normal: false, offset: low / boost, scale: high / boost - low / boost, boost, least, greatest }
    }

    pub fn normal(dtype: DType, mean: f64, std: f64) -> Self {
        let limit = with_float!(dtype, largest());
        Self { normal: true, offset: mean, scale: std, boost: 1.0, least: -limit, greatest: limit }
    }

    /// Makes `count` elements, each from 64 bits of `words` for float64 and from 32 otherwise.
    ///
    /// # Safety
    /// `output` has room for them.
    pub unsafe fn write(self, dtype: DType, words: &[u64], output: *mut u8, count: usize) {
        let mut pairs = [[0.0; 2]; BATCH / 2];
        match (self.normal, dtype == DType::F64) {
            (false, false) => convert!(words, pairs, uniform_narrow),
            (false, true) => convert!(words.as_chunks::<2>().0, pairs, uniform_wide),
            (true, false) => convert!(words, pairs, normal_narrow),
            (true, true) => convert!(words.as_chunks::<2>().0, pairs, normal_wide),
        }
        // SAFETY: the caller's promise.
        unsafe { with_float!(dtype, store(self, &pairs.as_flattened()[..count], output)) }
    }
}

/// A macro, since a function passed as a value might not be inlined, and so not vectorised.
macro_rules! convert {
    ($bits:expr, $pairs:expr, $variates:ident) => {
        vectorized!(for (pair, &bits) in $pairs.iter_mut().zip($bits) {
            *pair = $variates(bits);
        })
    };
}
use convert;

#[inline(always)]
fn uniform_narrow(bits: u64) -> [f64; 2] {
    let unit = |word: u32| (word >> 8) as i32 as f64 / (1 << 24) as f64;
    [unit(bits as u32), unit((bits >> 32) as u32)]
}

#[inline(always)]
fn uniform_wide([first, second]: [u64; 2]) -> [f64; 2] {
    [(first >> 11) as f64 * PER_53_BITS, (second >> 11) as f64 * PER_53_BITS]
}

/// Box-Muller. The logarithm's argument is never 0, and the angle is within a half turn of 0.
#[inline(always)]
fn normal_narrow(bits: u64) -> [f64; 2] {
    let radius = (-2.0 * log((bits as u32 as f32 + 0.5) * PER_32_BITS)).sqrt();
    let angle = (bits >> 32) as i32 as f32 * (TAU as f32 * PER_32_BITS);
    [(radius * cos(angle)) as f64, (radius * sin(angle)) as f64]
}

#[inline(always)]
fn normal_wide(bits: [u64; 2]) -> [f64; 2] {
    let [first, second] = uniform_wide(bits);
    let (radius, angle) = ((-2.0 * log(1.0 - first)).sqrt(), (second - 0.5) * TAU);
    [radius * cos(angle), radius * sin(angle)]
}

/// # Safety
/// `output` has room for as many elements as there are variates.
unsafe fn store<T: Element>(floats: Floats, variates: &[f64], output: *mut u8) {
    let Floats { offset, scale, boost, least, greatest, .. } = floats;
    // SAFETY: the caller's promise.
    let output = unsafe { std::slice::from_raw_parts_mut(output.cast::<T>(), variates.len()) };
    vectorized!(for (element, variate) in output.iter_mut().zip(variates) {
        let value = (offset + scale * variate) * boost;
        let value = if value < least { least } else { value };
        *element = T::from_f64(if value > greatest { greatest } else { value });
    });
}

fn largest<T: Element>() -> f64 {
    next_up::<T>(f64::NEG_INFINITY).abs()
}

/// The next value of `T` above one of its own.
fn next_up<T: Element>(value: f64) -> f64 {
    let word = T::from_f64(value).to_word();
    T::from_word(if value == 0.0 { 1 } else { word.wrapping_add_signed(value.signum() as i64) }).cast()
}

/// The least and greatest value of `T` in `low..high`, whether those bounds are rounded to `T` or not. Failing that,
/// both are the one value within the exact bounds, or else `low` rounded.
fn ends<T: Element>(low: f64, high: f64) -> (f64, f64) {
    let [near_low, near_high] = [low, high].map(|bound| T::from_f64(bound).cast::<f64>());
    let least = if near_low < low { next_up::<T>(near_low) } else { near_low };
    let greatest = -next_up::<T>(-near_high);
    match (least <= greatest, least < high) {
        (true, _) => (least, greatest),
        (false, true) => (least, least),
        (false, false) => (near_low, near_low),
    }
}
