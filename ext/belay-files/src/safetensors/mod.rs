//! A 64-bit length, a JSON header that gives each array's dtype, shape and range of bytes, and those bytes.

mod index;
mod json;

use std::cmp::Reverse;
use std::io::{self, Write};

use belay_core::{DType, Result, bail};
use serde_json::Value;

pub use index::{Index, is_index};

use crate::contents::{
    Coding, Contents, Data, Entry, Metadata, PARSED_BYTES, check_count, check_memory, first_repeat, quoted,
};
use crate::float8::Float8;
use crate::format::{Item, dtype_code};
use crate::literal::Literal;
use crate::source::{Cursor, Source, about, check_present};

/// The limit of the format's own library.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const METADATA: &str = "__metadata__";
/// In the order of [`DType::ALL`]. The format has no complex128.
const DTYPES: [&str; 14] =
    ["BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64", "C64"];
const FLOAT8S: [(&str, Float8); 5] = [
    ("F8_E4M3", Float8::E4M3),
    ("F8_E5M2", Float8::E5M2),
    ("F8_E4M3FNUZ", Float8::E4M3Fnuz),
    ("F8_E5M2FNUZ", Float8::E5M2Fnuz),
    ("F8_E8M0", Float8::E8M0),
];

fn check_length(length: u64) -> Result<u64> {
    ensure!(length <= MAX_HEADER_BYTES, "its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    Ok(length)
}

pub fn header_length(source: &dyn Source) -> Result<u64> {
    check_length(Cursor::new(source, 0, 8)?.u64()?)
}

fn parse_json(source: &dyn Source, start: u64, length: u64) -> Result<Literal> {
    let text = Cursor::new(source, start, check_length(length)?)?;
    check_memory(length * PARSED_BYTES)?;
    json::parse(text.into_reader())
}

pub fn read_contents(source: &dyn Source) -> Result<Contents> {
    let length = header_length(source)?;
    let Literal::Map(mut fields) = parse_json(source, 8, length)? else {
        bail!(Format, "its header is not a dictionary");
    };
    let metadata = fields.extract_if(.., |(name, _)| name == METADATA).last();
    check_count(fields.len() as u64)?;
    let (start, mut entries, mut spans) = (8 + length, Vec::new(), Vec::new());
    for (name, field) in fields {
        let described = describe(&field, start, source.size() - start);
        let (mut entry, span) = described.map_err(|error| about(format_args!("array {}", quoted(&name)), error))?;
        entry.name = name.into();
        entries.push(entry);
        spans.push(span);
    }
    let metadata = metadata.map_or(Ok(Vec::new()), |(_, field)| metadata_in(field));
    let contents = Contents { metadata, ..Contents::named(entries)? };
    spans.sort_unstable();
    match spans.iter().try_fold(0, |covered, &(begin, end)| (begin == covered).then_some(end)) {
        Some(covered) if covered == source.size() - start => Ok(contents),
        Some(covered) => bail!(Format, "it is damaged: {} bytes follow its arrays", source.size() - start - covered),
        None => bail!(Format, "it is damaged: its arrays overlap or leave gaps"),
    }
}

fn metadata_in(field: Literal) -> Result<Metadata> {
    let text_of = |(key, value): (String, Literal)| match value {
        Literal::Text(text) => Ok((key, text)),
        _ => bail!(Format, "its metadata {} is not a string", quoted(&key)),
    };
    match field {
        Literal::Null => Ok(Vec::new()),
        Literal::Map(pairs) => pairs.into_iter().map(text_of).collect(),
        _ => bail!(Format, "its metadata is not a dictionary"),
    }
}

/// An array, and its range within the `present` bytes from `start`.
fn describe(field: &Literal, start: u64, present: u64) -> Result<(Entry, (u64, u64))> {
    let Literal::Text(code) = field.field("dtype")? else { bail!(Format, "its \"dtype\" is not a string") };
    let plain = DTYPES.iter().position(|other| other == code).map(|at| (DType::ALL[at], Coding::Plain));
    let float8 = || FLOAT8S.iter().find(|(other, _)| other == code).map(|(_, it)| (DType::BF16, Coding::Float8(*it)));
    let Some((dtype, coding)) = plain.or_else(float8) else {
        let held = match code.as_bytes() {
            [b'F', b'4' | b'6', b'_', ..] | b"F4" => "floats of fewer than 8 bits",
            _ => "unknown elements",
        };
        bail!(Format, "it holds {held} ({}), and Belay has no such dtype", quoted(code));
    };
    let (begin, end) = match field.counts("data_offsets")?[..] {
        [begin, end] if begin <= end => (begin as u64, end as u64),
        ref other => bail!(Format, "its \"data_offsets\" are not a range: {other:?}"),
    };
    check_present(end, present)?;
    let mut entry = Entry::new(dtype, field.counts("shape")?, Data::At(start + begin))?;
    entry.coding = coding;
    let needed = (entry.nbytes() / entry.growth()) as u64;
    ensure!(needed == end - begin, "its shape {:?} needs {needed} bytes, and it has {}", entry.shape, end - begin);
    Ok((entry, (begin, end)))
}

/// Refuses what could not be read back.
pub fn check(items: &[Item], metadata: &Metadata) -> Result<()> {
    if items.iter().any(|item| item.name == METADATA) {
        bail!(Argument, "the name {METADATA:?} is reserved in a safetensors file");
    }
    if let Some(key) = first_repeat(metadata.iter().map(|(key, _)| &key[..])) {
        bail!(Argument, "the metadata has the key {} twice", quoted(key));
    }
    let values = 2 + metadata.len() + items.iter().map(|item| 6 + item.shape.len()).sum::<usize>();
    if values > json::MAX_VALUES || header(items, metadata).len() as u64 > MAX_HEADER_BYTES {
        bail!(Argument, "these names, shapes and metadata are too much for the header of one safetensors file");
    }
    Ok(())
}

/// The widest elements go first, which aligns them all.
fn data_order(items: &[Item]) -> Vec<usize> {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&at| Reverse(items[at].dtype.size()));
    order
}

fn header(items: &[Item], metadata: &Metadata) -> String {
    let (mut fields, mut end) = (vec![String::new(); items.len()], 0_usize);
    for at in data_order(items) {
        let (Item { name, dtype, shape, .. }, begin) = (items[at], end);
        end = end.saturating_add(items[at].nbytes());
        let (name, shape) = (Value::from(name), Value::from(shape));
        let code = DTYPES[dtype_code(&DType::ALL, dtype)];
        fields[at] = format!(r#"{name}:{{"dtype":"{code}","shape":{shape},"data_offsets":[{begin},{end}]}}"#);
    }
    if !metadata.is_empty() {
        let pairs = metadata.iter().map(|(key, text)| format!("{}:{}", Value::from(&key[..]), Value::from(&text[..])));
        fields.insert(0, format!(r#""{METADATA}":{{{}}}"#, pairs.collect::<Vec<_>>().join(",")));
    }
    let text = format!("{{{}}}", fields.join(","));
    let padding = text.len().next_multiple_of(8) - text.len();
    text + &" ".repeat(padding)
}

pub fn write(items: &[Item], metadata: &Metadata, out: &mut dyn Write) -> io::Result<()> {
    let header = header(items, metadata);
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(header.as_bytes())?;
    data_order(items).into_iter().try_for_each(|at| items[at].elements.write_to(out))
}
