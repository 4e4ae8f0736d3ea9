//! What is measured of a lane, and how its results follow from that.

use belay_core::math::{self, Float};
use belay_core::network::Normalization;

use super::panel::{Also, Panel, Vector, WIDTH, vector};

/// What is known of a lane, or of a segment of one.
#[derive(Clone, Copy)]
pub struct Summary<V> {
    /// The greatest element, or roughly the mean.
    pub shift: V,
    /// What `shift` lacks of the mean, which matters when that is far larger than the spread.
    pub residual: V,
    /// The sum of the shifted exponentials, or of the squared deviations.
    pub total: V,
}

/// The weight and the bias from a panel's first position on.
pub type Affine<'a, T> = [Option<&'a [T]>; 2];

/// A closure from vectors to vectors, from its body for one slot.
macro_rules! slotwise {
    (|$x:ident, $slot:ident $(, $position:pat_param)?| $body:expr) => {
        #[inline(always)]
        |values: Vector<T> $(, $position)?| {
            vector(
                #[inline(always)]
                |$slot| {
                    let $x = values[$slot];
                    $body
                },
            )
        }
    };
}

#[inline(always)]
fn sum<T: Float>(panel: Panel<T>, also: Also, terms: impl Fn(Vector<T>) -> Vector<T>) -> Vector<T> {
    panel.reduce(also, (T::ZERO, |a, b| a + b), terms)
}

#[inline(always)]
fn exponentials<T: Float>(panel: Panel<T>, also: Also) -> Summary<Vector<T>> {
    // Never minus infinity, so a segment that holds nothing else adds 0. A NaN is passed over, and spoils the sum.
    let lowest = T::from_f64(if T::IS_SINGLE { f32::MIN as f64 } else { f64::MIN });
    let shift = panel.reduce(Also::Nothing, (lowest, T::at_least), slotwise!(|x, slot| x));
    let total = sum(panel, also, slotwise!(|x, slot| math::modest_exp(x - shift[slot])));
    Summary { shift, residual: [T::ZERO; WIDTH], total }
}

#[inline(always)]
fn deviations<T: Float>(panel: Panel<T>) -> Summary<Vector<T>> {
    let (heads, share) = (panel.heads(), T::ONE / T::from_u64(panel.length() as u64));
    let rise = sum(panel, Also::Nothing, slotwise!(|x, slot| x - heads[slot]));
    let shift = vector(|slot| heads[slot] + rise[slot] * share);
    let excess = sum(panel, Also::Nothing, slotwise!(|x, slot| x - shift[slot]));
    let residual = vector(|slot| excess[slot] * share);
    let total = sum(panel, Also::Nothing, slotwise!(|x, slot| square(x - shift[slot] - residual[slot])));
    Summary { shift, residual, total }
}

#[inline(always)]
fn square<T: Float>(x: T) -> T {
    x * x
}

/// Softmax of whole lanes, which takes each exponential only once.
#[inline(always)]
pub fn softmax<T: Float>(panel: Panel<T>) {
    let total = exponentials(panel, Also::FetchAndKeep).total;
    let scale = vector(|slot| T::ONE / total[slot]);
    panel.written().map(Also::Nothing, slotwise!(|x, slot, _| x * scale[slot]));
}

#[inline(always)]
pub fn measure<T: Float>(form: Normalization, panel: Panel<T>) -> Summary<Vector<T>> {
    match form {
        Normalization::Softmax | Normalization::LogSoftmax => exponentials(panel, Also::Fetch),
        Normalization::Layer { .. } => deviations(panel),
    }
}

/// A lane's summary, from those of its segments and their lengths.
pub fn merge<T: Float>(form: Normalization, parts: impl Iterator<Item = (Summary<T>, usize)> + Clone) -> Summary<T> {
    let parts = parts.map(|(Summary { shift, residual, total }, length)| {
        (Summary::<f64> { shift: shift.cast(), residual: residual.cast(), total: total.cast() }, length as f64)
    });
    let greatest = parts.clone().fold(f64::MIN, |greatest, (part, _)| greatest.max(part.shift));
    let (shift, residual, total): (T, f64, f64) = if let Normalization::Layer { .. } = form {
        let mean_of = |part: Summary<f64>| part.shift - greatest + part.residual;
        let count: f64 = parts.clone().map(|(_, length)| length).sum();
        let mean = parts.clone().map(|(part, length)| mean_of(part) * length).sum::<f64>() / count;
        let total = parts.map(|(part, length)| part.total + square(mean_of(part) - mean) * length).sum();
        let shift = T::from_f64(greatest + mean);
        (shift, greatest - shift.cast::<f64>() + mean, total)
    } else {
        let total = parts.map(|(part, _)| part.total * math::exp(part.shift - greatest)).sum();
        (T::from_f64(greatest), 0.0, total)
    };
    Summary { shift, residual: T::from_f64(residual), total: T::from_f64(total) }
}

/// Writes the results for part or all of lanes that have `length` elements.
#[inline(always)]
pub fn finish<T: Float>(
    form: Normalization,
    panel: Panel<T>,
    Summary { shift, residual, total }: Summary<Vector<T>>,
    length: usize,
    [weight, bias]: Affine<T>,
) {
    match form {
        Normalization::Softmax => {
            let scale = vector(|slot| T::ONE / total[slot]);
            panel.map(Also::Fetch, slotwise!(|x, slot, _| math::modest_exp(x - shift[slot]) * scale[slot]));
        }
        Normalization::LogSoftmax => {
            let logarithm = vector(
                #[inline(always)]
                |slot| math::log(total[slot]),
            );
            panel.map(Also::Nothing, slotwise!(|x, slot, _| x - shift[slot] - logarithm[slot]));
        }
        Normalization::Layer { epsilon } => {
            let (share, epsilon) = (T::ONE / T::from_u64(length as u64), T::from_f64(epsilon));
            let scale = vector(|slot| T::ONE / (total[slot] * share + epsilon).sqrt());
            panel.map(
                Also::Fetch,
                #[inline(always)]
                |values, position| {
                    let mut values = vector(|slot| (values[slot] - shift[slot] - residual[slot]) * scale[slot]);
                    if let Some(weight) = weight {
                        let weights = panel.parameters(weight, position);
                        values = vector(|slot| values[slot] * weights[slot]);
                    }
                    if let Some(bias) = bias {
                        let biases = panel.parameters(bias, position);
                        values = vector(|slot| values[slot] + biases[slot]);
                    }
                    values
                },
            );
        }
    }
}
