//! NumPy's file of one array: a magic string, a version, a Python dictionary and the elements.

mod python;

use std::io::Read;

use belay_core::{DType, Kind, Result, bail};

use crate::contents::{Contents, Data, Entry, Grouping, quoted};
use crate::literal::Literal;
use crate::source::{Cursor, Source, check_present, from_io};

pub const MAGIC: &[u8] = b"\x93NUMPY";
pub const ALIGNMENT: usize = 64;
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub fn read_contents(source: &dyn Source) -> Result<Contents> {
    let (entry, start) = read_header(&mut Cursor::whole(source)?.into_reader(), source.size())?;
    let end = start + entry.nbytes() as u64;
    // Saving twice to one open file appends an array, and NumPy loads the first. Anything else means a wrong shape.
    let surplus = source.size() - end;
    if surplus > 0 && Cursor::new(source, end, surplus)?.bytes(MAGIC.len().min(surplus as usize))? != MAGIC {
        bail!(Format, "it is damaged: {surplus} bytes follow an array of shape {:?}", entry.shape);
    }
    Ok(Contents { grouping: Grouping::Single, entries: vec![entry] })
}

/// Reads the start of an npy stream of `size` bytes. Returns its array, and where the elements begin.
pub fn read_header(stream: &mut dyn Read, size: u64) -> Result<(Entry, u64)> {
    let mut start = 0;
    let mut take = |count: u64| {
        check_present(count, size - start)?;
        start += count;
        let mut bytes = vec![0; count as usize];
        stream.read_exact(&mut bytes).map_err(from_io).map(|()| bytes)
    };
    ensure!(take(size.min(MAGIC.len() as u64))? == MAGIC, "it is not in npy format");
    let width = match take(2)?[..] {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        ref other => bail!(Format, "it is npy version {}.{}; versions 1.0 to 3.0 can be read", other[0], other[1]),
    };
    let length = take(width)?.iter().rev().fold(0, |length, &byte| length << 8 | byte as u64);
    ensure!(length <= MAX_HEADER_BYTES, "its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    let header = python::parse(&take(length)?)?;
    let (dtype, is_big_endian) = dtype_of(header.field("descr")?)?;
    let &Literal::Flag(is_column_major) = header.field("fortran_order")? else {
        bail!(Format, "its \"fortran_order\" is neither True nor False");
    };
    let mut entry = Entry::new(dtype, header.counts("shape")?, Data::At(start))?;
    (entry.is_big_endian, entry.is_column_major) = (is_big_endian && dtype.size() > 1, is_column_major);
    check_present(entry.nbytes() as u64, size - start).map(|()| (entry, start))
}

fn code_of(dtype: DType) -> String {
    let letter = match dtype.kind() {
        Kind::Bool => 'b',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Float => 'f',
        Kind::Complex => 'c',
    };
    format!("{letter}{}", dtype.size())
}

/// The dtype, and whether it is big-endian.
fn dtype_of(description: &Literal) -> Result<(DType, bool)> {
    let text = match description {
        Literal::Text(text) => text,
        Literal::List(_) => bail!(Format, "it holds structured records, and Belay has no such dtype"),
        _ => bail!(Format, "its \"descr\" is not a dtype"),
    };
    let code = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text);
    if let Some(dtype) = DType::ALL.into_iter().find(|&dtype| dtype != DType::BF16 && code_of(dtype) == code) {
        return Ok((dtype, text.starts_with('>')));
    }
    let held = match code.as_bytes() {
        b"?" => return Ok((DType::Bool, false)),
        [b'O', ..] => bail!(Format, "it holds pickled Python objects, which Belay never loads"),
        [b'U' | b'S' | b'a', ..] => "strings",
        [b'M' | b'm', ..] => "dates or time spans",
        [b'V', ..] => "raw bytes",
        b"f12" | b"f16" | b"c24" | b"c32" => "long doubles",
        _ => "unknown elements",
    };
    bail!(Format, "it holds {held} ({}), and Belay has no such dtype", quoted(text))
}

/// A header of version 1.0, which is long enough for any shape.
pub fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let (code, comma) = (code_of(dtype), if shape.len() == 1 { "," } else { "" });
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}");
    let before = MAGIC.len() + 4;
    let length = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
}
