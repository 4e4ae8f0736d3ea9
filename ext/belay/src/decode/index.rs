use belay_core::{bail, error};
use belay_tensor::index::{Index, Span};
use rb_sys::ruby_value_type::RUBY_T_BIGNUM;

use super::{operand, wide_integer};
use crate::error::Result;
use crate::frame::Frame;
use crate::handle;
use crate::ruby::{self, List, NIL, TRUE, VALUE};

pub fn index(frame: &Frame, value: VALUE) -> Result<Index> {
    if let Some(at) = ruby::as_fixnum(value) {
        return Ok(Index::At(at));
    }
    if value == TRUE {
        return Ok(Index::Span(Span::ALL));
    }
    if List::of(value).is_some() || handle::array_in(&value).is_some() {
        return Ok(Index::Picks(operand(frame, value)?));
    }
    if ruby::is_type(value, RUBY_T_BIGNUM) {
        bail!(Index, "index {} is out of range", super::number(value, "an index")?);
    }
    // SAFETY: any value can be tested.
    let word = unsafe { rb_sys::RB_SYMBOL_P(value) }.then_some(value).and_then(|symbol| {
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
    let mut parts = rb_sys::rb_arithmetic_sequence_components_t { begin: NIL, end: NIL, step: NIL, exclude_end: 0 };
    // SAFETY: it takes any value, and `parts` is on the stack, where the GC sees what is put in it.
    let found =
        ruby::protect(|| ruby::boolean(unsafe { rb_sys::rb_arithmetic_sequence_extract(value, &mut parts) } != 0))?;
    if found != TRUE {
        return Ok(None);
    }
    let clamped = |part, what| wide_integer(part, what).map(|at| at.clamp(-i64::MAX as i128, i64::MAX as i128) as i64);
    let end_at = |part| (part != NIL).then(|| clamped(part, "the end of a range")).transpose();
    let (begin, end, step) = (end_at(parts.begin)?, end_at(parts.end)?, clamped(parts.step, "the step of a range")?);
    Ok(Some(Span { begin, end, includes_end: parts.exclude_end == 0, step }))
}
