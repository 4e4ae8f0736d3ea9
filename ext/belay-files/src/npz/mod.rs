//! NumPy's file of named arrays: a zip archive of npy files.

mod directory;
mod write;

use std::io::{self, Read};
use std::sync::Arc;

use belay_core::{Result, bail};
use crc32fast::Hasher;
use flate2::bufread::DeflateDecoder;

pub use write::{check_name, write};

use crate::contents::{Contents, Data, Entry, check_fields, quoted};
use crate::npy;
use crate::source::{Cursor, Source, about, check_present, from_io};

pub const LOCAL: u32 = 0x0403_4b50;
pub const END: u32 = 0x0605_4b50;
const CENTRAL: u32 = 0x0201_4b50;
const END_64: u32 = 0x0606_4b50;
const LOCATOR_64: u32 = 0x0706_4b50;
const ZIP64_FIELD: u16 = 1;
const UTF8_NAME: u16 = 1 << 11;
const ARCHIVER_FOLDER: &str = "__MACOSX/";
const SUFFIX: &str = ".npy";

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub start: u64,
    stored_bytes: u64,
    pub bytes: u64,
    checksum: u32,
    pub is_deflated: bool,
}

struct Hashed<'a>(&'a mut dyn Read, &'a mut Hasher);

impl Read for Hashed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.update(&buffer[..count]))
    }
}

pub fn read_contents(source: &dyn Source) -> Result<Contents> {
    let mut members = directory::read(source)?;
    if members.iter().any(|(name, _)| name.ends_with("/data.pkl")) {
        bail!(Format, "it is a PyTorch checkpoint, which is pickled; export it from Python as safetensors");
    }
    // Archivers add these when a folder of npy files is zipped.
    members.retain(|(name, member)| !(name.starts_with(ARCHIVER_FOLDER) || name.ends_with('/') && member.bytes == 0));
    let (mut entries, mut fields) = (Vec::with_capacity(members.len()), 0);
    for (name, member) in members {
        let columns = member.entries(source).map_err(|error| about(format_args!("member {}", quoted(&name)), error))?;
        fields += columns.iter().map(|column| column.fields.len()).sum::<usize>();
        check_fields(fields)?;
        let name = Arc::<str>::from(name.strip_suffix(SUFFIX).unwrap_or(&name));
        for mut column in columns {
            column.name = name.clone();
            entries.push(column);
        }
    }
    Contents::named(entries)
}

impl Member {
    fn open<'a>(&self, source: &'a dyn Source) -> Result<Box<dyn Read + 'a>> {
        let stored = Cursor::new(source, self.start, self.stored_bytes)?.into_reader();
        Ok(if self.is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) })
    }

    fn entries(self, source: &dyn Source) -> Result<Vec<Entry>> {
        let header = npy::Header::read(&mut self.open(source)?, self.bytes)?;
        check_present(header.nbytes, self.bytes - header.start)?;
        if let surplus @ 1.. = self.bytes - header.start - header.nbytes {
            bail!(Format, "it is damaged: {surplus} bytes follow an array of shape {:?}", header.shape);
        }
        Ok(header.into_entries(Data::Zipped(self)))
    }

    /// The checksum of the npy header before `nbytes` of elements, and the stream from there on.
    pub fn skip_header<'a>(&self, source: &'a dyn Source, nbytes: usize) -> Result<(Hasher, Box<dyn Read + 'a>)> {
        let (mut hasher, mut stream) = (Hasher::new(), self.open(source)?);
        let mut header = vec![0; self.bytes as usize - nbytes];
        stream.read_exact(&mut header).map_err(from_io)?;
        hasher.update(&header);
        Ok((hasher, stream))
    }

    /// Has `read` take all `nbytes` of elements, and never inflates more than one byte beyond them.
    pub fn unpack(
        &self,
        source: &dyn Source,
        nbytes: usize,
        read: &mut dyn FnMut(&mut dyn Read) -> io::Result<()>,
    ) -> Result<()> {
        let (mut hasher, mut stream) = self.skip_header(source, nbytes)?;
        read(&mut Hashed(&mut stream, &mut hasher).take(nbytes as u64)).map_err(from_io)?;
        if stream.read(&mut [0]).map_err(from_io)? > 0 {
            bail!(Format, "it inflates to more than the {} bytes that it claims", self.bytes);
        }
        self.verify(hasher)
    }

    pub fn verify(&self, hasher: Hasher) -> Result<()> {
        ensure!(hasher.finalize() == self.checksum, "it is damaged: its checksum does not match");
        Ok(())
    }
}
