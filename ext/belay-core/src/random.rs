//! What a random array is made from. Every device gives the same bits for it.
//!
//! Block `n` of a stream is Philox4x32-10 with the seed as key and `(n, draw)` as counter. Elements take consecutive
//! bits: 32 for a float of up to 32 bits, 128 for an integer from a span of 2^32 or more, and otherwise 64.

use crate::{DType, Element, with_float};

/// The random bits of one array. Each draw from a seed has a number of its own.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub seed: u64,
    pub draw: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Distribution {
    /// Floats in `low..high`, even after rounding. Equal bounds give `low`.
    Uniform { low: f64, high: f64 },
    /// Floats that stop at the dtype's largest rather than overflow.
    Normal { mean: f64, std: f64 },
    /// Integers or bools in `low..high`, which is not empty and fits the dtype.
    Integers { low: i128, high: i128 },
    /// Each position of the output once, in an integer dtype that holds them.
    Permutation,
}

/// Whether an integer takes 128 bits and not 64. Either way no value's chance is off by over 2^-32 of itself.
pub fn takes_whole_block(span: u128) -> bool {
    span > u32::MAX as u128
}

/// Floats are `(offset + scale * variate) * boost`, kept between two values of the dtype and then rounded to it.
#[derive(Clone, Copy)]
pub struct Scaling {
    pub is_normal: bool,
    pub offset: f64,
    pub scale: f64,
    /// 2 if the others were halved to keep `scale` finite, else 1.
    pub boost: f64,
    pub least: f64,
    pub greatest: f64,
}

impl Scaling {
    pub fn uniform(dtype: DType, low: f64, high: f64) -> Self {
        let limit = with_float!(dtype, largest());
        let (low, high) = (low.clamp(-limit, limit), high.clamp(-limit, limit));
        let (least, greatest) = with_float!(dtype, ends(low, high));
        let boost = if (high - low).is_finite() { 1.0 } else { 2.0 };
        Self { is_normal: false, offset: low / boost, scale: high / boost - low / boost, boost, least, greatest }
    }

    pub fn normal(dtype: DType, mean: f64, std: f64) -> Self {
        let limit = with_float!(dtype, largest());
        Self { is_normal: true, offset: mean, scale: std, boost: 1.0, least: -limit, greatest: limit }
    }
}

fn largest<T: Element>() -> f64 {
    next_up::<T>(f64::NEG_INFINITY).abs()
}

/// The next value of `T` above one of its own.
fn next_up<T: Element>(value: f64) -> f64 {
    let word = T::from_f64(value).to_word();
    T::from_word(if value == 0.0 { 1 } else { word.wrapping_add_signed(value.signum() as _) }).cast()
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
