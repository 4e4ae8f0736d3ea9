//! MXNet's list of arrays, with a name for each or for none.

mod sparse;

use std::io::{self, Write};

use belay_core::{DType, Result, Shape, bail, error};

pub use sparse::Sparse;

use crate::contents::{
    Contents, Data, Entry, Grouping, PARSED_BYTES, check_axes, check_count, check_memory, dtype_of_code, quoted,
};
use crate::format::{Item, Record, dtype_code};
use crate::source::{Cursor, Source, about};

pub const MAGIC: u64 = 0x112;
const V1: u32 = 0xf993_fac8;
const V2: u32 = 0xf993_fac9;
/// As version 2, but with NumPy's shapes: an array may have no axes or no elements.
const V3: u32 = 0xf993_faca;
const DENSE: u32 = 0;
const ROWS: u32 = 1;
const COMPRESSED_ROWS: u32 = 2;
const CPU: u32 = 1;
const USUAL_RECORD_BYTES: u64 = 32;
const MAX_NAME_BYTES: usize = u16::MAX as usize;
/// A sparse array's dense shape has no natural bound, so only these keep a damaged one from taking all memory.
const DENSE_BYTES_ALWAYS: u64 = 256 << 20;
const DENSE_BYTES_PER_BYTE: u64 = 16_384;
const DTYPES: [DType; 13] = {
    use DType::*;
    [F32, F64, F16, U8, I32, I8, I64, Bool, I16, U16, U32, U64, BF16]
};

pub fn read_contents(source: &dyn Source) -> Result<Contents> {
    let mut cursor = Cursor::whole(source)?;
    cursor.skip(16)?;
    let count = check_count(cursor.u64()?)?;
    check_memory(cursor.left().min(count as u64 * USUAL_RECORD_BYTES) * PARSED_BYTES)?;
    let record = |at| read_record(&mut cursor, source).map_err(|error| about(format_args!("array {at}"), error));
    let mut entries = (0..count).map(record).collect::<Result<Vec<_>>>()?;
    let dense = entries.iter().map(|entry| entry.nbytes() as u64).fold(0, u64::saturating_add);
    let limit = source.size().saturating_mul(DENSE_BYTES_PER_BYTE).saturating_add(DENSE_BYTES_ALWAYS);
    if dense > limit {
        bail!(Format, "its sparse arrays would take {dense} bytes as dense, and the limit for its size is {limit}");
    }
    let names = cursor.u64()?;
    ensure!(names == 0 || names == count as u64, "it is damaged: it has {count} arrays and {names} names");
    check_memory(if names == 0 { 0 } else { cursor.left().min(names * MAX_NAME_BYTES as u64) })?;
    for entry in &mut entries[..names as usize] {
        let length = cursor.u64()? as usize;
        ensure!(length <= MAX_NAME_BYTES, "a name claims {length} bytes, and the limit is {MAX_NAME_BYTES}");
        entry.name =
            String::from_utf8(cursor.bytes(length)?).map_err(|_| error!(Format, "a name is not valid UTF-8"))?.into();
    }
    ensure!(cursor.left() == 0, "it is damaged: {} bytes follow its arrays", cursor.left());
    if names == 0 { Contents::new(Grouping::Listed, entries) } else { Contents::named(entries) }
}

fn read_record(cursor: &mut Cursor, source: &dyn Source) -> Result<Entry> {
    let version = cursor.u32()?;
    let storage = if matches!(version, V2 | V3) { cursor.u32()? } else { DENSE };
    ensure!(matches!(storage, DENSE | ROWS | COMPRESSED_ROWS), "its storage type {storage} is unknown");
    let stored_shape = (storage != DENSE).then(|| read_shape(cursor)).transpose()?;
    // The oldest records begin with their number of axes, and have 32-bit lengths.
    let is_oldest = !matches!(version, V1 | V2 | V3);
    let ndim = if is_oldest { version } else { cursor.u32()? };
    if ndim == if version == V3 { u32::MAX } else { 0 } {
        // A placeholder for an array that was never made.
        return Entry::new(DType::F32, Shape::from_slice(&[0]), Data::At(0));
    }
    check_axes(ndim as usize)?;
    let length = |_| Ok(if is_oldest { cursor.u32()? as usize } else { cursor.u64()? as usize });
    let shape = (0..ndim).map(length).collect::<Result<_>>()?;
    let _device = cursor.u64()?;
    let dtype = dtype_of_code(&DTYPES, cursor.u32()?)?;
    let mut entry = Entry::new(dtype, shape, Data::At(cursor.position()))?;
    match stored_shape {
        Some(shape) => entry.data = Data::Sparse(Sparse::read(cursor, source, storage, &shape, &entry)?.into()),
        None => _ = cursor.skip(entry.nbytes() as u64)?,
    }
    Ok(entry)
}

fn read_shape(cursor: &mut Cursor) -> Result<Shape> {
    let ndim = cursor.u32()?;
    cursor.shape(ndim as usize)
}

pub fn check_name(name: &str) -> Result<()> {
    if name.len() > MAX_NAME_BYTES {
        bail!(Argument, "the name {} is longer than {MAX_NAME_BYTES} bytes", quoted(name));
    }
    Ok(())
}

pub fn write(items: &[Item], are_named: bool, out: &mut dyn Write) -> io::Result<()> {
    // MXNet reads version 2 in one mode and version 3 in the other, so a file never mixes them.
    let version = if items.iter().any(|item| item.shape.is_empty() || item.shape.contains(&0)) { V3 } else { V2 };
    out.write_all(&Record::default().u64(MAGIC).u64(0).u64(items.len() as u64))?;
    for item in items {
        let code = dtype_code(&DTYPES, item.dtype);
        let record = Record::default().u32(version).u32(DENSE).u32(item.shape.len() as u32).lengths(item.shape);
        out.write_all(&record.u32(CPU).u32(0).u32(code as u32))?;
        item.elements.write_to(out)?;
    }
    let named = if are_named { items } else { &[] };
    let name = |record: Record, item: &Item| record.u64(item.name.len() as u64).bytes(item.name.as_bytes());
    out.write_all(&named.iter().fold(Record::default().u64(named.len() as u64), name))
}
