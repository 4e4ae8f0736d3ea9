//! Exponential weights, as pandas has them with `adjust=False`. An element that is not finite is missing, and the
//! elements before it go on losing weight.

use std::sync::Arc;

use belay_core::Result;
use belay_cpu::memory::filled;

use crate::LaneKernel;

/// How the mean takes in one element: `kept * mean + share * element`. A missing one has a share of 0.
#[derive(Clone, Copy, Default)]
struct Step {
    kept: f64,
    share: f64,
    /// The element less the mean before it.
    gap: f64,
    /// The weighted mean of the squared deviations, after this element.
    variance: f64,
    /// One less the sum of the squared weights. Dividing by it takes the bias out of the variance.
    freedom: f64,
}

/// Visits each position from the first finite element on. The mean is held as its distance from the last such element,
/// so that a large one costs no digits.
#[inline(always)]
fn each_step(alpha: f64, values: &[f64], mut visit: impl FnMut(usize, Step)) {
    let Some(first) = values.iter().position(|value| value.is_finite()) else { return };
    let (decay, mut step) = (1.0 - alpha, Step::default());
    let (mut last, mut distance, mut weight) = (values[first], 0.0, 0.0);
    for (at, &value) in values.iter().enumerate().skip(first) {
        if value.is_finite() {
            let (kept, share) = (weight / (weight + alpha), alpha / (weight + alpha));
            let gap = (value - last) + distance;
            let variance = kept * step.variance + kept * share * gap * gap;
            step = Step { kept, share, gap, variance, freedom: kept * kept * step.freedom + 2.0 * kept * share };
            (last, distance, weight) = (value, kept * gap, decay);
        } else {
            (step, weight) = (Step { kept: 1.0, share: 0.0, gap: 0.0, ..step }, weight * decay);
        }
        visit(at, step);
    }
}

/// Gives each element's gradient. `seeds` gives those of a position's mean and of its `Step::variance`.
fn backward(alpha: f64, values: &[f64], results: &mut [f64], seeds: impl Fn(usize, &Step) -> [f64; 2]) -> Result<()> {
    let mut steps = filled(values.len(), Step::default)?;
    each_step(alpha, values, |at, step| steps[at] = step);
    let (mut of_mean, mut of_variance) = (0.0, 0.0);
    for (at, step @ &Step { kept, share, gap, .. }) in steps.iter().enumerate().rev() {
        let [mean, variance] = seeds(at, step);
        (of_mean, of_variance) = (of_mean + mean, of_variance + variance);
        if share > 0.0 {
            let of_gap = if of_variance == 0.0 { 0.0 } else { of_variance * 2.0 * kept * share * gap };
            results[at] = share * of_mean + of_gap;
            (of_mean, of_variance) = (kept * of_mean - of_gap, kept * of_variance);
        }
    }
    Ok(())
}

/// Of `Accumulation::SkippingAverage`.
pub struct MeanGradient {
    pub alpha: f64,
}

impl LaneKernel for MeanGradient {
    fn nanoseconds(&self) -> usize {
        12
    }

    fn scratch_bytes(&self, length: usize) -> usize {
        length * size_of::<Step>()
    }

    fn run(&self, lanes: &[&[f64]], _: usize, results: &mut [f64]) -> Result<()> {
        backward(self.alpha, lanes[0], results, |at, _| [lanes[1][at], 0.0])
    }
}

#[derive(Clone, Copy)]
pub struct Variance {
    pub alpha: f64,
    /// If not, it is NaN from the first missing element on.
    pub skips: bool,
    pub is_biased: bool,
}

impl Variance {
    fn usable(self, values: &[f64]) -> &[f64] {
        let missing = if self.skips { None } else { values.iter().position(|value| !value.is_finite()) };
        &values[..missing.unwrap_or(values.len())]
    }

    fn divisor(self, step: &Step) -> Option<f64> {
        if self.is_biased { Some(1.0) } else { (step.freedom > 0.0).then_some(step.freedom) }
    }
}

impl LaneKernel for Variance {
    fn nanoseconds(&self) -> usize {
        5
    }

    fn run(&self, lanes: &[&[f64]], _: usize, results: &mut [f64]) -> Result<()> {
        results.fill(f64::NAN);
        each_step(self.alpha, self.usable(lanes[0]), |at, step| {
            results[at] = self.divisor(&step).map_or(f64::NAN, |divisor| step.variance / divisor);
        });
        Ok(())
    }

    fn gradient(&self) -> Option<Arc<dyn LaneKernel>> {
        Some(Arc::new(VarianceGradient(*self)))
    }
}

struct VarianceGradient(Variance);

impl LaneKernel for VarianceGradient {
    fn nanoseconds(&self) -> usize {
        15
    }

    fn scratch_bytes(&self, length: usize) -> usize {
        length * size_of::<Step>()
    }

    fn run(&self, lanes: &[&[f64]], _: usize, results: &mut [f64]) -> Result<()> {
        let seeds = |at: usize, step: &Step| [0.0, self.0.divisor(step).map_or(0.0, |divisor| lanes[1][at] / divisor)];
        backward(self.0.alpha, self.0.usable(lanes[0]), results, seeds)
    }
}
