//! The operations that give a result for each position of a lane. Floats are computed in float64 and rounded once.

use std::sync::Arc;

use belay_core::scan::{Accumulation, Rolling};
use belay_core::{DType, Result, bail};
use belay_stats::weighted::Variance;

use super::along_lanes;
use crate::dispatch::apply;
use crate::ops::complex;
use crate::ops::reduce::{mean_dtype, total_dtype};
use crate::primitive::Primitive;
use crate::{Array, Call};

/// With no axis, the array is flattened first. So is a 0-d array, as in NumPy.
pub fn cumulative(
    call: &Call,
    accumulation: Accumulation,
    (array, axis): (&Array, Option<i64>),
    dtype: Option<DType>,
    out: Option<&Array>,
) -> Result<Array> {
    let size = [array.size()];
    let shape = if axis.is_none() || array.ndim() == 0 { &size } else { array.shape() };
    let axis = crate::storage::resolve_axis(axis.unwrap_or(0), shape.len())?;
    let is_total = matches!(accumulation, Accumulation::Sum | Accumulation::Prod);
    let usual = if is_total { total_dtype(array.dtype()) } else { array.dtype() };
    let dtype = dtype.unwrap_or(usual);
    out.map(|out| out.check_receives(shape, dtype)).transpose()?;

    let accumulation = match (accumulation, dtype) {
        (Accumulation::Sum, DType::Bool) => Accumulation::Max,
        (Accumulation::Prod, DType::Bool) => Accumulation::Min,
        _ => accumulation,
    };
    // The kernel widens by itself.
    let source = if dtype == usual || dtype == DType::F64 { array.clone() } else { array.cast(call, dtype)? };
    accumulate(call, accumulation, (&source.reshaped(call, shape)?, axis), dtype, out)
}

/// The arguments of an exponentially weighted statistic.
#[derive(Clone, Copy)]
pub struct Weighting {
    alpha: f64,
    skips: bool,
}

impl Weighting {
    pub fn new(alpha: f64, skips: bool) -> Result<Self> {
        if !(alpha > 0.0 && alpha <= 1.0) {
            bail!(Argument, "alpha must be above 0 and at most 1, not {alpha:?}");
        }
        Ok(Self { alpha, skips })
    }

    pub fn mean(self, call: &Call, array: &Array, axis: i64, out: Option<&Array>) -> Result<Array> {
        let Self { alpha, skips } = self;
        let average = if skips && array.dtype().is_float() {
            Accumulation::SkippingAverage { alpha }
        } else {
            Accumulation::Average { alpha }
        };
        accumulate(call, average, (array, array.axis(axis)?), mean_dtype(array.dtype()), out)
    }

    pub fn variance(self, call: &Call, array: &Array, axis: i64, is_biased: bool) -> Result<Array> {
        let variance = Variance { alpha: self.alpha, skips: self.skips, is_biased };
        along_lanes(call, Arc::new(variance), &[array], axis)?.cast(call, mean_dtype(array.dtype()))
    }
}

/// `dtype` is a float if the source's is, or if this is an average.
fn accumulate(
    call: &Call,
    accumulation: Accumulation,
    (source, axis): (&Array, usize),
    dtype: DType,
    out: Option<&Array>,
) -> Result<Array> {
    let dtype = dtype_for(source, dtype, out)?;
    let scan =
        |source: &Array, dtype, out| apply(call, Primitive::Scan { accumulation, axis, dtype }, [source.clone()], out);
    match accumulation {
        Accumulation::Prod if dtype.is_complex() => complex::cumprod(call, &source.cast(call, dtype)?, axis),
        Accumulation::Sum if dtype.is_complex() => {
            complex::by_parts(call, source, |part| scan(part, dtype.part(), None))
        }
        _ => scan(source, dtype, out),
    }
}

pub fn rolling(call: &Call, array: &Array, rolling: Rolling, axis: i64, out: Option<&Array>) -> Result<Array> {
    if rolling.width == 0 {
        bail!(Argument, "n must be at least 1, not 0");
    }
    let (axis, dtype) = (array.axis(axis)?, dtype_for(array, mean_dtype(array.dtype()), out)?);
    apply(call, Primitive::Rolling { rolling, axis, dtype }, [array.clone()], out)
}

/// As with reductions, a wider float `out:` gets the digits that it can hold.
fn dtype_for(source: &Array, dtype: DType, out: Option<&Array>) -> Result<DType> {
    out.map(|out| out.check_receives(source.shape(), dtype)).transpose()?;
    let widest = |out: &Array| out.dtype().part().promote(dtype);
    Ok(out.filter(|_| dtype.is_inexact()).map_or(dtype, widest))
}
