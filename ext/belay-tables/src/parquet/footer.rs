//! Reading the footer. The `parquet` crate recurses and allocates as a footer tells it to, so this walks it first.

use belay_core::{Result, bail};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::library::{self, File};
use super::runs::{take, varint};
use crate::input::PARQUET_MAGIC;
use crate::memory;
use crate::options::MAX_COLUMNS;

const MAX_FOOTER_BYTES: usize = 128 << 20;
const MAX_PARSED_BYTES: usize = 1 << 30;
const MAX_DEPTH: usize = 32;
/// More than the crate keeps for one structure in a list, and for one other item.
const BYTES_PER_STRUCT: usize = 512;
const BYTES_PER_ITEM: usize = 32;

// The types of Thrift's compact protocol, and the fields that hold the schema's shape.
const I32: u8 = 5;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
const SCHEMA: u64 = 2;
const NAME: u64 = 4;
const CHILDREN: u64 = 5;

pub fn read(file: &File) -> Result<ParquetMetaData> {
    let size = file.0.size();
    let tail = file.read(size.saturating_sub(8), 8)?;
    ensure!(size >= 12 && tail.ends_with(PARQUET_MAGIC), "it is truncated: it begins as Parquet and does not end so");
    let length = u32::from_le_bytes(*tail.first_chunk().expect("it has eight bytes")) as usize;
    ensure!(length as u64 <= size - 12, "it is damaged: its footer claims {length} of its {size} bytes");
    ensure!(length <= MAX_FOOTER_BYTES, "its footer has {length} bytes, and may have {MAX_FOOTER_BYTES}");
    let footer = file.read(size - 8 - length as u64, length)?;
    let mut walk = Walk { rest: &footer, parsed_bytes: length };
    while_fields(&mut walk, |walk, id, kind| if id == SCHEMA { walk.schema(kind) } else { walk.skip(kind, 0) })?;
    memory::check(walk.parsed_bytes)?;
    library::call(|| ParquetMetaDataReader::decode_metadata(&footer))
}

struct Walk<'a> {
    rest: &'a [u8],
    parsed_bytes: usize,
}

/// Shows the id and the type of each field of a structure to `visit`, which must read its value.
fn while_fields(walk: &mut Walk, mut visit: impl FnMut(&mut Walk, u64, u8) -> Result<()>) -> Result<()> {
    let mut id = 0_u64;
    loop {
        let header = take(&mut walk.rest, 1)?[0];
        id = match (header >> 4, header & 15) {
            (_, 0) => return Ok(()),
            (0, _) => varint(&mut walk.rest)? / 2,
            (step, _) => id + u64::from(step),
        };
        ensure!(id <= i16::MAX as u64, "its footer is damaged");
        visit(walk, id, header & 15)?;
    }
}

impl Walk<'_> {
    fn count(&mut self, bytes: usize) -> Result<()> {
        self.parsed_bytes = self.parsed_bytes.saturating_add(bytes);
        ensure!(self.parsed_bytes <= MAX_PARSED_BYTES, "its footer would take over {MAX_PARSED_BYTES} bytes to parse");
        Ok(())
    }

    /// Gives the length and the type of the items.
    fn list(&mut self) -> Result<(usize, u8)> {
        let header = take(&mut self.rest, 1)?[0];
        let length = if header >> 4 == 15 { varint(&mut self.rest)? as usize } else { usize::from(header >> 4) };
        ensure!(length <= self.rest.len(), "its footer is damaged: a list in it claims {length} items");
        self.count(length * if header & 15 == STRUCT { BYTES_PER_STRUCT } else { BYTES_PER_ITEM })?;
        Ok((length, header & 15))
    }

    fn binary(&mut self) -> Result<usize> {
        let length = varint(&mut self.rest)? as usize;
        take(&mut self.rest, length).map(<[u8]>::len)
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, "its footer is nested over {MAX_DEPTH} deep");
        match kind {
            1 | 2 => Ok(()),
            3 => take(&mut self.rest, 1).map(drop),
            4..=6 => varint(&mut self.rest).map(drop),
            7 => take(&mut self.rest, 8).map(drop),
            BINARY => self.binary().map(drop),
            // In a list, a bool takes a byte.
            LIST => {
                self.list().and_then(|(length, kind)| (0..length).try_for_each(|_| self.skip(kind.max(3), depth + 1)))
            }
            STRUCT => while_fields(self, |walk, _, kind| walk.skip(kind, depth + 1)),
            _ => bail!(Format, "its footer is damaged"),
        }
    }

    /// The schema is a tree, listed depth first. Each leaf will get a copy of the names above it.
    fn schema(&mut self, kind: u8) -> Result<()> {
        ensure!(kind == LIST, "its footer is damaged");
        // For each group that is open, its children to come and the bytes of its path.
        let (mut open, mut leaves) = (Vec::<(u64, usize)>::new(), 0);
        for _ in 0..self.list()?.0 {
            let (mut name, mut children) = (0, 0);
            while_fields(self, |walk, id, kind| match (id, kind) {
                (NAME, BINARY) => walk.binary().map(|length| name = length),
                (CHILDREN, I32) => varint(&mut walk.rest).map(|count| children = u64::from(count as u32 / 2)),
                (NAME | CHILDREN, _) => bail!(Format, "its footer is damaged"),
                _ => walk.skip(kind, 1),
            })?;
            while open.pop_if(|(left, _)| *left == 0).is_some() {}
            open.last_mut().into_iter().for_each(|(left, _)| *left -= 1);
            let path = open.last().map_or(0, |(_, path)| *path) + name + BYTES_PER_ITEM;
            self.count(4 * path)?;
            open.push((children, path));
            leaves += usize::from(children == 0);
            ensure!(open.len() <= MAX_DEPTH, "its schema is nested over {MAX_DEPTH} deep");
            ensure!(leaves <= MAX_COLUMNS, "it has over {MAX_COLUMNS} columns");
        }
        Ok(())
    }
}
