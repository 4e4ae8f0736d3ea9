//! Decoding the pages of one column in one row group into elements.

use std::sync::Arc;

use belay_core::{DType, Error, Result, error};
use parquet::basic::{Encoding, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::encodings::to_plain;
use super::library::File;
use super::pages::{PAGE_SLACK, Page, Pages};
use super::runs::{is_constant, take, take_prefixed, unpack};
use super::schema::{Meaning, element_level, stored_size, time};
use crate::column::{Column, Type};
use crate::memory;
use crate::texts::{MISSING, Texts};
use crate::value::{MOST_EXACT, Value};

pub fn uneven_lists() -> Error {
    error!(Format, "its lists differ in length, or some are empty or missing; choose others with columns:")
}

pub struct ChunkDecoder {
    pages: Pages,
    stored: ColumnDescPtr,
    meaning: Meaning,
    column: Column,
    /// As elements.
    dictionary: Option<Vec<u8>>,
    pub texts: Texts,
    /// How many elements have been decoded.
    done: usize,
    levels: Vec<u32>,
    indices: Vec<u32>,
}

impl ChunkDecoder {
    pub fn new(file: &Arc<File>, chunk: &ColumnChunkMetaData, duration: Option<i64>, column: &Column) -> Result<Self> {
        let (pages, stored, column) = (Pages::new(file, chunk)?, chunk.column_descr_ptr(), column.clone());
        let texts =
            if column.kind == Type::Text { Texts::sharing(chunk.num_values() as usize) } else { Texts::default() };
        let (dictionary, done, levels, indices) = Default::default();
        Ok(Self {
            pages,
            meaning: Meaning::of(&stored, duration)?,
            stored,
            column,
            dictionary,
            texts,
            done,
            levels,
            indices,
        })
    }

    /// The next page of data.
    pub fn advance(&mut self) -> Result<Option<Page>> {
        loop {
            let page = match self.pages.advance()? {
                Some(page) if page.is_dictionary => page,
                other => return Ok(other),
            };
            ensure!(self.dictionary.is_none(), "it is damaged: it has two dictionaries");
            ensure!(page.count <= 8 * page.values.len(), "it is damaged: its dictionary lacks some of its values");
            let (plain, mut dictionary) =
                (to_plain(&self.stored, Encoding::PLAIN, page.values, page.count)?, Vec::new());
            self.convert(&plain, memory::extend(&mut dictionary, page.count * self.column.dtype().size())?)?;
            self.dictionary = Some(dictionary);
        }
    }

    /// Fills an element for each of the page's values.
    pub fn decode(&mut self, page: Page, elements: &mut [u8]) -> Result<()> {
        if let Some(width) = self.column.width {
            self.check_lists(&page, width)?;
        }
        self.done += page.count;
        let (size, full) = (self.column.dtype().size(), self.stored.max_def_level() as u32);
        if full == 0 || is_constant(&page.definitions, page.count, full) {
            return self.decode_present(page, elements);
        }
        unpack(&page.definitions, (u32::BITS - full.leading_zeros()) as usize, page.count, &mut self.levels)?;
        let mut present = self.levels.iter().filter(|level| **level == full).count();
        self.decode_present(page, &mut elements[..present * size])?;
        if present == self.levels.len() {
            return Ok(());
        }
        if self.column.width.is_some() && self.levels.iter().any(|level| *level < element_level(&self.stored)) {
            return Err(uneven_lists());
        }
        let missing = &mut [0; 16][..size];
        store(&self.column, &mut self.texts, Value::Missing, missing)?;
        for (at, level) in self.levels.iter().enumerate().rev() {
            if *level == full {
                present -= 1;
                elements.copy_within(present * size..(present + 1) * size, at * size);
            } else {
                elements[at * size..][..size].copy_from_slice(missing);
            }
        }
        Ok(())
    }

    /// A list must begin at every `width` values, and nowhere else.
    fn check_lists(&mut self, page: &Page, width: usize) -> Result<()> {
        unpack(&page.repetitions, 1, page.count, &mut self.levels)?;
        let first = self.done.next_multiple_of(width) - self.done;
        let starts = self.levels.iter().skip(first).step_by(width);
        let are_even = starts.len() == self.levels.iter().filter(|level| **level == 0).count();
        if are_even && starts.into_iter().all(|level| *level == 0) { Ok(()) } else { Err(uneven_lists()) }
    }

    fn decode_present(&mut self, page: Page, elements: &mut [u8]) -> Result<()> {
        let size = self.column.dtype().size();
        let count = elements.len() / size;
        if count == 0 || !matches!(page.encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY) {
            return self.convert(&to_plain(&self.stored, page.encoding, page.values, count)?, elements);
        }
        let (mut data, dictionary) = (&page.values[..], self.dictionary.as_deref().unwrap_or_default());
        let bits = take(&mut data, 1)?[0];
        unpack(data, bits.into(), count, &mut self.indices)?;
        let gather = match size {
            1 => gather::<1>,
            2 => gather::<2>,
            4 => gather::<4>,
            _ => gather::<8>,
        };
        gather(dictionary, &self.indices, elements)
            .ok_or_else(|| error!(Format, "it is damaged: its dictionary lacks a value"))
    }

    fn convert(&mut self, mut plain: &[u8], elements: &mut [u8]) -> Result<()> {
        let (column, texts, meaning) = (&self.column, &mut self.texts, self.meaning);
        let (stored, dtype) = (stored_size(&self.stored), column.dtype());
        if column.kind == Type::Number(dtype) && meaning == Meaning::Number(dtype) && stored == Some(dtype.size()) {
            return take(&mut plain, elements.len()).map(|values| elements.copy_from_slice(values));
        }
        if let (Meaning::Time(per_second), Some(8), Type::Number(DType::F64)) = (meaning, stored, column.kind) {
            return take(&mut plain, elements.len()).map(|ticks| to_seconds(ticks, per_second, elements));
        }
        let is_bytes = matches!(self.stored.physical_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
        for element in elements.chunks_exact_mut(dtype.size()) {
            let bytes = match stored {
                Some(size) => take(&mut plain, size)?,
                None => take_prefixed(&mut plain)?,
            };
            if meaning == Meaning::Text && column.kind == Type::Text {
                element.copy_from_slice(&texts.code_of(bytes)?.to_le_bytes());
            } else {
                store(column, texts, meaning.value(bytes, is_bytes)?, element)?;
            }
        }
        ensure!(plain.len() <= PAGE_SLACK, "it is damaged: a page has {} bytes after its values", plain.len());
        Ok(())
    }
}

#[inline(always)]
fn store(column: &Column, texts: &mut Texts, value: Value, element: &mut [u8]) -> Result<()> {
    match column.kind {
        Type::Number(dtype) if value.store(dtype, column.is_chosen, element) => Ok(()),
        Type::Number(dtype) => Err(value.refusal(dtype)),
        Type::Text => spell(value, texts).map(|code| element.copy_from_slice(&code.to_le_bytes())),
    }
}

fn spell(value: Value, texts: &mut Texts) -> Result<u32> {
    match value {
        Value::Missing => Ok(MISSING),
        Value::Int(int) => texts.code_of(int.to_string().as_bytes()),
        Value::Float(float) => texts.code_of(format!("{float:?}").as_bytes()),
        Value::Time(..) => Err(error!(Format, "it is times, not text; ask dtypes: for :float64 or :int64")),
    }
}

fn to_seconds(ticks: &[u8], per_second: i64, elements: &mut [u8]) {
    for (element, ticks) in elements.as_chunks_mut::<8>().0.iter_mut().zip(ticks.as_chunks().0) {
        let ticks = i64::from_le_bytes(*ticks);
        if ticks.unsigned_abs() <= MOST_EXACT as u64 {
            *element = (ticks as f64 / per_second as f64).to_le_bytes();
        } else {
            time(ticks, per_second).store(DType::F64, false, element);
        }
    }
}

fn gather<const N: usize>(dictionary: &[u8], indices: &[u32], elements: &mut [u8]) -> Option<()> {
    let dictionary = dictionary.as_chunks::<N>().0;
    for (element, &index) in elements.as_chunks_mut::<N>().0.iter_mut().zip(indices) {
        *element = *dictionary.get(index as usize)?;
    }
    Some(())
}
