//! Scans and rolling statistics. As in the kernels, floats are computed in float64.

use std::sync::Arc;

use belay_core::DType::{F64, I64};
use belay_core::scan::{Accumulation, Rolling, Statistic};
use belay_core::{Number, Op, Result};
use belay_stats::weighted::MeanGradient;

use super::index::spread_in_lanes;
use super::terms::{evaluate, full, positions_on};
use crate::ops::index::Selection;
use crate::ops::pad::{Padding, pad};
use crate::ops::{scan, view};
use crate::tape::Operation;
use crate::{Array, Call, Operand};

pub fn accumulate(
    call: &Call,
    op: &Operation,
    accumulation: Accumulation,
    axis: usize,
    gradient: &Array,
) -> Result<Array> {
    let lanes = Lanes { call, axis };
    match accumulation {
        Accumulation::Average { alpha } => lanes.through_average(alpha, gradient),
        Accumulation::SkippingAverage { alpha } => {
            scan::along_lanes(call, Arc::new(MeanGradient { alpha }), &[&op.saved(call, 0)?, gradient], axis as i64)
        }
        Accumulation::Sum => lanes.scan_backwards(Accumulation::Sum, gradient),
        Accumulation::Prod => lanes.through_products(&op.saved(call, 0)?, gradient),
        extreme => lanes.through_extremes(extreme, &op.saved(call, 0)?, gradient),
    }
}

pub fn rolling(call: &Call, op: &Operation, rolling: Rolling, axis: usize, gradient: &Array) -> Result<Array> {
    if rolling.width > gradient.shape()[axis] {
        return full(call, gradient.shape(), 0, gradient.dtype());
    }
    let windows = Windows { lanes: Lanes { call, axis }, rolling };
    let gradient = windows.full_ones(gradient);
    match rolling.statistic {
        Statistic::Sum | Statistic::Mean => {
            windows.sum_over_each(&evaluate(call, F64, [&gradient], |[g]| g / rolling.divisor())?)
        }
        Statistic::Min | Statistic::Max => windows.through_extremes(&op.saved(call, 0)?, &gradient),
        Statistic::Variance | Statistic::Deviation => {
            windows.through_spread(&op.saved(call, 0)?.cast(call, F64)?, &gradient)
        }
    }
}

struct Lanes<'a> {
    call: &'a Call<'a>,
    axis: usize,
}

impl Lanes<'_> {
    fn scan(&self, accumulation: Accumulation, values: &Array) -> Result<Array> {
        scan::cumulative(self.call, accumulation, (values, Some(self.axis as i64)), None, None)
    }

    fn scan_backwards(&self, accumulation: Accumulation, values: &Array) -> Result<Array> {
        let flip = |array: &Array| view::flip(array, Some(&[self.axis as i64]));
        flip(&self.scan(accumulation, &flip(values)?)?)
    }

    /// An average, unlike its gradient, starts with a whole first element.
    fn through_average(&self, alpha: f64, gradient: &Array) -> Result<Array> {
        let (at, last) = (positions_on(self.call, gradient, self.axis)?, gradient.shape()[self.axis] as f64 - 1.0);
        let started = evaluate(self.call, F64, [gradient, &at], |[g, at]| g.unless(at.eq(last), g * alpha))?;
        let averaged = self.scan_backwards(Accumulation::Average { alpha }, &started)?;
        evaluate(self.call, F64, [&averaged, &at], |[g, at]| g.unless(at.eq(0.0), g / alpha))
    }

    /// Nothing after a lane's first zero matters, and that zero gets the products that would follow a 1.
    fn through_products(&self, values: &Array, gradient: &Array) -> Result<Array> {
        let call = self.call;
        let zeros = self.scan(Accumulation::Sum, &evaluate(call, F64, [values], |[x]| x.eq(0.0))?)?;
        let mended = evaluate(call, F64, [values, &zeros], |[x, zeros]| x.unless(x.eq(0.0).and(zeros.eq(1.0)), 1.0))?;
        let inputs = [gradient, &self.scan(Accumulation::Prod, &mended)?, &zeros];
        let before = evaluate(call, F64, inputs, |[g, product, zeros]| (g * product).only_if(zeros.eq(0.0)))?;
        let after = evaluate(call, F64, inputs, |[g, product, _]| g * product)?;
        let [before, after] = [before, after].map(|terms| self.scan_backwards(Accumulation::Sum, &terms));
        evaluate(call, F64, [values, &zeros, &before?, &after?], |[x, zeros, before, after]| {
            (before / x).only_if(zeros.eq(0.0)).unless(x.eq(0.0).and(zeros.eq(1.0)), after)
        })
    }

    /// Of equal extremes, the latest gets the gradient.
    fn through_extremes(&self, extreme: Accumulation, values: &Array, gradient: &Array) -> Result<Array> {
        let inputs = [values, &self.scan(extreme, values)?, &positions_on(self.call, values, self.axis)?];
        let records = evaluate(self.call, values.dtype(), inputs, |[x, y, at]| at.only_if(x.eq(y).or(x.is_nan())))?;
        let sources = self.scan(Accumulation::Max, &records)?;
        spread_in_lanes(self.call, gradient, (&sources, self.axis), values.shape()[self.axis])
    }
}

