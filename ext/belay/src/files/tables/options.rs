//! The keywords that say how a table is read.

use belay_core::{DType, bail};
use belay_tables::{Header, Options, Selector, Type};

use crate::decode::{self, Bound};
use crate::files::{text_of, with_text};
use crate::ruby::{Gvl, Result, Value};
use crate::{operand, out_of_memory};

pub fn bind<'gvl>(gvl: Gvl<'gvl>, method: &'static str, arguments: &[Value<'gvl>]) -> Result<Bound<'gvl>> {
    signature!("source, columns:, header:, separator:, decimal:, dtypes:, encoding:, device:")
        .bind(gvl, method, None, arguments)
}

pub fn options_of(arguments: &Bound) -> Result<Options> {
    let (header, header_lines) = arguments.or("header", (Header::Unknown, None), header)?;
    let mut options = Options {
        columns: arguments.optional("columns", |value, what| decode::list(value, what, selector))?,
        header,
        header_lines,
        ..marks_of(arguments)?
    };
    let Some(dtypes) = arguments.get("dtypes") else { return Ok(options) };
    let Some(hash) = dtypes.as_hash() else { return Ok(Options { default_type: Some(type_of(dtypes)?), ..options }) };
    out_of_memory::check_list(hash.len(), operand::BYTES_IN_A_LIST)?;
    let mut values = hash.flatten().iter();
    while let Some((key, value)) = values.next().zip(values.next()) {
        options.types.insert(text_of(key, "a key of dtypes")?, type_of(value)?);
    }
    Ok(options)
}

/// The options that writing has too.
pub fn marks_of(arguments: &Bound) -> Result<Options> {
    Ok(Options {
        separator: arguments.optional("separator", separator)?,
        has_decimal_comma: arguments.optional("decimal", is_comma)?,
        ..Options::default()
    })
}

fn selector(value: Value, _: &str) -> Result<Selector> {
    match value.is_integer() {
        true => decode::count(value, "a column's position").map(Selector::Position),
        false => text_of(value, "a column's name").map(Selector::Name),
    }
}

/// With the number of its lines, if a Range gives them.
fn header(value: Value, what: &str) -> Result<(Header, Option<usize>)> {
    if let Some(is_present) = value.as_bool() {
        return Ok((if is_present { Header::Present } else { Header::Absent }, None));
    }
    if value.is_integer() {
        return Ok((Header::After(decode::count(value, what)?), None));
    }
    let Some(([first, end, step], is_inclusive)) = value.range_parts()? else {
        bail!(
            Type,
            "{what} must be true, false, the number of lines above the header or a Range of lines, not {value}"
        );
    };
    let (first, end) = (decode::count(first, what)?, decode::count(end, what)? + usize::from(is_inclusive));
    if end <= first || decode::count(step, what)? != 1 {
        bail!(Argument, "{what} must be one line or several in a row, such as 0..1");
    }
    Ok((Header::After(first), Some(end - first)))
}

fn separator(value: Value, what: &str) -> Result<u8> {
    match with_text(value, what, |text| <[u8; 1]>::try_from(text.as_bytes()))? {
        Ok([byte]) if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!(Argument, "{what} must be one ASCII character other than a quote or a line end, not {value}"),
    }
}

fn is_comma(value: Value, what: &str) -> Result<bool> {
    match with_text(value, what, |text| [".", ","].iter().position(|mark| *mark == text))? {
        Some(position) => Ok(position == 1),
        None => bail!(Argument, "{what} must be \".\" or \",\", not {value}"),
    }
}

fn type_of(value: Value) -> Result<Type> {
    if value.with_name(|name| name == b"string") == Some(true) {
        return Ok(Type::Text);
    }
    let dtype = decode::dtype(value, "dtype of a column (other than :string)")?;
    if !(dtype.is_float() || dtype.is_integer() || dtype == DType::Bool) {
        bail!(DType, "a table's columns cannot be {}", dtype.name());
    }
    Ok(Type::Number(dtype))
}
