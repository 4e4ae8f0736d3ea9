//! What the text of one field stands for.

use belay_core::DType;

use super::time;
use crate::value::{MOST_EXACT, Value, unix_seconds};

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
const MOST_DIGITS: usize = 19;
pub const POWERS_OF_TEN: [u64; MOST_DIGITS + 1] = {
    let (mut powers, mut exponent) = ([1; _], 0);
    while exponent < MOST_DIGITS {
        (powers[exponent + 1], exponent) = (10 * powers[exponent], exponent + 1);
    }
    powers
};
const LONGEST_GROUPED: usize = 64;

/// `mark` is the decimal mark. The value of text is missing.
pub fn parse(field: &[u8], mark: u8) -> (Traits, Value) {
    match short_number(field, mark) {
        Some((FLOAT, word)) => (FLOAT, Value::Float(f64::from_bits(word))),
        Some((traits, word)) => (traits, Value::Int((word as i64).into())),
        None => parse_rest(field.trim_ascii(), mark),
    }
}

/// A short cut for most cells: their traits, and their element's bits. These fit in registers, as a `Value` does not.
#[inline(always)]
pub fn parse_word(field: &[u8], mark: u8, dtype: DType) -> Option<(Traits, u64)> {
    match dtype {
        DType::I64 => short_number(field, mark).filter(|(traits, _)| *traits != FLOAT),
        DType::F64 if is_like_time(field) => time::parse(field)
            .map(|(seconds, nanoseconds, traits)| (traits, unix_seconds(seconds, nanoseconds).to_bits())),
        DType::F64 => match short_number(field, mark)? {
            (FLOAT, word) => Some((FLOAT, word)),
            (traits, word) => (traits & BEYOND_FLOAT == 0).then_some((traits, (word as i64 as f64).to_bits())),
        },
        _ => None,
    }
}

#[inline(always)]
fn is_like_time(field: &[u8]) -> bool {
    matches!(field, [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', ..])
}

/// Most numbers have no exponent, and digits that fit in 64 bits. It gives the bits of an `int64` or a `float64`.
#[inline(always)]
fn short_number(field: &[u8], mark: u8) -> Option<(Traits, u64)> {
    let is_negative = *field.first()? == b'-';
    let unsigned = &field[usize::from(is_negative)..];
    let (whole, rest) = read_digits(0, unsigned);
    let length = unsigned.len() - rest.len();
    if !(1..MOST_DIGITS).contains(&length) || (length > 1 && unsigned[0] == b'0') {
        return None;
    }
    match rest {
        [] if is_negative && whole == 0 => None,
        [] => {
            let traits =
                (NEGATIVE * Traits::from(is_negative)) | (BEYOND_FLOAT * Traits::from(whole > MOST_EXACT as u64));
            Some((INT | traits, if is_negative { whole.wrapping_neg() } else { whole }))
        }
        [first, fraction @ ..]
            if *first == mark && fraction.len() + length - usize::from(whole == 0) <= MOST_DIGITS =>
        {
            let (digits, []) = read_digits(whole, fraction) else { return None };
            let magnitude = quotient(digits, POWERS_OF_TEN[fraction.len()]);
            Some((FLOAT, magnitude.to_bits() | u64::from(is_negative) << 63))
        }
        _ => None,
    }
}

/// Correctly rounded. The divisor is a power of ten, and so is exact as a float.
#[inline(always)]
fn quotient(dividend: u64, divisor: u64) -> f64 {
    if dividend <= MOST_EXACT as u64 {
        return dividend as i64 as f64 / divisor as f64;
    }
    // The quotient has over 60 bits, of which the last says whether anything remains.
    let shift = 62 + dividend.leading_zeros() - divisor.leading_zeros();
    let scaled = u128::from(dividend) << shift;
    let whole = scaled / u128::from(divisor);
    let marked = whole as i64 | i64::from(whole * u128::from(divisor) != scaled);
    marked as f64 * f64::from_bits(u64::from(1023 - shift) << 52)
}

/// Appends the leading digits to `total`, which wraps around. Gives that, and the text after them.
#[inline(always)]
pub fn read_digits(mut total: u64, mut text: &[u8]) -> (u64, &[u8]) {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    while let Some((word, rest)) = text.split_first_chunk() {
        let digits = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'0'));
        if (digits | digits.wrapping_add(ONES * 6)) & (ONES * 0xf0) != 0 {
            break;
        }
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        let eight = (fours & 0xffff) * 10_000 + (fours >> 32);
        (total, text) = (total.wrapping_mul(POWERS_OF_TEN[8]).wrapping_add(eight), rest);
    }
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (total, text) = (total.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), rest);
    }
    (total, text)
}

fn parse_rest(field: &[u8], mark: u8) -> (Traits, Value) {
    let is = |word: &[u8]| field.eq_ignore_ascii_case(word);
    match field {
        [] => Some((EMPTY, Value::Missing)),
        // As `%g` prints it. Only a float can keep its sign.
        b"-0" => Some((INT, Value::Float(-0.0))),
        _ if is_like_time(field) => {
            time::parse(field).map(|(seconds, nanoseconds, traits)| (traits, Value::Time(seconds, nanoseconds)))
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
        // Their full-width forms, which spreadsheets in East Asia take too.
        || matches!(bare.trim_ascii_start(), [0xef, 0xbc, 0x9d | 0x8b | 0x8d | 0xa0, ..])
        || is_figures(bare)
        || [b'.', b','].into_iter().any(|mark| parse(bare, mark).0 != TEXT)
}

/// A spreadsheet makes a number of `1/2`, `9:30`, `5%`, `$5` and `(5)`, though not of an IP address.
fn is_figures(text: &[u8]) -> bool {
    let is_figure = |it: char| it.is_ascii_digit() || " /:-.,%()$€£¥".contains(it);
    str::from_utf8(text).is_ok_and(|text| text.chars().all(is_figure) && text.matches('.').count() < 3)
        && text.iter().any(u8::is_ascii_digit)
}

#[inline]
pub fn without_apostrophe(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"'").filter(|text| needs_apostrophe(text)).unwrap_or(field)
}
