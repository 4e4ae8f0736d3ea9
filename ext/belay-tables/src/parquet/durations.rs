//! Parquet has no type for durations. Writers store integers, and note their unit in an Arrow schema in the footer.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use belay_core::{Result, bail};
use parquet::file::metadata::FileMetaData;

use crate::memory;
use crate::options::MAX_COLUMNS;

const MAX_DEPTH: usize = 32;

// The slots of Arrow's Message, Schema, Field and Duration, and the last one's tag.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_NAME: usize = 0;
const FIELD_TAG: usize = 2;
const FIELD_TYPE: usize = 3;
const FIELD_CHILDREN: usize = 5;
const DURATION_UNIT: usize = 0;
const DURATION: u8 = 18;

/// For each leaf of the schema that is a duration, its ticks in a second.
pub fn find(footer: &FileMetaData) -> Result<Vec<Option<i64>>> {
    let note = footer.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "ARROW:schema");
    let (note, schema) = (note.and_then(|pair| pair.value.as_deref()), footer.schema_descr());
    let Some(note) = note else { return Ok(vec![None; schema.num_columns()]) };
    memory::check(note.len())?;
    let message = BASE64_STANDARD.decode(note).unwrap_or_default();
    let Some(mut leaves) = leaves_by_name(&message) else {
        bail!(Format, "it is damaged: the Arrow schema in its footer cannot be read");
    };
    // By name, since a program that drops or adds columns may keep the old note.
    let next_leaf = |position| leaves.get_mut(schema.get_column_root(position).name().as_bytes())?.next()?;
    Ok((0..schema.num_columns()).map(next_leaf).collect())
}

fn leaves_by_name(message: &[u8]) -> Option<HashMap<&[u8], std::vec::IntoIter<Option<i64>>>> {
    let bytes = message.strip_prefix(&[0xff; 4]).unwrap_or(message).get(4..)?;
    let schema = Flat { bytes, at: 0 }.follow()?.slot(MESSAGE_HEADER)?.follow()?;
    // Fields and names may be shared, so that a small note stands for a vast schema.
    let (mut by_name, mut fields_left, mut bytes_left) = (HashMap::new(), 4 * MAX_COLUMNS, bytes.len());
    for field in schema.tables(SCHEMA_FIELDS)? {
        let (field, mut leaves) = (field?, Vec::new());
        let name = field.slot(FIELD_NAME).map_or(Some(&[][..]), Flat::string)?;
        bytes_left = bytes_left.checked_sub(name.len())?;
        add_leaves(field, 0, &mut fields_left, &mut leaves)?;
        by_name.entry(name).or_insert_with(Vec::new).extend(leaves);
    }
    Some(by_name.into_iter().map(|(name, leaves)| (name, leaves.into_iter())).collect())
}

fn add_leaves(field: Flat, depth: usize, fields_left: &mut usize, leaves: &mut Vec<Option<i64>>) -> Option<()> {
    *fields_left = fields_left.checked_sub(1).filter(|_| depth <= MAX_DEPTH)?;
    let mut children = field.tables(FIELD_CHILDREN)?;
    if field.slot(FIELD_TAG).and_then(Flat::read) == Some([DURATION]) {
        // The default is milliseconds.
        let [unit] = field.slot(FIELD_TYPE)?.follow()?.slot(DURATION_UNIT).map_or(Some([1]), Flat::read)?;
        leaves.push(Some((unit <= 3).then(|| 1000_i64.pow(unit.into()))?));
    } else if children.len() == 0 {
        leaves.push(None);
    }
    children.try_for_each(|child| add_leaves(child?, depth + 1, fields_left, leaves))
}

/// A place in a FlatBuffer.
#[derive(Clone, Copy)]
struct Flat<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Flat<'a> {
    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    fn after(self, count: usize) -> Self {
        Self { at: self.at + count, ..self }
    }

    fn word(self) -> Option<usize> {
        self.read().map(|word| u32::from_le_bytes(word) as usize)
    }

    fn follow(self) -> Option<Self> {
        self.word().map(|offset| self.after(offset))
    }

    fn string(self) -> Option<&'a [u8]> {
        let start = self.follow()?;
        self.bytes.get(start.at + 4..)?.get(..start.word()?)
    }

    /// Where this table has a value, unless it is left at its default.
    fn slot(self, slot: usize) -> Option<Self> {
        let index = Self { at: self.at.checked_add_signed(-(i32::from_le_bytes(self.read()?) as isize))?, ..self };
        let short = |at| index.after(at).read().map(|short| usize::from(u16::from_le_bytes(short)));
        let entry = Some(4 + 2 * slot).filter(|entry| Some(*entry) < short(0))?;
        short(entry).filter(|offset| *offset > 0).map(|offset| self.after(offset))
    }

    /// The items of the vector in a slot.
    fn tables(self, slot: usize) -> Option<impl ExactSizeIterator<Item = Option<Self>>> {
        let (start, count) = match self.slot(slot) {
            Some(offset) => (offset.follow()?, offset.follow()?.word()?),
            None => (self, 0),
        };
        Some((0..count).map(move |at| start.after(4 + 4 * at).follow()))
    }
}
