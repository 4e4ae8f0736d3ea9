//! Sorting and quantiles, whose gradients follow each element's rank.

use belay_core::{DType, Layout, Number, Result};

use super::terms::{along, sum};
use crate::fused::FusedExpr;
use crate::ops::order::{argsort, take_along_axis};
use crate::{Array, Call, Literal, Operand};

/// Where each element goes when its lane is sorted.
fn ranks(call: &Call, values: &Array, axis: usize, descending: bool) -> Result<Array> {
    let axis = Some(axis as i64);
    argsort(call, &argsort(call, values, axis, descending)?, axis, false)
}

pub fn sort(call: &Call, (values, axis): (&Array, usize), descending: bool, gradient: &Array) -> Result<Array> {
    let ranks = Operand::Array(ranks(call, values, axis, descending)?);
    take_along_axis(call, gradient, &ranks, Some(axis as i64))
}

/// The last `lane_axes` of the values form a lane.
pub fn quantile(
    call: &Call,
    (values, lane_axes): (&Array, usize),
    (quantiles, skips_nan): (&[f64], bool),
    gradient: &Array,
) -> Result<Array> {
    let mut fractions = Literal::new(&[quantiles.len()])?;
    quantiles.iter().for_each(|&quantile| fractions.push(Number::Float(quantile)));
    let fractions = fractions.to_array(DType::F64)?.viewed(Layout::contiguous(&[quantiles.len(), 1, 1]));
    let (outer, inner) = values.shape().split_at(values.ndim() - lane_axes);
    let lanes = values.reshaped(call, &[outer, inner].map(|axes| axes.iter().product()))?;
    let counted = FusedExpr::over(lanes.dtype(), [&lanes], |[x]| x.eq(x).cast(DType::F64))?;
    let (count, ranks) = (sum(call, &along(&lanes, 1)?, counted)?, ranks(call, &lanes, 1, false)?);
    let gradient = gradient.reshaped(call, &[fractions.size(), lanes.shape()[0], 1])?;
    // A quantile lies between two ranks, which share it by their nearness.
    let shares = FusedExpr::over(DType::F64, [&gradient, &fractions, &count, &ranks], |[g, q, count, rank]| {
        let nearness = 1.0 - (q * (count - 1.0) - rank).abs();
        let share = (g * nearness).only_if(nearness.gt(0.0).and(count.gt(rank)));
        // NaNs rank last, and the first of them is the result unless they are skipped.
        if skips_nan { share } else { share.unless(count.lt(lanes.shape()[1] as f64), g.only_if(count.eq(rank))) }
    })?;
    let each = along(&lanes.with_new_axis(0).broadcast(&shares.shape)?, 0)?;
    sum(call, &each, shares)?.reshaped(call, values.shape())
}
