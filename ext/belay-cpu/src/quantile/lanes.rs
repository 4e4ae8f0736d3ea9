//! Reads lanes as keys and writes their results.

use belay_core::{Element, with_element};

use super::keys::{NAN, key_of};
use crate::access::{Flat, Input, Output};

pub struct Lanes {
    source: Flat<Input>,
    output: Output,
    skip_nan: bool,
    pub quantiles: Vec<f64>,
    pub count: usize,
    pub length: usize,
}

impl Lanes {
    pub fn new(source: Input, lane_axes: usize, quantiles: Vec<f64>, skip_nan: bool, output: Output) -> Self {
        let (leading, lane) = source.layout.shape.split_at(source.layout.ndim() - lane_axes);
        let (count, length) = (leading.iter().product(), lane.iter().product());
        Self { source: Flat::new(source), output, skip_nan, quantiles, count, length }
    }

    /// Fills `keys` from position `first` of the lanes laid end to end, and returns how many of them are not NaN.
    pub fn load(&self, first: usize, keys: &mut [u64]) -> usize {
        with_element!(self.source.array.dtype, T => self.source.zip(first, keys, |key, value: T| {
            *key = key_of(value.cast());
            *key != NAN
        }))
    }

    /// Whether a lane with this many elements that are not NaN has quantiles.
    pub fn is_defined(&self, numbers: usize) -> bool {
        numbers > 0 && (self.skip_nan || numbers == self.length)
    }

    #[inline]
    pub fn store(&self, lane: usize, quantile: usize, value: f64) {
        let at = self.output.layout.offset + quantile * self.count + lane;
        with_element!(self.output.dtype, T => self.output.set(at, T::from_f64(value)));
    }
}
