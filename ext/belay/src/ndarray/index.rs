//! What one index of `[]` or `[]=` stands for.

use belay_core::{Error, bail, error};
use belay_tensor::ops::index::{Index, Span};

use crate::frame::Frame;
use crate::ruby::{Result, Value};
use crate::{decode, handle, operand};

/// Ruby's `==` and `!=` give a boolean where a mask was meant.
pub fn boolean_error(what: &str) -> Error {
    error!(
        Type,
        "{what}: == and != compare whole arrays, so make a mask with eq, ne or ~, as in a[a.ne(b)]; \
         for all the elements, write a[:rest]"
    )
}

pub fn read(frame: &Frame, value: Value) -> Result<Index> {
    if let Some(at) = value.as_fixnum() {
        return Ok(Index::At(at));
    }
    if let Some(flag) = value.as_bool() {
        return if flag { Ok(Index::Span(Span::ALL)) } else { Err(boolean_error("false cannot be an index").into()) };
    }
    if value.as_list().is_some() || handle::array_in(&value).is_some() {
        return Ok(Index::Picks(operand::read(frame, value)?));
    }
    if value.is_integer() {
        bail!(Index, "index {} is out of range", decode::number(value, "an index")?);
    }
    let word = |name: &[u8]| match name {
        b"new" => Some(Index::NewAxis),
        b"rest" => Some(Index::Rest),
        _ => None,
    };
    if let Some(index) = value.is_symbol().then(|| value.with_name(word)?).flatten() {
        return Ok(index);
    }
    const KINDS: &str = "an Integer, a Range, a stepped range, true, :new, :rest, an Array or an NDArray";
    Ok(Index::Span(span(value)?.ok_or_else(|| error!(Type, "an index must be {KINDS}, not {value}"))?))
}

/// Reads the ends and the step themselves, since Ruby's own stepped slicing differs between versions.
fn span(value: Value) -> Result<Option<Span>> {
    let Some(([begin, end, step], includes_end)) = value.range_parts()? else { return Ok(None) };
    let clamped = |part: Value, what| {
        decode::wide_integer(part, what).map(|at| at.clamp(-i64::MAX as i128, i64::MAX as i128) as i64)
    };
    let end_at = |part: Value| part.unless_nil().map(|part| clamped(part, "the end of a range")).transpose();
    let (begin, end, step) = (end_at(begin)?, end_at(end)?, clamped(step, "the step of a range")?);
    Ok(Some(Span { begin, end, includes_end, step }))
}
