use belay_core::random::{Distribution, Stream};
use belay_core::{DType, Number, Result, bail};

use crate::dispatch::apply;
use crate::primitive::Primitive;
use crate::{Array, Call};

/// The values depend only on the stream, the distribution, the dtype and the size.
pub fn draw(call: &Call, stream: Stream, distribution: Distribution, shape: &[usize], dtype: DType) -> Result<Array> {
    check(distribution, dtype, Array::check_fits(shape, dtype, call.device())?)?;
    apply(call, Primitive::Random { stream, distribution, shape: shape.into(), dtype }, [], None)
}

fn check(distribution: Distribution, dtype: DType, size: usize) -> Result<()> {
    let is_finite = |value| {
        Number::Float(value).to_word(dtype).is_ok_and(|word| Number::from_word(word, dtype).to_f64().is_finite())
    };
    match distribution {
        Distribution::Uniform { .. } | Distribution::Normal { .. } if !dtype.is_float() => {
            bail!(DType, "this distribution needs a float dtype, not {dtype}")
        }
        Distribution::Uniform { low, high } if !(low <= high && is_finite(low) && is_finite(high)) => {
            bail!(Argument, "low and high must be finite in {dtype} and in order, not {low:?} and {high:?}")
        }
        Distribution::Normal { mean, std } if !(std >= 0.0 && is_finite(mean) && is_finite(std)) => {
            bail!(Argument, "mean and std must be finite in {dtype} and std at least 0, not {mean:?} and {std:?}")
        }
        Distribution::Integers { low, high } if low >= high => {
            bail!(Argument, "low ({low}) must be below high ({high})")
        }
        Distribution::Integers { low: 0.., high: ..=2 } if dtype == DType::Bool => Ok(()),
        Distribution::Integers { .. } | Distribution::Permutation if !dtype.is_integer() => {
            bail!(DType, "this distribution needs an integer dtype, not {dtype}")
        }
        Distribution::Integers { low, high } => {
            Number::Int(low).to_word(dtype).and(Number::Int(high - 1).to_word(dtype)).map(drop)
        }
        Distribution::Permutation => Number::Int(size.saturating_sub(1) as i128).to_word(dtype).map(drop),
        _ => Ok(()),
    }
}
