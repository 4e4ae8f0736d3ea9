//! Normalizations and losses.

use belay_core::network::Normalization;
use belay_core::{DType, Result};

use super::terms::{along, evaluate, positions_on, sum};
use crate::fused::FusedExpr;
use crate::ops::reduce::Axes;
use crate::ops::statistics::Sample;
use crate::tape::Operation;
use crate::{Array, Call};

pub fn normalize(
    call: &Call,
    (op, at): (&Operation, usize),
    (form, axis, has_weight): (Normalization, usize, bool),
    wide: DType,
    gradient: &Array,
) -> Result<Array> {
    let Normalization::Layer { epsilon } = form else {
        return through_softmax(call, form, (&op.saved(call, op.input_count())?, axis), gradient);
    };
    if at > has_weight as usize {
        return Ok(gradient.clone());
    }
    let layer = Layer::new(call, (&op.saved(call, 0)?, axis), wide, epsilon)?;
    let product = |other: &Array| evaluate(call, wide, [gradient, other], |[g, other]| g * other);
    match at {
        0 if has_weight => layer.vjp(call, &product(&op.saved(call, 1)?)?),
        0 => layer.vjp(call, gradient),
        _ => product(&layer.standardized),
    }
}

fn through_softmax(
    call: &Call,
    form: Normalization,
    (result, axis): (&Array, usize),
    gradient: &Array,
) -> Result<Array> {
    let (wide, axes) = (result.dtype().widened(), along(result, axis)?);
    if form == Normalization::Softmax {
        let mean = sum(call, &axes, FusedExpr::over(wide, [gradient, result], |[g, y]| g * y)?)?;
        return evaluate(call, wide, [gradient, result, &mean], |[g, y, mean]| y * (g - mean));
    }
    let total = sum(call, &axes, FusedExpr::over(wide, [gradient], |[g]| g)?)?;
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
        let squares = sum(call, &axes, FusedExpr::over(wide, [&mean, values], |[mean, x]| (mean - x).square())?)?;
        let scale = evaluate(call, wide, [&squares], |[squares]| (squares / count + epsilon).rsqrt())?;
        let standardized = evaluate(call, wide, [values, &mean, &scale], |[x, mean, scale]| (x - mean) * scale)?;
        Ok(Self { axes, scale, standardized })
    }

    fn vjp(&self, call: &Call, gradient: &Array) -> Result<Array> {
        let Self { axes, scale, standardized } = self;
        let (wide, share) = (scale.dtype(), (axes.count() as f64).recip());
        let shift = sum(call, axes, FusedExpr::over(wide, [gradient], |[g]| g)?)?;
        let tilt = sum(call, axes, FusedExpr::over(wide, [gradient, standardized], |[g, z]| g * z)?)?;
        evaluate(call, wide, [gradient, standardized, scale, &shift, &tilt], |[g, z, scale, shift, tilt]| {
            (g - (shift + z * tilt) * share) * scale
        })
    }
}

/// That of the logits, of which `table` is the `log_softmax`.
pub fn cross_entropy(call: &Call, table: &Array, labels: &Array, gradient: &Array) -> Result<Array> {
    let (axis, classes) = (labels.ndim(), positions_on(call, table, labels.ndim())?);
    let inputs = [&gradient.with_new_axis(axis), table, &classes, &labels.with_new_axis(axis)];
    evaluate(call, table.dtype(), inputs, |[g, y, class, label]| (y.exp() - class.eq(label)) * g)
}
