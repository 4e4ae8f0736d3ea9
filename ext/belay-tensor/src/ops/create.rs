//! New arrays.

use belay_core::{DType, Kind, Layout, Number, Op, Result, bail, checked_size};

use crate::fused::FusedExpr;
use crate::ops::assign::fit_value;
use crate::storage::Storage;
use crate::{Array, Call, Operand};

/// A copy of an array, or an array of the given numbers.
pub fn array(call: &Call, values: &Operand, dtype: Option<DType>) -> Result<Array> {
    let dtype = dtype.unwrap_or(Operand::common_dtype([values]));
    match values {
        Operand::Array(array) if array.dtype() != dtype || array.device() == call.device() => array.astype(call, dtype),
        other => other.to_array_of(dtype)?.to(call, call.device()),
    }
}

pub fn full(call: &Call, shape: &[usize], value: &Operand, dtype: Option<DType>) -> Result<Array> {
    let dtype = dtype.unwrap_or(Operand::common_dtype([value]));
    checked_size(shape)?;
    let fused = match value {
        Operand::Number(_) => FusedExpr::default().with_operand(value, dtype)?,
        _ => {
            let values = value.to_argument(dtype)?;
            FusedExpr::of(&values.viewed(fit_value(&values.layout, shape)?), dtype)
        }
    };
    FusedExpr { shape: shape.into(), ..fused }.evaluate(call, None)
}

pub fn from_bytes(call: &Call, bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Array> {
    let needed = checked_size(shape)? * dtype.size();
    if bytes.len() != needed {
        bail!(
            Shape,
            "an array of {dtype} with shape {shape:?} needs {needed} bytes, and the String has {}",
            bytes.len()
        );
    }
    let array = Array::filled(shape, dtype, Storage::reserve_and_allocate, |elements| {
        elements.copy_from_slice(bytes);
        if dtype == DType::Bool {
            elements.iter_mut().for_each(|byte| *byte = (*byte != 0) as u8);
        }
        Ok(())
    });
    array?.to(call, call.device())
}

pub fn arange(call: &Call, bounds: [Number; 3], dtype: Option<DType>) -> Result<Array> {
    let kind = bounds.iter().map(|bound| bound.kind()).fold(Kind::Signed, Kind::max);
    let dtype = dtype.unwrap_or(DType::inferred(kind));
    let [start, stop, step] = bounds.map(Number::to_f64);
    if step == 0.0 || ![start, stop, step].iter().all(|bound| bound.is_finite()) {
        bail!(
            Argument,
            "arange needs finite bounds and a step other than 0, not {}, {} and {}",
            bounds[0],
            bounds[1],
            bounds[2]
        );
    }
    let within = |dtype: DType| bounds[..2].iter().all(|bound| bound.to_word(dtype).is_ok());
    let positions = |count: u128| FusedExpr::positions(&[count.try_into().unwrap_or(usize::MAX)]);
    let (count, last);
    let values = match bounds {
        [Number::Int(start), Number::Int(stop), Number::Int(step)]
            if start.unsigned_abs().max(stop.unsigned_abs()) < 1 << 100
                && (dtype.is_integer() || within(DType::I64)) =>
        {
            count = (((stop - start) * step.signum()).max(0) as u128).div_ceil(step.unsigned_abs());
            last = Number::Int(start + count.saturating_sub(1) as i128 * step);
            positions(count).map(|at| at.integer(start as i64) + at * at.integer(step as i64))
        }
        _ => {
            count = ((stop - start) / step).ceil() as u128;
            last = Number::Float(start + count.saturating_sub(1) as f64 * step);
            positions(count).map(|at| start + at.cast(DType::F64) * step)
        }
    };
    if count > 0 {
        bounds[0].to_word(dtype).and(last.to_word(dtype))?;
    }
    values.cast(dtype).evaluate(call, None)
}

pub fn linspace(call: &Call, [start, stop]: [f64; 2], count: usize, endpoint: bool, dtype: DType) -> Result<Array> {
    Number::Float(start.floor()).to_word(dtype)?;
    if endpoint {
        Number::Float(stop.floor()).to_word(dtype)?;
    }
    let intervals = count.saturating_sub(endpoint as usize).max(1);
    let values = FusedExpr::positions(&[count]).map(|at| {
        let value = start + at.cast(DType::F64) * ((stop - start) / intervals as f64);
        let value = value.unless(at.eq(at.integer(intervals as i64)), stop);
        if dtype.is_integer() { value.floor() } else { value }
    });
    values.cast(dtype).evaluate(call, None)
}

pub fn eye(call: &Call, shape: [usize; 2], diagonal: i64, dtype: DType) -> Result<Array> {
    Array::check_fits(&shape, dtype, call.device())?;
    compare_with_diagonal(call, &shape, Op::Equal, diagonal)?.cast(dtype).evaluate(call, None)
}

/// Compares each element's column with its row plus `diagonal`, over the last two axes.
pub(super) fn compare_with_diagonal(call: &Call, shape: &[usize], op: Op, diagonal: i64) -> Result<FusedExpr> {
    let [.., rows, columns] = *shape else { unreachable!("callers pass matrices") };
    if shape.contains(&0) {
        return FusedExpr::of_shape(shape).with_operand(&Operand::Number(Number::Bool(false)), DType::Bool);
    }
    let diagonal = (diagonal as i128).clamp(-(rows as i128), columns as i128);
    let dtype = if rows + columns < i32::MAX as usize { DType::I32 } else { DType::I64 };
    let count_from =
        |start: i128, count: usize| arange(call, [start, start + count as i128, 1].map(Number::Int), Some(dtype));
    let shifted_rows = count_from(diagonal, rows)?.viewed(Layout::contiguous(&[rows, 1]));
    FusedExpr::of(&count_from(0, columns)?, dtype).zip(&shifted_rows, |column, row| column.apply(op, row))
}
