//! Writing CSV that reads back the same, and whose text no spreadsheet takes for a formula.

use std::io::{self, Write};

use belay_core::{Number, Result, Scalar, bail};

use super::cell::needs_apostrophe;
use super::time;
use crate::input::MAX_RECORD_BYTES;
use crate::write::{Field, Values, text_at, time_of};

const FLUSHED_BYTES: usize = 64 << 10;
/// More than a number takes, or the quotes, the apostrophe and the separator of a text.
const BYTES_PER_FIELD: usize = 32;

/// Refuses a row that could be too long to read back.
pub fn check_lengths(fields: &[Field]) -> Result<()> {
    let size = |text: &[u8]| text.len() + memchr::memchr_iter(b'"', text).count();
    let texts = fields.iter().filter_map(|field| match field.values {
        Values::Text { codes, texts } => Some((codes, texts)),
        _ => None,
    });
    let texts: Vec<_> = texts.collect();
    let row_size = |row: usize| texts.iter().flat_map(|(codes, texts)| text_at(texts, codes[row])).map(size).sum();
    let header = fields.iter().map(|field| size(field.name.as_bytes())).sum();
    let longest = (0..fields[0].values.shape().0).map(row_size).fold(header, usize::max);
    if longest + BYTES_PER_FIELD * fields.len() > MAX_RECORD_BYTES {
        bail!(Argument, "a row of CSV holds {MAX_RECORD_BYTES} bytes, and one has {longest} of text; use Parquet");
    }
    Ok(())
}

pub fn write(fields: &[Field], separator: u8, has_decimal_comma: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut text = Vec::new();
    for field in fields {
        write_text(field.name.as_bytes(), &mut text);
        text.push(separator);
    }
    for row in 0..fields[0].values.shape().0 {
        end_row(&mut text, out)?;
        let start = text.len();
        for field in fields {
            match field.values {
                Values::Text { codes, texts } => {
                    text_at(texts, codes[row]).into_iter().for_each(|it| write_text(it, &mut text))
                }
                Values::Times { per_second, ticks } => {
                    time_of(&ticks[row]).map_or(Ok(()), |ticks| time::write(ticks, per_second, &mut text))?
                }
                Values::Numbers { dtype, elements, .. } => {
                    let first = text.len();
                    let mut word = [0; size_of::<Scalar>()];
                    word[..dtype.size()].copy_from_slice(&elements[row * dtype.size()..][..dtype.size()]);
                    match Number::from_word(Scalar::from_le_bytes(word), dtype) {
                        Number::Bool(flag) => write!(text, "{flag}")?,
                        Number::Int(int) => write!(text, "{int}")?,
                        // The fewest digits that give the same `float64`, with a point or an exponent.
                        number => write!(text, "{:?}", number.to_f64())?,
                    }
                    if has_decimal_comma && let Some(point) = text[first..].iter_mut().find(|byte| **byte == b'.') {
                        *point = b',';
                    }
                }
            }
            text.push(separator);
        }
        // It would be skipped as blank.
        if text.len() == start + fields.len() {
            text.splice(start..start, *b"\"\"");
        }
    }
    end_row(&mut text, out)?;
    out.write_all(&text)
}

fn end_row(text: &mut Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
    text.pop();
    text.push(b'\n');
    if text.len() >= FLUSHED_BYTES {
        out.write_all(text)?;
        text.clear();
    }
    Ok(())
}

/// Every separator is quoted, since a spreadsheet may split at another than ours and find a formula after it. So is
/// whatever could be taken for padding, a comment or another kind of file.
fn write_text(text: &[u8], out: &mut Vec<u8>) {
    let is_quoted = text.iter().any(|byte| matches!(byte, ..b' ' | b',' | b';' | b'|' | b'"' | b'='))
        || matches!(
            text,
            [b' ' | b'#' | b'<' | b'{' | b'[', ..] | [.., b' '] | [0xef, 0xbb, 0xbf, ..] | [b'P', b'A', b'R', b'1', ..]
        );
    out.extend(is_quoted.then_some(b'"'));
    out.extend(needs_apostrophe(text).then_some(b'\''));
    let start = out.len();
    out.resize(start + 2 * text.len(), 0);
    let written = csv_core::quote(text, &mut out[start..], b'"', b'"', true).2;
    out.truncate(start + written);
    out.extend(is_quoted.then_some(b'"'));
}
