//! Normalizations and losses.

use belay_core::network::Normalization;
use belay_core::{DType, Result};

use super::{Saved, along, evaluate, positions_on, pull, record, sum, terms, unchanged};
use crate::ops::reduce::Axes;
use crate::ops::statistics::Sample;
use crate::{Array, Call};

pub fn normalize(
    call: &Call,
    form: Normalization,
    (values, axis): (&Array, usize),
    affine: &[Option<Array>; 2],
    forward: impl FnOnce() -> Result<Array>,
) -> Result<Array> {
    let weight = affine[0].as_ref();
    record(call, [values].into_iter().chain(affine.iter().flatten()), forward, |at, result| {
        let wide = result.dtype().widened();
        let Normalization::Layer { epsilon } = form else {
            let result = Saved::new(call, result)?;
            return pull(move |call, gradient| through_softmax(call, form, (&result.get(), axis), gradient));
        };
        if at > weight.iter().len() {
            return unchanged();
        }
        let values = Saved::new(call, values)?;
        let weight = weight.filter(|_| at == 0).map(|weight| Saved::new(call, weight)).transpose()?;
        pull(move |call, gradient| {
            let layer = Layer::new(call, (&values.get(), axis), wide, epsilon)?;
            let product = |other: &Array| evaluate(call, wide, [gradient, other], |[g, other]| g * other);
            match &weight {
                _ if at == 1 => product(&layer.standardized),
                Some(weight) => layer.pull_back(call, &product(&weight.get())?),
                None => layer.pull_back(call, gradient),
            }
        })
    })
}

fn through_softmax(
    call: &Call,
    form: Normalization,
    (result, axis): (&Array, usize),
    gradient: &Array,
) -> Result<Array> {
    let (wide, axes) = (result.dtype().widened(), along(result, axis)?);
    if form == Normalization::Softmax {
        let mean = sum(call, &axes, terms(wide, [gradient, result], |[g, y]| g * y)?)?;
        return evaluate(call, wide, [gradient, result, &mean], |[g, y, mean]| y * (g - mean));
    }
    let total = sum(call, &axes, terms(wide, [gradient], |[g]| g)?)?;
    evaluate(call, wide, [gradient, result, &total], |[g, y, total]| g - y.exp() * total)
}

/// What `layer_norm` finds before it applies its weight and bias.
struct Layer {
    axes: Axes,
    scale: Array,
    standardized: Array,
}

impl Layer {
    fn new(call: &Call, (values, axis): (&Array, usize), wide: DType, epsilon: f64) -> Result<Self> {
        // Measured from each lane's first value, so that a large offset costs the mean no digits.
        let first = values.sliced(axis, 0, values.shape()[axis].min(1));
        let values = &evaluate(call, wide, [values, &first], |[x, first]| x.cast(wide) - first)?;
        let axes = along(values, axis)?;
        let (mean, count) = (Sample::new(values, &axes, Some(wide), false)?.mean(call)?, axes.count() as f64);
        let squares = sum(call, &axes, terms(wide, [&mean, values], |[mean, x]| (mean - x).square())?)?;
        let scale = evaluate(call, wide, [&squares], |[squares]| (squares / count + epsilon).rsqrt())?;
        let standardized = evaluate(call, wide, [values, &mean, &scale], |[x, mean, scale]| (x - mean) * scale)?;
        Ok(Self { axes, scale, standardized })
    }

    fn pull_back(&self, call: &Call, gradient: &Array) -> Result<Array> {
        let Self { axes, scale, standardized } = self;
        let (wide, share) = (scale.dtype(), (axes.count() as f64).recip());
        let shift = sum(call, axes, terms(wide, [gradient], |[g]| g)?)?;
        let tilt = sum(call, axes, terms(wide, [gradient, standardized], |[g, z]| g * z)?)?;
        evaluate(call, wide, [gradient, standardized, scale, &shift, &tilt], |[g, z, scale, shift, tilt]| {
            (g - (shift + z * tilt) * share) * scale
        })
    }
}

/// `table` is the `log_softmax` of the logits.
pub fn cross_entropy(
    call: &Call,
    [logits, table, labels]: [&Array; 3],
    forward: impl FnOnce() -> Result<Array>,
) -> Result<Array> {
    record(call, [logits], forward, |_, _| {
        let (table, labels) = (Saved::new(call, table)?, Saved::new(call, &labels.with_new_axis(labels.ndim()))?);
        pull(move |call, gradient| {
            let (table, labels) = (table.get(), labels.get());
            let (classes, rows) = (positions_on(call, &table, table.ndim() - 1)?, labels.size() as f64);
            evaluate(call, table.dtype(), [gradient, &table, &classes, &labels], |[g, y, class, label]| {
                (y.exp() - class.eq(label)) * (g / rows)
            })
        })
    })
}
