//! A file's bytes in order, inflated if they are gzip.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use belay_core::{Result, bail};
use belay_files::{Source, from_io, other_format};
use flate2::bufread::MultiGzDecoder;

use crate::memory;

pub type Input = Arc<dyn Source + Send>;

pub(crate) const MAX_RECORD_BYTES: usize = 16 << 20;
pub(crate) const PARQUET_MAGIC: &[u8] = b"PAR1";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// The most that this many compressed bytes may hold. Only a bomb, or one value repeated, comes near it.
pub(crate) fn most_inflated(stored: u64) -> u64 {
    (64 << 20) + 250 * stored
}

fn first_bytes(input: &Input, most: usize) -> Result<Vec<u8>> {
    let mut start = vec![0; most.min(input.size() as usize)];
    input.read_at(&mut start, 0).map_err(from_io).map(|()| start)
}

/// A CSV file's first column can be named `PAR1` too, but its first line has no control character.
pub(crate) fn is_parquet(input: &Input) -> Result<bool> {
    let start = first_bytes(input, 64)?;
    let is_line = |rest: &[u8]| !rest.is_empty() && rest.iter().all(|it| *it >= b' ' || b"\t\r\n".contains(it));
    Ok(start.strip_prefix(PARQUET_MAGIC).is_some_and(|rest| !is_line(rest)))
}

/// Names a format that no `encoding:` would make text of.
pub(crate) fn refuse_binary(start: &[u8]) -> Result<()> {
    let what = match start {
        [b'P', b'K', 3, 4, ..] => Some("a zip archive or an Excel workbook; unpack it, or export it as CSV"),
        [b'P', b'A', b'R', b'E', 0x15, ..] => Some("encrypted Parquet, which Belay does not read"),
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some("Parquet compressed with gzip; decompress it first"),
        [b'P', b'A', b'R', b'1', ..] => None,
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some("an npy file; use Belay.load"),
        _ => other_format(&start[..start.len().min(512)]),
    };
    what.map_or(Ok(()), |what| bail!(Format, "it is {what}"))
}

pub struct Stored {
    pub input: Input,
    pub at: u64,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.input.size().saturating_sub(self.at) as usize);
        if count > 0 {
            self.input.read_at(&mut buffer[..count], self.at)?;
        }
        self.at += count as u64;
        Ok(count)
    }
}

pub(crate) enum Reader {
    Plain(Stored),
    /// With the number of bytes that it has given.
    Gzip(Box<MultiGzDecoder<BufReader<Stored>>>, u64),
}

impl Reader {
    pub fn new(input: &Input) -> Result<Self> {
        let stored = Stored { input: input.clone(), at: 0 };
        Ok(match first_bytes(input, GZIP_MAGIC.len())? == GZIP_MAGIC {
            true => Self::Gzip(MultiGzDecoder::new(BufReader::with_capacity(32 << 10, stored)).into(), 0),
            false => Self::Plain(stored),
        })
    }

    /// Fills `buffer`, unless the file ends first. Returns how many bytes it has read.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match self {
            Self::Plain(stored) => fill(stored, buffer),
            Self::Gzip(decoder, given) => {
                let (count, stored) = (fill(decoder, buffer)?, decoder.get_ref().get_ref().at);
                *given += count as u64;
                ensure!(
                    *given <= most_inflated(stored),
                    "{stored} bytes of gzip inflate to over {}; if it is sound, decompress it first",
                    most_inflated(stored)
                );
                Ok(count)
            }
        }
    }

    /// Adds up to `count` bytes to `buffer`. Returns whether the file has ended.
    pub fn append(&mut self, buffer: &mut Vec<u8>, count: usize) -> Result<bool> {
        let stored = match self {
            Self::Plain(stored) => &*stored,
            Self::Gzip(decoder, _) => decoder.get_ref().get_ref(),
        };
        // A small file needs no large buffer.
        let (step, end) = ((stored.input.size() as usize + 1).saturating_mul(8), buffer.len() + count);
        while buffer.len() < end {
            let (start, wanted) = (buffer.len(), step.min(end - buffer.len()));
            let read = self.fill(memory::extend(buffer, wanted)?)?;
            buffer.truncate(start + read);
            if read < wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(crate) fn fill(reader: &mut dyn Read, buffer: &mut [u8]) -> Result<usize> {
    let mut done = 0;
    while done < buffer.len() {
        match reader.read(&mut buffer[done..]).map_err(from_io)? {
            0 => break,
            count => done += count,
        }
    }
    Ok(done)
}

/// All of its text, for a caller that must transcode it. Parquet has none.
pub fn inflate(input: &Input, most_bytes: usize) -> Result<Option<Vec<u8>>> {
    if is_parquet(input)? {
        return Ok(None);
    }
    let (mut reader, mut bytes) = (Reader::new(input)?, Vec::new());
    while !reader.append(&mut bytes, 1 << 20)? {
        if bytes.len() > most_bytes {
            bail!(OutOfMemory, "its text is longer than memory_limit, which is {most_bytes}");
        }
    }
    refuse_binary(&bytes).map(|()| Some(bytes))
}

/// For a caller that collects a file from a stream: how many bytes to have when it asks again, or `None` for all. It
/// refuses a line that has no end.
pub fn bytes_wanted(so_far: &[u8]) -> Result<Option<u64>> {
    if so_far.starts_with(PARQUET_MAGIC) || so_far.starts_with(GZIP_MAGIC) {
        return Ok(None);
    }
    let last_line = so_far.len() - memchr::memrchr2(b'\n', b'\r', so_far).map_or(0, |end| end + 1);
    ensure!(last_line <= MAX_RECORD_BYTES, "a row is longer than {MAX_RECORD_BYTES} bytes");
    Ok(Some(so_far.len() as u64 + (256 << 10)))
}
