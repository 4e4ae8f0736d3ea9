//! What one index of `[]` or `[]=` stands for.

use belay_core::{Error, bail, error};
use belay_tensor::index::{Index, Span};

use crate::frame::Frame;
use crate::ruby::{self, FALSE, List, NIL, Result, TRUE, VALUE};
use crate::{decode, handle, operand};

/// Ruby's `==` and `!=` give a boolean where a mask was meant.
pub fn boolean_error(what: &str) -> Error {
    error!(
        Type,
        "{what}: == and != compare whole arrays, so make a mask with eq, ne or ~, as in a[a.ne(b)]; \
         for all the elements, write a[:rest]"
    )
}

pub fn read(frame: &Frame, value: VALUE) -> Result<Index> {
    if let Some(at) = ruby::as_fixnum(value) {
        return Ok(Index::At(at));
    }
    if value == TRUE {
        return Ok(Index::Span(Span::ALL));
    }
    if value == FALSE {
        return Err(boolean_error("false cannot be an index").into());
    }
    if List::of(value).is_some() || handle::array_in(&value).is_some() {
        return Ok(Index::Picks(operand::read(frame, value)?));
    }
    if ruby::is_integer(value) {
        bail!(Index, "index {} is out of range", decode::number(value, "an index")?);
    }
    let word = ruby::is_symbol(value).then_some(value).and_then(|symbol| {
        ruby::with_name(symbol, |name| match name {
            b"new" => Some(Index::NewAxis),
            b"rest" => Some(Index::Rest),
            _ => None,
        })?
    });
    let wrong = || {
        let kinds = "an Integer, a Range, a stepped range, true, :new, :rest, an Array or an NDArray";
        error!(Type, "an index must be {kinds}, not {}", ruby::describe(value))
    };
    match word {
        Some(index) => Ok(index),
        None => Ok(Index::Span(span(value)?.ok_or_else(wrong)?)),
    }
}

/// Reads the ends and the step themselves, since Ruby's own stepped slicing differs between versions.
fn span(value: VALUE) -> Result<Option<Span>> {
    let Some(([begin, end, step], includes_end)) = ruby::range_parts(value)? else { return Ok(None) };
    let clamped =
        |part, what| decode::wide_integer(part, what).map(|at| at.clamp(-i64::MAX as i128, i64::MAX as i128) as i64);
    let end_at = |part| (part != NIL).then(|| clamped(part, "the end of a range")).transpose();
    let (begin, end, step) = (end_at(begin)?, end_at(end)?, clamped(step, "the step of a range")?);
    Ok(Some(Span { begin, end, includes_end, step }))
}
