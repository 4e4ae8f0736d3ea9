//! What the text of one field stands for.

use super::time;
use crate::value::{MOST_EXACT, Value};

/// A set of the traits below. That of a column is the union of those of its cells.
pub type Traits = u16;

pub const TEXT: Traits = 1;
pub const EMPTY: Traits = 1 << 1;
/// `NA` and its kin.
pub const ABSENT: Traits = 1 << 2;
pub const BOOL: Traits = 1 << 3;
pub const INT: Traits = 1 << 4;
pub const FLOAT: Traits = 1 << 5;
pub const LOCAL_TIME: Traits = 1 << 6;
pub const ZONED_TIME: Traits = 1 << 7;
pub const NEGATIVE: Traits = 1 << 8;
pub const BEYOND_FLOAT: Traits = 1 << 9;
pub const BEYOND_SIGNED: Traits = 1 << 10;
/// With separators between its thousands.
pub const GROUPED: Traits = 1 << 11;
/// Digits that are better kept as text: with leading zeros, a telephone number, or beyond 64 bits.
pub const CODE: Traits = 1 << 12;

pub const MISSING: Traits = EMPTY | ABSENT;

const ABSENT_WORDS: [&[u8]; 10] = [b"na", b"n/a", b"nan", b"-nan", b"null", b"none", b"<na>", b"#n/a", b"nat", b"\\n"];
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];
const LONGEST_GROUPED: usize = 64;

/// `mark` is the decimal mark. The value of text is missing.
#[inline(always)]
pub fn parse(field: &[u8], mark: u8) -> (Traits, Value) {
    short_number(field, mark).unwrap_or_else(|| parse_rest(field.trim_ascii(), mark))
}

/// Most numbers have so few digits that they and their power of ten are exact, and one division rounds correctly.
#[inline(always)]
fn short_number(field: &[u8], mark: u8) -> Option<(Traits, Value)> {
    const POWERS: [f64; 18] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17];
    let is_negative = *field.first()? == b'-';
    let unsigned = &field[usize::from(is_negative)..];
    let (whole, rest) = (unsigned.len() <= POWERS.len()).then(|| read_digits(0, unsigned))?;
    let length = unsigned.len() - rest.len();
    if length == 0 || (length > 1 && unsigned[0] == b'0') {
        return None;
    }
    let sign = NEGATIVE * Traits::from(is_negative);
    match rest {
        // As `%g` prints it. Only a float can keep its sign.
        [] if is_negative && whole == 0 => Some((INT, Value::Float(-0.0))),
        [] => {
            let size = BEYOND_FLOAT * Traits::from(whole > MOST_EXACT as i64);
            Some((INT | sign | size, Value::Int(i128::from(if is_negative { -whole } else { whole }))))
        }
        [first, fraction @ ..] if *first == mark && !fraction.is_empty() => match read_digits(whole, fraction) {
            (digits, []) if digits <= MOST_EXACT as i64 => {
                let magnitude = digits as f64 / POWERS[fraction.len()];
                Some((FLOAT, Value::Float(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))))
            }
            (_, []) if mark == b'.' => Some((FLOAT, Value::Float(str::from_utf8(field).ok()?.parse().ok()?))),
            _ => None,
        },
        _ => None,
    }
}

/// Appends the leading digits to `total`, which they must not overflow. Gives that, and the text after them.
#[inline(always)]
pub fn read_digits(mut total: i64, mut text: &[u8]) -> (i64, &[u8]) {
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (total, text) = (total.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), rest);
    }
    (total, text)
}

fn parse_rest(field: &[u8], mark: u8) -> (Traits, Value) {
    let is = |word: &[u8]| field.eq_ignore_ascii_case(word);
    match field {
        [] => Some((EMPTY, Value::Missing)),
        [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', ..] => {
            time::parse(field).map(|(value, has_zone)| (if has_zone { ZONED_TIME } else { LOCAL_TIME }, value))
        }
        _ if !field.is_ascii() => typeset_number(field, mark),
        [b'0'..=b'9', ..] => number(field, mark),
        _ if is(b"true") || is(b"false") => Some((BOOL, Value::Int(is(b"true").into()))),
        _ if ABSENT_WORDS.into_iter().any(is) => Some((ABSENT, Value::Missing)),
        _ => number(field, mark),
    }
    .unwrap_or((TEXT, Value::Missing))
}

