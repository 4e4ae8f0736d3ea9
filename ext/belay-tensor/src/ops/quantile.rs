use belay_core::{Layout, Result, Shape};

use super::reduce::{Axes, mean_dtype};
use crate::dispatch::apply;
use crate::primitive::Primitive;
use crate::{Array, Call};

/// The quantiles are from 0 to 1. The result has their shape, then the kept axes.
pub fn quantile(
    call: &Call,
    array: &Array,
    axes: &Axes,
    (shape, quantiles): (&[usize], &[f64]),
    skips_nan: bool,
) -> Result<Array> {
    let mut order: Shape = (0..array.ndim()).collect();
    order.sort_by_key(|&axis| axes.reduced[axis]);
    let source = array.viewed(array.layout.permuted(&order));
    let lane_axes = axes.reduced.iter().filter(|&&reduced| reduced).count();
    let dtype = mean_dtype(array.dtype());
    let shape = [shape, &axes.result_shape()].concat();
    Array::check_fits(&shape, dtype, call.device())?;
    let primitive = Primitive::Quantile { lane_axes, quantiles: quantiles.to_vec(), skips_nan, dtype };
    Ok(apply(call, primitive, [source], None)?.viewed(Layout::contiguous(&shape)))
}
