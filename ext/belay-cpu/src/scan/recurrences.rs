//! How each running result follows from the one before it, for `N` lanes side by side.

use std::hint::select_unpredictable as select;

/// What a lane's next result needs of those before it.
#[derive(Clone, Copy)]
pub struct Carry<T, const N: usize> {
    /// The last result, unrounded.
    pub last: [T; N],
    /// Only [`SkippingAverage`] uses it.
    pub weight: [T; N],
}

/// Rows are first taken by `next` alone, which is fastest, and are taken again if they turn out to have a gap.
pub trait Recurrence<T: Copy>: Copy {
    fn next(self, last: T, value: T) -> T;

    /// From the first element of each lane.
    #[inline(always)]
    fn start<const N: usize>(self, first: [T; N]) -> Carry<T, N> {
        Carry { last: first, weight: first }
    }

    /// Whether `next` was wrong for one of the first `lanes`, given the last results that it led to.
    #[inline(always)]
    fn has_met_gap<const N: usize>(self, _after: &Carry<T, N>, _lanes: usize) -> bool {
        false
    }

    #[inline(always)]
    fn descend_over_gaps<const N: usize>(self, carry: Carry<T, N>, _rows: &mut [[T; N]]) -> Carry<T, N> {
        carry
    }
}

impl<T: Copy, F: Fn(T, T) -> T + Copy> Recurrence<T> for F {
    #[inline(always)]
    fn next(self, last: T, value: T) -> T {
        self(last, value)
    }
}

/// Replaces each row by its results, and returns the last.
#[inline(always)]
pub fn descend<T: Copy, const N: usize>(mut last: [T; N], rows: &mut [[T; N]], rule: impl Recurrence<T>) -> [T; N] {
    for row in rows {
        let (values, mut slot) = (*row, 0);
        while slot < N {
            last[slot] = rule.next(last[slot], values[slot]);
            slot += 1;
        }
        *row = last;
    }
    last
}

#[inline(always)]
pub fn average(alpha: f64, last: f64, value: f64) -> f64 {
    alpha * value + (1.0 - alpha) * last
}

/// The last result has a weight of `1 - alpha` against the next element's `alpha`, and less after each missing one.
/// Until the first finite element it is NaN.
#[derive(Clone, Copy)]
pub struct SkippingAverage {
    pub alpha: f64,
}

impl Recurrence<f64> for SkippingAverage {
    #[inline(always)]
    fn next(self, last: f64, value: f64) -> f64 {
        average(self.alpha, last, value)
    }

    #[inline(always)]
    fn start<const N: usize>(self, mut last: [f64; N]) -> Carry<f64, N> {
        for value in &mut last {
            *value = if value.is_finite() { *value } else { f64::NAN };
        }
        Carry { last, weight: [1.0 - self.alpha; N] }
    }

    /// Once a plain average is not finite, it stays so.
    #[inline(always)]
    fn has_met_gap<const N: usize>(self, after: &Carry<f64, N>, lanes: usize) -> bool {
        let mut has_met = false;
        for slot in 0..N {
            has_met |= (slot < lanes) & (!after.last[slot].is_finite() | (after.weight[slot] != 1.0 - self.alpha));
        }
        has_met
    }

    /// With no gap the two weights add up to exactly 1, so this gives the bits of `next`.
    #[inline(always)]
    fn descend_over_gaps<const N: usize>(self, mut carry: Carry<f64, N>, rows: &mut [[f64; N]]) -> Carry<f64, N> {
        let (alpha, decay) = (self.alpha, 1.0 - self.alpha);
        for row in rows {
            let (values, mut slot) = (*row, 0);
            while slot < N {
                let (value, last, weight) = (values[slot], carry.last[slot], carry.weight[slot]);
                let joined = alpha / (weight + alpha) * value + weight / (weight + alpha) * last;
                carry.last[slot] = select(value.is_finite(), select(last.is_nan(), value, joined), last);
                carry.weight[slot] = select(value.is_finite(), 1.0, weight) * decay;
                slot += 1;
            }
            *row = carry.last;
        }
        carry
    }
}
