//! Turning a page of any encoding but a dictionary's into plain values, with a byte for each bool.

use std::sync::Arc;

use belay_core::{Result, bail};
use bytes::Bytes;
use parquet::basic::{Encoding, Repetition, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::*;
use parquet::errors::Result as LibraryResult;
use parquet::schema::types::{ColumnDescriptor, ColumnPath, Type};

use super::library::call;
use super::pages::MAX_PAGE_BYTES;
use super::runs::{take, varint};
use super::schema::stored_size;
use crate::input::most_inflated;
use crate::memory;

pub fn to_plain(column: &ColumnDescriptor, encoding: Encoding, data: Bytes, count: usize) -> Result<Bytes> {
    let physical = column.physical_type();
    match encoding {
        _ if count == 0 => return Ok(Bytes::new()),
        Encoding::PLAIN if physical != Physical::BOOLEAN => return Ok(data),
        Encoding::DELTA_BINARY_PACKED | Encoding::DELTA_LENGTH_BYTE_ARRAY => _ = skip_deltas(&data, count)?,
        Encoding::DELTA_BYTE_ARRAY => _ = skip_deltas(skip_deltas(&data, count)?, count)?,
        _ => {}
    }
    let size = stored_size(column);
    let most = size.map_or(most_inflated(data.len() as u64) as usize, |size| size * count).min(MAX_PAGE_BYTES);
    // The crate keeps two lists of lengths for text, and may copy the page.
    let is_text = matches!(physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    memory::check(data.len() + if is_text { 8 * count } else { 0 })?;
    let required = call(|| {
        let leaf = Type::primitive_type_builder("", physical).with_repetition(Repetition::REQUIRED);
        Ok(ColumnDescriptor::new(leaf.with_length(column.type_length()).build()?.into(), 0, 0, ColumnPath::new(vec![])))
    })?;
    let (def_level_encoding, rep_level_encoding, num_values) = (Encoding::RLE, Encoding::RLE, count as u32);
    let page =
        Page::DataPage { buf: data, num_values, encoding, def_level_encoding, rep_level_encoding, statistics: None };
    let decode = match physical {
        Physical::BOOLEAN => decode::<BoolType>,
        Physical::INT32 => decode::<Int32Type>,
        Physical::INT64 => decode::<Int64Type>,
        Physical::FLOAT => decode::<FloatType>,
        Physical::DOUBLE => decode::<DoubleType>,
        Physical::BYTE_ARRAY => decode::<ByteArrayType>,
        Physical::FIXED_LEN_BYTE_ARRAY => decode::<FixedLenByteArrayType>,
        Physical::INT96 => bail!(Format, "its times have the encoding {encoding}, which they may not"),
    };
    decode(required, page, most).map(Bytes::from)
}

fn decode<T: DataType>(column: ColumnDescriptor, page: Page, most: usize) -> Result<Vec<u8>> {
    let (size, mut left) = (stored_size(&column), page.num_values() as usize);
    // Each string can be as long as the page, by sharing a prefix with the one before.
    let batch = if page.encoding() == Encoding::DELTA_BYTE_ARRAY { 1 } else { 4096 };
    let mut reader = ColumnReaderImpl::<T>::new(Arc::new(column), Box::new(OnePage(Some(page))));
    let (mut values, mut plain) = (Vec::new(), Vec::new());
    while left > 0 {
        values.clear();
        call(|| reader.read_records(left.min(batch), None, None, &mut values))?;
        ensure!((1..=left).contains(&values.len()), "it is damaged: a page lacks some of its values");
        left -= values.len();
        let is_number =
            matches!(T::get_physical_type(), Physical::INT32 | Physical::INT64 | Physical::FLOAT | Physical::DOUBLE);
        for run in values.chunks(if is_number { batch } else { 1 }) {
            let bytes = if is_number { T::T::slice_as_bytes(run) } else { run[0].as_bytes() };
            ensure!(
                size.is_none_or(|size| size * run.len() == bytes.len()),
                "it is damaged: a value has the wrong length"
            );
            ensure!(
                plain.len() + bytes.len() <= most,
                "a page decodes to over {most} bytes, which is more than it may"
            );
            memory::reserve(&mut plain, bytes.len() + 4)?;
            plain.extend(size.is_none().then_some((bytes.len() as u32).to_le_bytes()).iter().flatten());
            plain.extend_from_slice(bytes);
        }
    }
    Ok(plain)
}

/// Gives what follows some delta-encoded integers, of which there must be `count`. The crate would trust their own count.
fn skip_deltas(mut data: &[u8], count: usize) -> Result<&[u8]> {
    let data = &mut data;
    let [block, miniblocks, claimed, _] =
        [varint(data)?, varint(data)?, varint(data)?, varint(data)?].map(|it| it as usize);
    let is_sound = claimed == count && (1..=block).contains(&miniblocks) && block <= 1 << 20;
    ensure!(is_sound, "it is damaged: the header of its deltas disagrees with their page");
    let mut left = count - 1;
    while left > 0 {
        varint(data)?;
        for &bits in take(data, miniblocks)? {
            let bytes = if left > 0 { usize::from(bits) * (block / miniblocks) / 8 } else { 0 };
            // Some writers do not pad the last one.
            take(data, bytes.min(if left <= block / miniblocks { data.len() } else { bytes }))?;
            left = left.saturating_sub(block / miniblocks);
        }
    }
    Ok(data)
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = LibraryResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> LibraryResult<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> LibraryResult<Option<PageMetadata>> {
        Ok(None)
    }

    fn skip_next_page(&mut self) -> LibraryResult<()> {
        self.get_next_page().map(drop)
    }
}
