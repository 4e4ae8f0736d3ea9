//! Random integers that take an unknown number of attempts.

use std::f64::consts::TAU;

use belay_core::random::Stream;
use belay_core::{Result, bail};
use belay_cpu::ndarray::{ArrayView1, ArrayViewMut1};
use belay_cpu::random::block;
use rustc_hash::FxHashSet;

/// A hash table has up to 16/7 slots for each entry, of 9 bytes each.
pub const BYTES_PER_DISTINCT: usize = 21;

/// From this mean on, the bounds of `Rejection` hold.
const LEAST_FOR_REJECTION: f64 = 10.0;

/// Different integers below `length`, of which there must be several times as many. Every sequence is as likely.
pub fn distinct(stream: Stream, length: u64, mut picks: ArrayViewMut1<i64>) -> Result<()> {
    let mut seen = FxHashSet::default();
    if seen.try_reserve(picks.len()).is_err() {
        bail!(OutOfMemory, "there is no memory to draw {} different integers", picks.len());
    }
    let candidates = (0..).map(|number| {
        let [low, high] = block(stream, number).map(|word| word as u128 * length as u128);
        ((high + (low >> 64)) >> 64) as i64
    });
    picks.iter_mut().zip(candidates.filter(|&candidate| seen.insert(candidate))).for_each(|(pick, new)| *pick = new);
    Ok(())
}

/// A count for each mean, which is from 0 to 9e18. It depends only on that, the stream, and its position after `first`.
pub fn poisson(stream: Stream, first: usize, means: ArrayView1<f64>, mut counts: ArrayViewMut1<i64>) {
    let mut sampler = (0.0, Sampler::new(0.0));
    for (position, (count, &mean)) in (first as u64..).zip(counts.iter_mut().zip(&means)) {
        if mean != sampler.0 {
            sampler = (mean, Sampler::new(mean));
        }
        let mut attempt = stream;
        *count = loop {
            match sampler.1.attempt(block(attempt, position).map(open_unit)) {
                Some(count) => break count,
                None => attempt.draw = attempt.draw.wrapping_add(1),
            }
        };
    }
}

/// Strictly between 0 and 1.
fn open_unit(word: u64) -> f64 {
    ((word >> 12) as f64 + 0.5) * f64::EPSILON
}

enum Sampler {
    /// Walks up from the probability of 0.
    Inversion {
        mean: f64,
        of_zero: f64,
    },
    Rejection(Rejection),
}

impl Sampler {
    fn new(mean: f64) -> Self {
        if mean >= LEAST_FOR_REJECTION {
            Self::Rejection(Rejection::new(mean))
        } else {
            Self::Inversion { mean: mean.max(0.0), of_zero: (-mean.max(0.0)).exp() }
        }
    }

    fn attempt(&self, [mut u, v]: [f64; 2]) -> Option<i64> {
        let (mean, mut mass) = match self {
            Self::Rejection(rejection) => return rejection.attempt(u - 0.5, v),
            Self::Inversion { mean, of_zero } => (mean, *of_zero),
        };
        let mut count = 0;
        while u > mass {
            (u, count) = (u - mass, count + 1);
            mass *= mean / count as f64;
            // Rounding has left the probabilities' sum short of `u`.
            if mass == 0.0 {
                return None;
            }
        }
        Some(count)
    }
}

/// PTRS, from Hörmann, "The transformed rejection method for generating Poisson random variables" (1993).
/// It works in distances from the mean's whole part, since above 2^53 a float cannot hold every count.
struct Rejection {
    mean: f64,
    whole: f64,
    a: f64,
    b: f64,
    inverse_alpha: f64,
    squeeze: f64,
}

impl Rejection {
    fn new(mean: f64) -> Self {
        let b = 0.931 + 2.53 * mean.sqrt();
        let (inverse_alpha, squeeze) = (1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2.0));
        Self { mean, whole: mean.floor(), a: -0.059 + 0.02483 * b, b, inverse_alpha, squeeze }
    }

    fn attempt(&self, u: f64, v: f64) -> Option<i64> {
        let (edge, fraction) = (0.5 - u.abs(), self.mean - self.whole);
        let offset = ((2.0 * self.a / edge + self.b) * u + fraction + 0.43).floor();
        let is_under = || {
            let height = v * self.inverse_alpha / (self.a / (edge * edge) + self.b);
            height.ln() <= log_mass(self.mean, self.whole + offset, offset - fraction)
        };
        let is_accepted = (edge >= 0.07 && v <= self.squeeze)
            || (offset >= -self.whole && (edge >= 0.013 || v <= edge) && is_under());
        is_accepted.then(|| (self.whole as i64).saturating_add(offset as i64))
    }
}

/// The logarithm of the probability of `count`, which is `excess` above the mean. In the usual formula, terms as large
/// as the mean cancel; Stirling's series takes them out beforehand.
fn log_mass(mean: f64, count: f64, excess: f64) -> f64 {
    if count < 20.0 {
        return count * mean.ln() - mean - ((1..=count as u64).product::<u64>() as f64).ln();
    }
    let (ratio, inverse_square) = (excess / (count + mean), (count * count).recip());
    let deviance = if ratio.abs() < 0.1 {
        let series = (1..=8).rev().fold(0.0, |sum, term| (sum + 1.0 / (2 * term + 1) as f64) * ratio * ratio);
        ratio * (excess + 2.0 * count * series)
    } else {
        count * (count / mean).ln() - excess
    };
    let stirling =
        [-1680.0, 1260.0, -360.0, 12.0].iter().fold(0.0, |sum, divisor| sum * inverse_square + 1.0 / divisor);
    -deviance - stirling / count - 0.5 * (TAU * count).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_probability_is_the_one_before_times_the_mean_over_the_count() {
        for mean in [10.0, 33.5, 1e4, 1e9, 4e15_f64] {
            let reach = (8.0 * mean.sqrt()).floor();
            for step in -40..=40 {
                let count = (mean + reach * step as f64 / 40.0).floor().max(1.0);
                let rise = log_mass(mean, count, count - mean) - log_mass(mean, count - 1.0, count - 1.0 - mean);
                assert!((rise + ((count - mean) / mean).ln_1p()).abs() < 1e-12, "{count} at a mean of {mean}");
            }
        }
    }
}
