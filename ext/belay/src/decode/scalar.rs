//! Numbers, names, and short lists of them. `what` names the argument in an error.

use belay_core::{DType, Error, ErrorKind, MAX_AXES, Number, Shape, bail};

use crate::out_of_memory;
use crate::ruby::{self, FALSE, List, Raise, Result, TRUE, VALUE};

pub fn number(value: VALUE, what: &str) -> Result<Number> {
    match ruby::try_number(value)? {
        Some(number) => Ok(number),
        None => bail!(Type, "{what} must be a number, not {}", ruby::describe(value)),
    }
}

pub fn float(value: VALUE, what: &str) -> Result<f64> {
    match number(value, what)? {
        Number::Bool(flag) => bail!(Type, "{what} must be a number, not {flag}"),
        number => Ok(number.to_f64()),
    }
}

/// An Integer, saturated to 127 bits.
pub fn wide_integer(value: VALUE, what: &str) -> Result<i128> {
    match if ruby::is_integer(value) { ruby::try_number(value)? } else { None } {
        Some(Number::Int(integer)) => Ok(integer),
        Some(huge) => Ok((huge.to_f64() as i128).max(-i128::MAX)),
        None => bail!(Type, "{what} must be an Integer, not {}", ruby::describe(value)),
    }
}

pub fn integer(value: VALUE, what: &str) -> Result<i64> {
    match i64::try_from(wide_integer(value, what)?) {
        Ok(integer) if integer != i64::MIN => Ok(integer),
        _ => bail!(Range, "{what} does not fit in 64 bits"),
    }
}

pub fn count(value: VALUE, what: &str) -> Result<usize> {
    match wide_integer(value, what)? {
        negative @ ..0 => bail!(Argument, "{what} cannot be negative, as {negative} is"),
        count => Ok(count.min(i64::MAX as i128) as usize),
    }
}

pub fn flag(value: VALUE, what: &str) -> Result<bool> {
    if value != TRUE && value != FALSE {
        bail!(Type, "{what} must be true or false, not {}", ruby::describe(value));
    }
    Ok(value == TRUE)
}

/// An Array of items, or one item alone.
pub fn list<T>(value: VALUE, what: &str, item: impl Fn(VALUE, &str) -> Result<T>) -> Result<Vec<T>> {
    let Some(list) = List::of(value) else { return Ok(vec![item(value, what)?]) };
    out_of_memory::check_room(list.len(), size_of::<T>())?;
    let mut items = Vec::with_capacity(list.len());
    for value in list.iter() {
        items.push(item(value, what)?);
    }
    Ok(items)
}

/// As [`list`], with at most one item for each axis that an array can have.
pub fn per_axis<T>(value: VALUE, what: &str, item: impl Fn(VALUE, &str) -> Result<T>) -> Result<Vec<T>> {
    if let Some(list) = List::of(value).filter(|list| list.len() > MAX_AXES) {
        bail!(Shape, "an array can have {MAX_AXES} axes, not {}", list.len());
    }
    list(value, what, item)
}

pub fn axes(value: VALUE, what: &str) -> Result<Vec<i64>> {
    per_axis(value, what, integer)
}

pub fn shape(value: VALUE) -> Result<Shape> {
    Ok(per_axis(value, "an axis's length", count)?.into())
}

/// The option that a Symbol or String names.
pub fn choice<T: Copy>(value: VALUE, what: &str, options: &[(&str, T)]) -> Result<T> {
    match ruby::with_name(value, |name| options.iter().find(|(option, _)| option.as_bytes() == name)) {
        Some(Some((_, chosen))) => Ok(*chosen),
        Some(None) => {
            let names: Vec<_> = options.iter().map(|(name, _)| format!(":{name}")).collect();
            bail!(Argument, "unknown {what} {}; it must be one of {}", ruby::describe(value), names.join(", "))
        }
        None => bail!(Type, "{what} must be a Symbol, not {}", ruby::describe(value)),
    }
}

pub fn dtype(value: VALUE, what: &str) -> Result<DType> {
    choice(value, what, &DType::ALL.map(|dtype| (dtype.name(), dtype))).map_err(|error| match error {
        Raise::Belay(error) if error.kind() == ErrorKind::Argument => {
            Error::new(ErrorKind::DType, error.message()).into()
        }
        other => other,
    })
}
