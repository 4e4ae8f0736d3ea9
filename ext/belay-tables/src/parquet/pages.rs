//! The pages of one column in one row group. They are inflated here, where their size can be bounded.

use std::io::Read;
use std::sync::Arc;

use belay_core::{Result, bail, error};
use belay_files::from_io;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page as RawPage, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::library::{File, call};
use super::runs::{take, take_prefixed};
use super::schema::stored_size;
use crate::input::{self, most_inflated};
use crate::memory;

pub const MAX_PAGE_VALUES: usize = 1 << 27;
pub const MAX_PAGE_BYTES: usize = 1 << 30;
/// More than any writer adds to a page, and to each of its values.
pub const PAGE_SLACK: usize = 64 << 10;
const VALUE_SLACK: usize = 16;
/// Snappy's longest copy has 64 bytes, and takes three.
const SNAPPY_RATIO: usize = 22;

pub struct Page {
    pub is_dictionary: bool,
    /// With the missing values.
    pub count: usize,
    pub encoding: Encoding,
    pub repetitions: Bytes,
    pub definitions: Bytes,
    pub values: Bytes,
}

pub struct Pages {
    reader: SerializedPageReader<File>,
    codec: Compression,
    /// Whether it has repetition levels, and definition levels.
    has_levels: [bool; 2],
    value_size: Option<usize>,
}

impl Pages {
    pub fn new(file: &Arc<File>, chunk: &ColumnChunkMetaData) -> Result<Self> {
        let reader = call(|| {
            let as_stored = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
            SerializedPageReader::new(file.clone(), &as_stored, 0, None)
        })?;
        let column = chunk.column_descr();
        let has_levels = [column.max_rep_level() > 0, column.max_def_level() > 0];
        Ok(Self { reader, codec: chunk.compression(), has_levels, value_size: stored_size(column) })
    }

    /// Reads only the pages' headers.
    pub fn count_values(mut self) -> Result<usize> {
        let mut total = 0;
        while let Some(header) = call(|| self.reader.peek_next_page())? {
            total += checked_count(header.num_levels.unwrap_or(0))?;
            call(|| self.reader.skip_next_page())?;
        }
        Ok(total)
    }

    pub fn advance(&mut self) -> Result<Option<Page>> {
        let Some(raw) = call(|| self.reader.get_next_page())? else { return Ok(None) };
        let (count, encoding, stored) = (checked_count(raw.num_values() as usize)?, raw.encoding(), raw.buffer());
        let [repetitions, definitions, values] = match raw {
            RawPage::DictionaryPage { .. } => [Bytes::new(), Bytes::new(), self.inflate(stored.clone(), count)?],
            RawPage::DataPage { rep_level_encoding, def_level_encoding, .. } => {
                let whole = self.inflate(stored.clone(), count)?;
                let mut rest = &whole[..];
                let mut levels = |is_present: bool, encoding: Encoding| match encoding {
                    _ if !is_present => Ok(Bytes::new()),
                    Encoding::RLE => take_prefixed(&mut rest).map(|levels| whole.slice_ref(levels)),
                    _ => bail!(Format, "its levels have the obsolete encoding {encoding}"),
                };
                let repetitions = levels(self.has_levels[0], rep_level_encoding)?;
                [repetitions, levels(self.has_levels[1], def_level_encoding)?, whole.slice_ref(rest)]
            }
            RawPage::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, is_compressed, .. } => {
                let mut rest = &stored[..];
                let repetitions = stored.slice_ref(take(&mut rest, rep_levels_byte_len as usize)?);
                let definitions = stored.slice_ref(take(&mut rest, def_levels_byte_len as usize)?);
                let values = stored.slice_ref(rest);
                [repetitions, definitions, if is_compressed { self.inflate(values, count)? } else { values }]
            }
        };
        Ok(Some(Page { is_dictionary: raw.is_dictionary_page(), count, encoding, repetitions, definitions, values }))
    }

    fn inflate(&self, stored: Bytes, count: usize) -> Result<Bytes> {
        let needed = self.value_size.map_or(usize::MAX, |size| count * (size + VALUE_SLACK) + PAGE_SLACK);
        let most = needed.min(MAX_PAGE_BYTES).min(most_inflated(stored.len() as u64) as usize);
        let inflated = match self.codec {
            Compression::UNCOMPRESSED => return Ok(stored),
            _ if stored.is_empty() => return Ok(stored),
            Compression::SNAPPY => unsnap(&stored, most),
            Compression::GZIP(_) => {
                read_all(&mut flate2::bufread::MultiGzDecoder::new(&stored[..]), 4 * stored.len(), most)
            }
            Compression::ZSTD(_) => {
                let claimed = zstd::zstd_safe::get_frame_content_size(&stored).ok().flatten().unwrap_or(0) as usize;
                let mut decoder = zstd::Decoder::with_buffer(&stored[..]).map_err(from_io)?;
                read_all(&mut decoder, claimed.clamp(stored.len(), 64 * stored.len()), most)
            }
            Compression::BROTLI(_) => bail!(Format, "it is compressed with Brotli; Belay reads snappy, zstd and gzip"),
            codec => bail!(Format, "it is compressed with {codec}; Belay reads snappy, zstd and gzip"),
        };
        inflated.map(Bytes::from)
    }
}

fn checked_count(count: usize) -> Result<usize> {
    ensure!(count <= MAX_PAGE_VALUES, "a page claims {count} values, and may have {MAX_PAGE_VALUES}");
    Ok(count)
}

fn unsnap(stored: &[u8], most: usize) -> Result<Vec<u8>> {
    let damaged = |cause: snap::Error| error!(Format, "it is damaged ({cause})");
    let (length, mut inflated) = (snap::raw::decompress_len(stored).map_err(damaged)?, Vec::new());
    ensure!(length <= most.min(SNAPPY_RATIO * stored.len()), "a page of {} bytes claims {length}", stored.len());
    snap::raw::Decoder::new().decompress(stored, memory::extend(&mut inflated, length)?).map_err(damaged)?;
    Ok(inflated)
}

fn read_all(decoder: &mut dyn Read, expected: usize, most: usize) -> Result<Vec<u8>> {
    let (mut inflated, mut more) = (Vec::new(), expected.min(most) + 1);
    loop {
        let unused = more - input::fill(decoder, memory::extend(&mut inflated, more)?)?;
        inflated.truncate(inflated.len() - unused);
        ensure!(inflated.len() <= most, "a page inflates to over {most} bytes, which is more than it may");
        if unused > 0 {
            return Ok(inflated);
        }
        more = inflated.len().min(most + 1 - inflated.len());
    }
}
