//! How each running result follows from the one before it, for `N` lanes side by side.

/// What a lane's next result needs of those before it.
#[derive(Clone, Copy)]
pub struct Carry<T, const N: usize> {
    /// The last result, unrounded.
    pub last: [T; N],
    /// Only [`SkippingAverage`] uses it.
    pub weight: [T; N],
}

pub trait Recurrence<T: Copy>: Copy {
    /// From the first element of each lane.
    #[inline(always)]
    fn start<const N: usize>(self, first: [T; N]) -> Carry<T, N> {
        Carry { last: first, weight: first }
    }

    /// Replaces each row by its results.
    fn descend<const N: usize>(self, carry: Carry<T, N>, rows: &mut [[T; N]]) -> Carry<T, N>;
}

/// A function of the result before, and of the element.
impl<T: Copy, F: Fn(T, T) -> T + Copy> Recurrence<T> for F {
    #[inline(always)]
    fn descend<const N: usize>(self, Carry { mut last, weight }: Carry<T, N>, rows: &mut [[T; N]]) -> Carry<T, N> {
        for row in rows {
            let (values, mut slot) = (*row, 0);
            while slot < N {
                last[slot] = self(last[slot], values[slot]);
                slot += 1;
            }
            *row = last;
        }
        Carry { last, weight }
    }
}

#[inline(always)]
pub fn average(alpha: f64) -> impl Fn(f64, f64) -> f64 + Copy {
    move |last, value| alpha * value + (1.0 - alpha) * last
}

/// The last result has a weight of `1 - alpha` against the next element's `alpha`, and less after each missing one.
/// Until the first finite element, it is NaN and its weight is 0.
#[derive(Clone, Copy)]
pub struct SkippingAverage {
    pub alpha: f64,
}

impl Recurrence<f64> for SkippingAverage {
    #[inline(always)]
    fn start<const N: usize>(self, first: [f64; N]) -> Carry<f64, N> {
        Carry {
            last: first.map(|value| if value.is_finite() { value } else { f64::NAN }),
            weight: first.map(|value| if value.is_finite() { 1.0 - self.alpha } else { 0.0 }),
        }
    }

    #[inline(always)]
    fn descend<const N: usize>(self, mut carry: Carry<f64, N>, rows: &mut [[f64; N]]) -> Carry<f64, N> {
        let (alpha, decay) = (self.alpha, 1.0 - self.alpha);
        let are_finite = |values: &[f64]| values.iter().fold(true, |all, value| all & value.is_finite());
        // With no gap the two weights add up to exactly 1, so this gives the bits of the loop below.
        if carry.weight == [decay; N] && are_finite(&carry.last) && are_finite(rows.as_flattened()) {
            return average(alpha).descend(carry, rows);
        }
        for row in rows {
            for ((value, last), weight) in row.iter().zip(&mut carry.last).zip(&mut carry.weight) {
                let total = *weight + alpha;
                let joined = if last.is_nan() { *value } else { alpha / total * value + *weight / total * *last };
                (*last, *weight) = if value.is_finite() { (joined, decay) } else { (*last, *weight * decay) };
            }
            *row = carry.last;
        }
        carry
    }
}
