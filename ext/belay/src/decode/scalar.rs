//! Numbers, names, and short lists of them. `what` names the argument in an error.

use belay_core::{DType, Error, ErrorKind, MAX_AXES, Number, Shape, bail, error};

use crate::ruby::{Raise, Result, Value};
use crate::{fiber, handle, out_of_memory};

/// The number in a 0-d array, which is waited for. Any other value stays as it is.
#[inline]
pub fn plain<'gvl>(value: Value<'gvl>, what: &str) -> Result<Value<'gvl>> {
    match handle::array_in(&value).filter(|array| array.ndim() == 0) {
        Some(array) if fiber::is_recording(value.gvl()) && array.is_tracked() => {
            bail!(Gradient, "{what} is read as a plain number, so it can have no gradient; detach it")
        }
        Some(_) => value.call("item", ()),
        None => Ok(value),
    }
}

pub fn number(value: Value, what: &str) -> Result<Number> {
    match real_or_complex(value, what)? {
        complex @ Number::Complex(..) => bail!(Type, "{what} must be a real number, not {complex}"),
        real => Ok(real),
    }
}

pub fn real_or_complex(value: Value, what: &str) -> Result<Number> {
    let value = plain(value, what)?;
    Ok(value.try_number()?.ok_or_else(|| error!(Type, "{what} must be a number, not {value}"))?)
}

pub fn float(value: Value, what: &str) -> Result<f64> {
    match number(value, what)? {
        Number::Bool(flag) => bail!(Type, "{what} must be a number, not {flag}"),
        number => Ok(number.to_f64()),
    }
}

/// An Integer, saturated to 127 bits.
pub fn wide_integer(value: Value, what: &str) -> Result<i128> {
    let value = plain(value, what)?;
    match if value.is_integer() { value.try_number()? } else { None } {
        Some(Number::Int(integer)) => Ok(integer),
        Some(huge) => Ok((huge.to_f64() as i128).max(-i128::MAX)),
        None => bail!(Type, "{what} must be an Integer, not {value}"),
    }
}

pub fn integer(value: Value, what: &str) -> Result<i64> {
    match i64::try_from(wide_integer(value, what)?) {
        Ok(integer) if integer != i64::MIN => Ok(integer),
        _ => bail!(Range, "{what} does not fit in 64 bits"),
    }
}

pub fn count(value: Value, what: &str) -> Result<usize> {
    match wide_integer(value, what)? {
        negative @ ..0 => bail!(Argument, "{what} cannot be negative, as {negative} is"),
        count => Ok(count.min(i64::MAX as i128) as usize),
    }
}

pub fn flag(value: Value, what: &str) -> Result<bool> {
    Ok(value.as_bool().ok_or_else(|| error!(Type, "{what} must be true or false, not {value}"))?)
}

/// An Array of items, or one item alone.
pub fn list<'gvl, T>(value: Value<'gvl>, what: &str, item: impl Fn(Value<'gvl>, &str) -> Result<T>) -> Result<Vec<T>> {
    let Some(list) = value.as_list() else { return Ok(vec![item(value, what)?]) };
    out_of_memory::check_list(list.len(), size_of::<T>())?;
    let mut items = Vec::with_capacity(list.len());
    for value in list.iter() {
        items.push(item(value, what)?);
    }
    Ok(items)
}

/// As [`list`], with at most one item for each axis that an array can have.
pub fn per_axis<'gvl, T>(
    value: Value<'gvl>,
    what: &str,
    item: impl Fn(Value<'gvl>, &str) -> Result<T>,
) -> Result<Vec<T>> {
    if let Some(list) = value.as_list().filter(|list| list.len() > MAX_AXES) {
        bail!(Shape, "an array can have {MAX_AXES} axes, not {}", list.len());
    }
    list(value, what, item)
}

pub fn axes(value: Value, what: &str) -> Result<Vec<i64>> {
    per_axis(value, what, integer)
}

pub fn shape(value: Value) -> Result<Shape> {
    Ok(per_axis(value, "an axis's length", count)?.into())
}

/// The option that a Symbol or String names.
pub fn choice<T: Copy>(value: Value, what: &str, options: &[(&str, T)]) -> Result<T> {
    match value.with_name(|name| options.iter().find(|(option, _)| option.as_bytes() == name)) {
        Some(Some((_, chosen))) => Ok(*chosen),
        Some(None) => {
            let names: Vec<_> = options.iter().map(|(name, _)| format!(":{name}")).collect();
            bail!(Argument, "unknown {what} {value}; it must be one of {}", names.join(", "))
        }
        None => bail!(Type, "{what} must be a Symbol, not {value}"),
    }
}

pub fn dtype(value: Value, what: &str) -> Result<DType> {
    choice(value, what, &DType::ALL.map(|dtype| (dtype.name(), dtype))).map_err(|error| match error {
        Raise::Belay(error) if error.kind() == ErrorKind::Argument => {
            Error::new(ErrorKind::DType, error.message()).into()
        }
        other => other,
    })
}
