//! NumPy's description of an element, as the columns that it holds.

use std::sync::Arc;

use belay_core::{DType, Kind, Result, Shape, bail, checked_size, error};

use crate::contents::{Coding, Data, Entry, check_axes, first_repeat, quoted};
use crate::literal::Literal;
use crate::records::Part;
use crate::source::about;
use crate::time::Unit;

const MAX_NAME_BYTES: usize = 1024;

/// Adds an entry to `columns` for each column of an array of this shape. Returns the size of one element, and how it
/// is divided between them.
pub fn describe(descr: &Literal, shape: &[usize], columns: &mut Vec<Entry>) -> Result<(usize, Vec<Part>)> {
    match descr {
        Literal::Text(code) => {
            let entry = column(code, shape)?;
            let bytes = entry.shape[shape.len()..].iter().product::<usize>() * entry.dtype.size();
            columns.push(entry);
            Ok((bytes, (bytes > 0).then(|| Part::Field { column: columns.len() - 1, bytes }).into_iter().collect()))
        }
        Literal::List(items) => match &items[..] {
            [] => bail!(Format, "its records have no fields"),
            [base, lengths] if lengths.as_counts().is_some() => sub_array(base, lengths, shape, columns),
            fields => record(fields, shape, columns),
        },
        _ => Err(not_a_dtype()),
    }
}

fn not_a_dtype() -> belay_core::Error {
    error!(Format, "its \"descr\" is not a dtype")
}

fn too_large() -> belay_core::Error {
    error!(Format, "its records are impossibly large")
}

/// The size and the parts of `lengths` elements in a row.
pub fn repeated(lengths: &[usize], (bytes, mut parts): (usize, Vec<Part>)) -> Result<(usize, Vec<Part>)> {
    let count = checked_size(lengths).map_err(|_| too_large())?;
    let total = count.checked_mul(bytes).ok_or_else(too_large)?;
    match &mut parts[..] {
        _ if total == 0 => parts.clear(),
        [Part::Field { bytes, .. }] => *bytes = total,
        _ => parts = vec![Part::Repeated(count, parts)],
    }
    Ok((total, parts))
}

fn sub_array(
    base: &Literal,
    lengths: &Literal,
    shape: &[usize],
    columns: &mut Vec<Entry>,
) -> Result<(usize, Vec<Part>)> {
    let lengths = lengths.as_counts().ok_or_else(not_a_dtype)?;
    check_axes(shape.len() + lengths.len())?;
    repeated(&lengths, describe(base, &[shape, &lengths].concat(), columns)?)
}

fn record(fields: &[Literal], shape: &[usize], columns: &mut Vec<Entry>) -> Result<(usize, Vec<Part>)> {
    let (mut total, mut parts, mut names) = (0_usize, Vec::new(), Vec::new());
    for field in fields {
        let Literal::List(field) = field else { return Err(not_a_dtype()) };
        let name = match field.first() {
            // A field that has a title is named by a pair.
            Some(Literal::List(pair)) => pair.get(1),
            name => name,
        };
        let Some(Literal::Text(name)) = name else { return Err(not_a_dtype()) };
        ensure!(name.len() <= MAX_NAME_BYTES, "a field's name has more than {MAX_NAME_BYTES} bytes");
        let first = columns.len();
        let described = match &field[1..] {
            [Literal::Text(code)] if name.is_empty() && code.starts_with("|V") => {
                let bytes = code[2..].parse().map_err(|_| not_a_dtype())?;
                Ok((bytes, (bytes > 0).then_some(Part::Padding(bytes as u64)).into_iter().collect()))
            }
            [base] => describe(base, shape, columns),
            [base, lengths] => sub_array(base, lengths, shape, columns),
            _ => Err(not_a_dtype()),
        };
        let (bytes, inner) = described.map_err(|error| about(format_args!("field {}", quoted(name)), error))?;
        total = total.checked_add(bytes).ok_or_else(too_large)?;
        match (parts.last_mut(), &inner[..]) {
            (Some(Part::Padding(before)), [Part::Padding(more)]) => *before += more,
            _ => parts.extend(inner),
        }
        names.extend((columns.len() > first).then_some(&name[..]));
        let name = Arc::<str>::from(&name[..]);
        columns[first..].iter_mut().for_each(|column| column.fields.insert(0, name.clone()));
    }
    ensure!(!names.is_empty(), "its records have no fields");
    match first_repeat(names.into_iter()) {
        Some(name) => bail!(Format, "its records have two fields named {}", quoted(name)),
        None => Ok((total, parts)),
    }
}

pub fn code_of(dtype: DType) -> String {
    let letter = match dtype.kind() {
        Kind::Bool => 'b',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Float => 'f',
        Kind::Complex => 'c',
    };
    format!("{letter}{}", dtype.size())
}

/// Its place in the file is yet to be set.
fn column(text: &str, shape: &[usize]) -> Result<Entry> {
    let code = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text);
    let refusal = |held: &str| error!(Format, "it holds {held} ({}), and Belay has no such dtype", quoted(text));
    let unknown = || refusal("unknown elements");
    let (mut shape, plain) =
        (Shape::from(shape), DType::ALL.into_iter().find(|&dtype| dtype != DType::BF16 && code_of(dtype) == code));
    let (dtype, coding) = match (code.as_bytes(), plain) {
        (_, Some(dtype)) => (dtype, Coding::Plain),
        (b"?", _) => (DType::Bool, Coding::Plain),
        ([letter @ (b'U' | b'S' | b'a'), ..], _) => {
            shape.push(code[1..].parse().map_err(|_| unknown())?);
            (if *letter == b'U' { DType::U32 } else { DType::U8 }, Coding::Text)
        }
        ([letter @ (b'M' | b'm'), b'8', ..], _) => match unit_of(&code[2..]).ok_or_else(unknown)? {
            Unit::Months(_) if *letter == b'm' => return Err(refusal("spans of months or years")),
            unit => (DType::F64, Coding::Time(unit)),
        },
        ([b'O', ..], _) => bail!(Format, "it holds pickled Python objects, which Belay never loads"),
        ([b'V', ..], _) => return Err(refusal("raw bytes")),
        (b"f12" | b"f16" | b"c24" | b"c32", _) => return Err(refusal("long doubles")),
        _ => return Err(unknown()),
    };
    let mut entry = Entry::new(dtype, shape, Data::At(0))?;
    (entry.coding, entry.is_big_endian) = (coding, text.starts_with('>') && dtype.size() > 1);
    Ok(entry)
}

/// From text such as `[ns]` or `[15m]`.
fn unit_of(text: &str) -> Option<Unit> {
    if text.is_empty() {
        return Some(Unit::Unspecified);
    }
    let text = text.strip_prefix('[')?.strip_suffix(']')?;
    let (digits, name) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    let multiple = if digits.is_empty() { 1 } else { digits.parse::<i32>().ok()? as i64 };
    Some(match name {
        "Y" => Unit::Months(12 * multiple),
        "M" => Unit::Months(multiple),
        "W" => Unit::Seconds(604_800 * multiple, 1),
        "D" => Unit::Seconds(86_400 * multiple, 1),
        "h" => Unit::Seconds(3_600 * multiple, 1),
        "m" => Unit::Seconds(60 * multiple, 1),
        _ => {
            let thousands = ["s", "ms", "us", "ns", "ps", "fs", "as"].iter().position(|other| *other == name)?;
            Unit::Seconds(multiple, 1000_i64.pow(thousands as u32))
        }
    })
}