/// With a true minus sign, or with no-break spaces between its thousands.
fn typeset_number(field: &[u8], mark: u8) -> Option<(Traits, Value)> {
    let is_candidate = field.len() <= LONGEST_GROUPED && field.last()?.is_ascii_digit();
    let text = is_candidate.then(|| str::from_utf8(field).ok())??;
    let (plain, is_spaced) = (text.replacen('\u{2212}', "-", 1), text.contains(NO_BREAK_SPACES));
    let grouped = plain.replace(NO_BREAK_SPACES, if mark == b'.' { "," } else { "." });
    number(grouped.as_bytes(), mark).map(|(traits, value)| (if is_spaced { traits & !GROUPED } else { traits }, value))
}

fn number(field: &[u8], mark: u8) -> Option<(Traits, Value)> {
    let unsigned = field.strip_prefix(b"-").or(field.strip_prefix(b"+")).unwrap_or(field);
    let length = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let group_mark = if mark == b'.' { b',' } else { b'.' };
    let code = CODE * Traits::from(length > 1 && unsigned[0] == b'0');
    match &unsigned[length..] {
        [] => integer(str::from_utf8(field).ok()?, code | (CODE * Traits::from(field[0] == b'+' && length > 9))),
        [first, ..] if *first == group_mark => {
            let is_leading_group = (1..=3).contains(&length) && unsigned[0] != b'0' && field.len() <= LONGEST_GROUPED;
            let whole = unsigned[length..].split(|byte| *byte == mark).next()?;
            let is_group = |group: &[u8]| group[0] == group_mark && matches!(read_digits(0, &group[1..]).1, []);
            let after = &unsigned[length + whole.len()..];
            (is_leading_group && whole.len() % 4 == 0 && whole.chunks(4).all(is_group) && !after.contains(&group_mark))
                .then(|| field.iter().copied().filter(|byte| *byte != group_mark).collect::<Vec<_>>())
                .and_then(|plain| number(&plain, mark))
                .map(|(traits, value)| (traits | GROUPED, value))
        }
        [first, ..] if *first == mark && mark == b',' => {
            float(&str::from_utf8(field).ok()?.replacen(',', ".", 1), code)
        }
        _ => float(str::from_utf8(field).ok()?, code),
    }
}

fn integer(text: &str, code: Traits) -> Option<(Traits, Value)> {
    let Some(int) = text.parse::<i128>().ok().filter(|int| (i64::MIN.into()..=u64::MAX.into()).contains(int)) else {
        return float(text, CODE);
    };
    let sizes = [(int < 0, NEGATIVE), (int.abs() > MOST_EXACT, BEYOND_FLOAT), (int > i64::MAX.into(), BEYOND_SIGNED)];
    Some((sizes.iter().filter(|(holds, _)| *holds).fold(INT | code, |all, (_, it)| all | it), Value::Int(int)))
}

/// Digits that overflow, as in the hash `12e45678`, are no number.
fn float(text: &str, code: Traits) -> Option<(Traits, Value)> {
    let float =
        text.parse::<f64>().ok().filter(|it| it.is_finite() || !text.ends_with(|it: char| it.is_ascii_digit()))?;
    Some((FLOAT | code, Value::Float(float)))
}

/// Whether a spreadsheet or [`parse`] would take this text for something else. It is then written after an apostrophe.
pub fn needs_apostrophe(text: &[u8]) -> bool {
    let bare = &text[text.iter().take_while(|byte| **byte == b'\'').count()..];
    matches!(bare, [b'\t' | b'\r' | b'\n', ..])
        || matches!(bare.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
        || [b'.', b','].into_iter().any(|mark| parse(bare, mark).0 != TEXT)
}

#[inline]
pub fn without_apostrophe(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"'").filter(|text| needs_apostrophe(text)).unwrap_or(field)
}
