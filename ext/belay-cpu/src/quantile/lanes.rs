//! Reads lanes as keys and writes their results.

use belay_core::{Element, with_element};

use super::keys::{NAN, key_of};
use crate::View;
use crate::index::runs::Runs;
use crate::isa::vectorized;

/// Built only under the promise of `QuantileJob::new`.
pub struct Lanes {
    source: View,
    elements: Runs,
    output: View,
    skip_nan: bool,
    pub quantiles: Vec<f64>,
    pub count: usize,
    pub length: usize,
}

impl Lanes {
    pub fn new(source: View, lane_axes: usize, quantiles: Vec<f64>, skip_nan: bool, output: View) -> Self {
        let (leading, lane) = source.layout.shape.split_at(source.layout.ndim() - lane_axes);
        let (count, length) = (leading.iter().product(), lane.iter().product());
        Self { elements: Runs::new(&source.layout), source, output, skip_nan, quantiles, count, length }
    }

    /// Fills `keys` from position `first` of the lanes laid end to end, and returns how many of them are not NaN.
    pub fn load(&self, first: usize, keys: &mut [u64]) -> usize {
        assert!(first + keys.len() <= self.count * self.length);
        with_element!(self.source.dtype, T => vectorized!({
            let mut numbers = 0;
            for (done, run) in self.elements.within(first..first + keys.len()) {
                let keys = keys[done..done + run.length].as_mut_ptr();
                // SAFETY: the run is part of the source, and `step` is below its length.
                unsafe {
                    run.read(self.source.base, |step, value: T| {
                        let key = key_of(value.cast());
                        *keys.add(step) = key;
                        numbers += (key != NAN) as usize;
                    });
                }
            }
            numbers
        }))
    }

    /// Whether a lane with this many elements that are not NaN has quantiles.
    pub fn is_defined(&self, numbers: usize) -> bool {
        numbers > 0 && (self.skip_nan || numbers == self.length)
    }

    /// # Safety
    /// Nobody else is storing this result.
    #[inline]
    pub unsafe fn store(&self, lane: usize, quantile: usize, value: f64) {
        assert!(lane < self.count && quantile < self.quantiles.len());
        let at = self.output.at(self.output.layout.offset + quantile * self.count + lane);
        // SAFETY: an element of the output.
        with_element!(self.output.dtype, T => unsafe { *at.cast::<T>() = T::from_f64(value) });
    }
}
