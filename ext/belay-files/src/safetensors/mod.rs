//! A 64-bit length, a JSON header that gives each array's dtype, shape and range of bytes, and those bytes.

mod json;

use std::cmp::Reverse;
use std::io::{self, Write};

use belay_core::{DType, Result, bail};

use crate::contents::{Contents, Data, Entry, PARSED_BYTES, check_count, check_memory, quoted};
use crate::format::{Item, dtype_code};
use crate::literal::Literal;
use crate::source::{Cursor, Source, about, check_present};

/// The limit of the format's own library.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const METADATA: &str = "__metadata__";
/// In the order of [`DType::ALL`]. The format has no complex128.
const DTYPES: [&str; 14] =
    ["BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64", "C64"];

pub fn read_contents(source: &dyn Source) -> Result<Contents> {
    let length = Cursor::new(source, 0, 8)?.u64()?;
    if length > MAX_HEADER_BYTES {
        bail!(Format, "its safetensors header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    }
    let header = Cursor::new(source, 8, length)?;
    check_memory(length * PARSED_BYTES)?;
    let Literal::Map(mut fields) = json::parse(header.into_reader())? else {
        bail!(Format, "its header is not a dictionary");
    };
    fields.retain(|(name, _)| name != METADATA);
    check_count(fields.len() as u64)?;
    let (start, mut entries, mut spans) = (8 + length, Vec::new(), Vec::new());
    for (name, field) in fields {
        let described = describe(&field, start, source.size() - start);
        let (mut entry, span) = described.map_err(|error| about(format_args!("array {}", quoted(&name)), error))?;
        entry.name = name;
        entries.push(entry);
        spans.push(span);
    }
    let contents = Contents::named(entries)?;
    spans.sort_unstable();
    match spans.iter().try_fold(0, |covered, &(begin, end)| (begin == covered).then_some(end)) {
        Some(covered) if covered == source.size() - start => Ok(contents),
        Some(covered) => bail!(Format, "it is damaged: {} bytes follow its arrays", source.size() - start - covered),
        None => bail!(Format, "it is damaged: its arrays overlap or leave gaps"),
    }
}

/// An array, and its range within the `present` bytes from `start`.
fn describe(field: &Literal, start: u64, present: u64) -> Result<(Entry, (u64, u64))> {
    let Literal::Text(code) = field.field("dtype")? else { bail!(Format, "its \"dtype\" is not a string") };
    let Some(at) = DTYPES.iter().position(|other| other == code) else {
        let held = match code.as_bytes() {
            [b'F', b'4' | b'6' | b'8', b'_', ..] | b"F4" => "floats of 8 bits or fewer",
            _ => "unknown elements",
        };
        bail!(Format, "it holds {held} ({}), and Belay has no such dtype", quoted(code));
    };
    let (begin, end) = match field.counts("data_offsets")?[..] {
        [begin, end] if begin <= end => (begin as u64, end as u64),
        ref other => bail!(Format, "its \"data_offsets\" are not a range: {other:?}"),
    };
    check_present(end, present)?;
    let entry = Entry::new(DType::ALL[at], field.counts("shape")?, Data::At(start + begin))?;
    if entry.nbytes() as u64 != end - begin {
        bail!(Format, "its shape {:?} needs {} bytes, and it has {}", entry.shape, entry.nbytes(), end - begin);
    }
    Ok((entry, (begin, end)))
}

/// Refuses what could not be read back.
pub fn check(items: &[Item]) -> Result<()> {
    if items.iter().any(|item| item.name == METADATA) {
        bail!(Argument, "the name {METADATA:?} is reserved in a safetensors file");
    }
    let values = 1 + items.iter().map(|item| 6 + item.shape.len()).sum::<usize>();
    if values > json::MAX_VALUES || header(items).len() as u64 > MAX_HEADER_BYTES {
        bail!(Argument, "these names and shapes are too much for the header of one safetensors file");
    }
    Ok(())
}

/// The widest elements go first, which aligns them all.
fn data_order(items: &[Item]) -> Vec<usize> {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&at| Reverse(items[at].dtype.size()));
    order
}

fn header(items: &[Item]) -> String {
    let (mut fields, mut end) = (vec![String::new(); items.len()], 0_usize);
    for at in data_order(items) {
        let (Item { name, dtype, shape, .. }, begin) = (items[at], end);
        end = end.saturating_add(items[at].nbytes());
        let (name, shape) = (serde_json::Value::from(name), serde_json::Value::from(shape));
        let code = DTYPES[dtype_code(&DType::ALL, dtype)];
        fields[at] = format!(r#"{name}:{{"dtype":"{code}","shape":{shape},"data_offsets":[{begin},{end}]}}"#);
    }
    let text = format!("{{{}}}", fields.join(","));
    let padding = text.len().next_multiple_of(8) - text.len();
    text + &" ".repeat(padding)
}

pub fn write(items: &[Item], out: &mut dyn Write) -> io::Result<()> {
    let header = header(items);
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(header.as_bytes())?;
    data_order(items).into_iter().try_for_each(|at| items[at].elements.write_to(out))
}
