//! Bytes that can be read at any position, by several threads at once.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::{Error, ErrorKind, Result, Shape, error};
use memmap2::{Mmap, MmapOptions};

use crate::contents::check_axes;

pub(crate) const PREFIX_BYTES: u64 = 256;

pub trait Source: Sync {
    fn size(&self) -> u64;
    /// Fills all of `buffer`, or fails.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

impl Source for &[u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.get(offset as usize..).unwrap_or_default().read_exact(buffer)
    }
}

impl Source for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.as_slice().read_at(buffer, offset)
    }
}

pub struct DiskFile {
    file: File,
    size: u64,
    is_abandoned: Arc<AtomicBool>,
}

impl DiskFile {
    /// Every read fails once the flag is set, which ends whatever is being done with the file.
    pub fn open(path: &Path, is_abandoned: Arc<AtomicBool>) -> Result<Self> {
        // Opening a named pipe would otherwise wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).map_err(from_io)?;
        let status = file.metadata().map_err(from_io)?;
        if status.is_dir() {
            return Err(from_io(io::Error::from_raw_os_error(libc::EISDIR)));
        }
        ensure!(status.is_file(), "it is a pipe or a device, not a regular file; open it, and pass the IO");
        Ok(Self { file, size: status.len(), is_abandoned })
    }

    /// Maps it read-only, at the size that it had when it was opened.
    ///
    /// # Safety
    /// The file must not be truncated while the mapping is in use, and its bytes change if somebody writes to it.
    #[allow(unsafe_code, reason = "a mapping depends on what others do to the file")]
    pub unsafe fn map(&self) -> Result<Mmap> {
        // SAFETY: the caller guarantees that the file is not truncated meanwhile.
        unsafe { MmapOptions::new().len(self.size as usize).map(&self.file) }.map_err(from_io)
    }
}

impl Source for DiskFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if self.is_abandoned.load(Relaxed) {
            return Err(io::Error::from_raw_os_error(libc::ECANCELED));
        }
        self.file.read_exact_at(buffer, offset)
    }
}

/// The system's errors keep their number, and need no message. All others are the data's fault.
pub fn from_io(error: io::Error) -> Error {
    match (error.raw_os_error(), error.kind()) {
        (Some(number), _) => Error::new(ErrorKind::System(number), ""),
        (None, io::ErrorKind::UnexpectedEof) => error!(Format, "it is truncated"),
        (None, _) => error!(Format, "it is damaged ({error})"),
    }
}

/// The same error, with what it concerns before its message.
pub fn about(subject: impl Display, error: Error) -> Error {
    let colon = if error.message().is_empty() { "" } else { ": " };
    Error::new(error.kind(), format!("{subject}{colon}{}", error.message()))
}

struct Window<'a> {
    source: &'a dyn Source,
    at: u64,
    end: u64,
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min((self.end - self.at) as usize);
        self.source.read_at(&mut buffer[..count], self.at)?;
        self.at += count as u64;
        Ok(count)
    }
}

/// Reads part of a source in order. Its numbers are little-endian.
pub(crate) struct Cursor<'a>(BufReader<Window<'a>>);

impl<'a> Cursor<'a> {
    pub fn new(source: &'a dyn Source, start: u64, length: u64) -> Result<Self> {
        check_present(length, source.size().saturating_sub(start))?;
        let window = Window { source, at: start, end: start + length };
        Ok(Self(BufReader::with_capacity(length.min(16 << 10) as usize, window)))
    }

    pub fn whole(source: &'a dyn Source) -> Result<Self> {
        Self::new(source, 0, source.size())
    }

    /// The first bytes, which tell what kind of file it is.
    pub fn start_of(source: &dyn Source) -> Result<Vec<u8>> {
        let length = source.size().min(PREFIX_BYTES);
        Cursor::new(source, 0, length)?.bytes(length as usize)
    }

    pub fn position(&self) -> u64 {
        self.0.get_ref().at - self.0.buffer().len() as u64
    }

    pub fn left(&self) -> u64 {
        self.0.get_ref().end - self.position()
    }

    /// Returns where the skipped bytes begin.
    pub fn skip(&mut self, count: u64) -> Result<u64> {
        check_present(count, self.left())?;
        let (start, buffered) = (self.position(), self.0.buffer().len().min(count as usize));
        self.0.consume(buffered);
        self.0.get_mut().at += count - buffered as u64;
        Ok(start)
    }

    pub fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        check_present(count as u64, self.left())?;
        let mut bytes = vec![0; count];
        self.read_into(&mut bytes).map(|()| bytes)
    }

    pub fn read_into(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.0.read_exact(bytes).map_err(from_io)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_into(&mut bytes).map(|()| bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Reads a 64-bit length for each axis.
    pub fn shape(&mut self, ndim: usize) -> Result<Shape> {
        check_axes(ndim)?;
        (0..ndim).map(|_| Ok(self.u64()? as usize)).collect()
    }

    pub fn into_reader(self) -> impl BufRead + use<'a> {
        self.0
    }
}

pub(crate) fn check_present(needed: u64, present: u64) -> Result<()> {
    ensure!(needed <= present, "it is truncated or damaged: {needed} bytes are needed where {present} are left");
    Ok(())
}