/// Of lanes that are long enough for one.
struct Windows<'a> {
    lanes: Lanes<'a>,
    rolling: Rolling,
}

impl Windows<'_> {
    /// Leaves out the positions that come before the end of the first window.
    fn full_ones(&self, results: &Array) -> Array {
        let (axis, blanks) = (self.lanes.axis, self.rolling.width - 1);
        results.sliced(axis, blanks, results.shape()[axis] - blanks)
    }

    fn statistic(&self, statistic: Statistic, values: &Array) -> Result<Array> {
        let rolling = Rolling { statistic, ..self.rolling };
        Ok(self.full_ones(&scan::rolling(self.lanes.call, values, rolling, self.lanes.axis as i64, None)?))
    }

    /// For each element, the sum of the terms of the windows that hold it.
    fn sum_over_each(&self, terms: &Array) -> Result<Array> {
        let mut widths = vec![[0, 0]; terms.ndim()];
        widths[self.lanes.axis] = [self.rolling.width - 1; 2];
        self.statistic(Statistic::Sum, &pad(self.lanes.call, terms, &widths, Padding::Constant(Number::Int(0)))?)
    }

    /// Each window holds one position that is a multiple of the width. Measuring its values from the one there keeps
    /// a large offset from costing digits. The windows of every second such pivot share no element, so two rounds do.
    fn through_spread(&self, values: &Array, gradient: &Array) -> Result<Array> {
        let (call, divisor) = (self.lanes.call, self.rolling.divisor());
        let weights = match self.rolling.statistic {
            Statistic::Variance => evaluate(call, F64, [gradient], |[g]| g * (2.0 / divisor))?,
            deviation => evaluate(call, F64, [gradient, &self.statistic(deviation, values)?], |[g, y]| {
                (g / (y * divisor)).unless(y.eq(0.0), 0.0)
            })?,
        };
        let [even, odd] = [0.0, 1.0].map(|parity| self.through_pivots(parity, values, &weights));
        evaluate(call, F64, [&even?, &odd?], |[even, odd]| even + odd)
    }

    /// The sum of `weight * (value - mean)` over the windows whose pivot is an even, or an odd, multiple of the width.
    fn through_pivots(&self, parity: f64, values: &Array, weights: &Array) -> Result<Array> {
        let (Lanes { call, axis }, width) = (&self.lanes, self.rolling.width as f64);
        let (length, first) = (values.shape()[*axis], parity * width);
        let positions = positions_on(call, values, *axis)?;
        let nearest = evaluate(call, F64, [&positions.reshaped(call, &[length])?], |[at]| {
            let pivot = (at.cast(F64) + (width - first)).apply(Op::Div, 2.0 * width) * (2.0 * width) + first;
            pivot.apply(Op::Minimum, length as f64 - 1.0).cast(I64)
        })?;
        let pivots = Selection::along(values, *axis, &Operand::Array(nearest))?.gather(call)?;
        let centred = evaluate(call, F64, [values, &pivots], |[x, pivot]| x - pivot)?;
        let ends = positions.sliced(0, self.rolling.width - 1, weights.shape()[*axis]);
        let is_ours =
            evaluate(call, F64, [&ends], |[end]| end.cast(F64).apply(Op::Div, width).apply(Op::Mod, 2.0).eq(parity))?;
        let inputs = [weights, &self.statistic(Statistic::Mean, &centred)?, &is_ours];
        let weighted_means = evaluate(call, F64, inputs, |[w, mean, is_ours]| (w * mean).only_if(is_ours))?;
        let weights = evaluate(call, F64, [weights, &is_ours], |[w, is_ours]| w.only_if(is_ours))?;
        let inputs = [&centred, &self.sum_over_each(&weights)?, &self.sum_over_each(&weighted_means)?];
        evaluate(call, F64, inputs, |[x, weight, means]| (x * weight).unless(weight.eq(0.0), 0.0) - means)
    }

    /// Finds the position of each window's latest extreme, by joining windows into ones of twice the width.
    fn through_extremes(&self, values: &Array, gradient: &Array) -> Result<Array> {
        let (Lanes { call, axis }, wants_least) = (&self.lanes, self.rolling.statistic == Statistic::Min);
        let positions = positions_on(call, values, *axis)?.broadcast(values.shape())?;
        let (mut best, mut width) = ([values.clone(), positions], 1);
        while width < self.rolling.width {
            let shift = width.min(self.rolling.width - width);
            let halves =
                |array: &Array| [0, shift].map(|start| array.sliced(*axis, start, array.shape()[*axis] - shift));
            let pairs = best.each_ref().map(halves);
            let is_later = evaluate(call, values.dtype(), pairs[0].each_ref(), |[early, late]| {
                (if wants_least { late.le(early) } else { late.ge(early) }).or(late.is_nan())
            })?;
            let [extremes, positions] = pairs.map(|[early, late]| {
                evaluate(call, values.dtype(), [&early, &late, &is_later], |[early, late, is]| early.unless(is, late))
            });
            (best, width) = ([extremes?, positions?], width + shift);
        }
        spread_in_lanes(call, gradient, (&best[1], *axis), values.shape()[*axis])
    }
}
