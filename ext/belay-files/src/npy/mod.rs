//! NumPy's file of one array: a magic string, a version, a Python dictionary and the elements.

mod descr;
mod python;

use std::io::Read;
use std::sync::Arc;

use belay_core::{DType, Result, Shape, bail};

use crate::contents::{Contents, Data, Entry, Grouping, check_fields, check_memory};
use crate::literal::Literal;
use crate::records::{Part, Records};
use crate::source::{Cursor, Source, check_present, from_io};

pub const MAGIC: &[u8] = b"\x93NUMPY";
pub const ALIGNMENT: usize = 64;
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// The magic string, the version, and the longer form of the header's length.
const PREAMBLE_BYTES: u64 = 12;
/// The most memory that one byte of a header takes as the columns of records.
const COLUMN_BYTES: u64 = 96;

pub struct Header {
    /// Where the elements begin.
    pub start: u64,
    pub nbytes: u64,
    pub shape: Shape,
    columns: Vec<Entry>,
    parts: Vec<Part>,
}

pub fn read_contents(source: &dyn Source) -> Result<Contents> {
    let header = Header::read(&mut Cursor::whole(source)?.into_reader(), source.size())?;
    check_present(header.nbytes, source.size() - header.start)?;
    let (data, end) = (Data::At(header.start), header.start + header.nbytes);
    // Saving twice to one open file appends an array, and NumPy loads the first. Anything else means a wrong shape.
    let surplus = source.size() - end;
    if surplus > 0 && Cursor::new(source, end, surplus)?.bytes(MAGIC.len().min(surplus as usize))? != MAGIC {
        bail!(Format, "it is damaged: {surplus} bytes follow an array of shape {:?}", header.shape);
    }
    Contents::new(Grouping::Single, header.into_entries(data))
}

/// The length of a stream that begins so, or of as much of it as would tell more.
pub fn bytes_wanted(start: &[u8]) -> Result<u64> {
    if (start.len() as u64) < PREAMBLE_BYTES {
        return Ok(PREAMBLE_BYTES);
    }
    let (_, before, length) = read_preamble(&mut &start[..], PREAMBLE_BYTES)?;
    if (start.len() as u64) < before + length {
        return Ok(before + length);
    }
    Header::read(&mut &start[..], start.len() as u64).map(|header| header.start.saturating_add(header.nbytes))
}

fn take(stream: &mut dyn Read, count: u64, left: u64) -> Result<Vec<u8>> {
    check_present(count, left)?;
    let mut bytes = vec![0; count as usize];
    stream.read_exact(&mut bytes).map_err(from_io).map(|()| bytes)
}

/// The major version, where the dictionary begins, and its length.
fn read_preamble(stream: &mut dyn Read, size: u64) -> Result<(u8, u64, u64)> {
    ensure!(take(stream, size.min(MAGIC.len() as u64), size)? == MAGIC, "it is not in npy format");
    let (version, width) = match take(stream, 2, size - 6)?[..] {
        [1, 0] => (1, 2),
        [version @ (2 | 3), 0] => (version, 4),
        ref other => bail!(Format, "it is npy version {}.{}; versions 1.0 to 3.0 can be read", other[0], other[1]),
    };
    let length = take(stream, width, size - 8)?.iter().rev().fold(0, |length, &byte| length << 8 | byte as u64);
    ensure!(length <= MAX_HEADER_BYTES, "its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    Ok((version, 8 + width, length))
}

impl Header {
    /// Reads the start of an npy stream of `size` bytes. It does not check that the elements are there.
    pub fn read(stream: &mut dyn Read, size: u64) -> Result<Self> {
        let (version, before, length) = read_preamble(stream, size)?;
        let text = take(stream, length, size - before)?;
        check_memory(length * COLUMN_BYTES)?;
        let (header, mut columns) = (python::parse(&text, version == 3)?, Vec::new());
        let (descr, shape) = (header.field("descr")?, header.counts("shape")?);
        let (nbytes, parts) = descr::repeated(&shape, descr::describe(descr, &shape, &mut columns)?)?;
        check_fields(columns.iter().map(|column| column.fields.len()).sum())?;
        let &Literal::Flag(is_column_major) = header.field("fortran_order")? else {
            bail!(Format, "its \"fortran_order\" is neither True nor False");
        };
        columns.iter_mut().for_each(|column| column.column_major_axes = if is_column_major { shape.len() } else { 0 });
        Ok(Self { start: before + length, nbytes: nbytes as u64, shape, columns, parts })
    }

    /// The array, or the columns of its records, given where the elements lie.
    pub(crate) fn into_entries(self, data: Data) -> Vec<Entry> {
        let mut columns = self.columns;
        if columns[0].fields.is_empty() {
            columns[0].data = data;
        } else {
            let records = Arc::new(Records { data, nbytes: self.nbytes as usize, parts: self.parts });
            columns.iter_mut().for_each(|column| column.data = Data::Field(records.clone()));
        }
        columns
    }
}

/// A header of version 1.0, which is long enough for any shape.
pub fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let (code, comma) = (descr::code_of(dtype), if shape.len() == 1 { "," } else { "" });
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}");
    let before = MAGIC.len() + 4;
    let length = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
}
