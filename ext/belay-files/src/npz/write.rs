//! Writes an uncompressed archive. It is zip64 at every size, so that large files take no path of their own.

use std::io::{self, Write};

use belay_core::{Result, bail};
use crc32fast::Hasher;

use super::{CENTRAL, END, END_64, LOCAL, LOCATOR_64, SUFFIX, UTF8_NAME, ZIP64_FIELD};
use crate::contents::quoted;
use crate::format::{Item, Record};
use crate::npy;

const ZIP64_VERSION: u16 = 45;
const MADE_ON_UNIX: u16 = 3 << 8;
const READABLE_FILE: u32 = 0o100_644 << 16;
/// 1 January 1980, so that the same arrays always give the same bytes.
const DATE: u16 = 0x21;
/// The field that Android's zipalign pads with.
const PADDING_FIELD: u16 = 0xd935;

pub fn check_name(name: &str) -> Result<()> {
    if name.contains('\0') || name.len() + SUFFIX.len() > u16::MAX as usize {
        bail!(Argument, "a name in an npz file cannot be so long or hold a NUL, as {} does", quoted(name));
    }
    if name.starts_with(super::ARCHIVER_FOLDER) {
        bail!(Argument, "the name {} would be skipped in loading, as an archiver's own file", quoted(name));
    }
    Ok(())
}

struct Checksum(Hasher);

impl Write for Checksum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn write(items: &[Item], out: &mut dyn Write) -> io::Result<()> {
    let (mut directory, mut position) = (Record::default(), 0);
    for item in items {
        let (name, header) = (format!("{}{SUFFIX}", item.name), npy::header(item.dtype, item.shape));
        let write_member = |out: &mut dyn Write| out.write_all(&header).and_then(|()| item.elements.write_to(out));
        let (mut checksum, size) = (Checksum(Hasher::new()), (header.len() + item.nbytes()) as u64);
        write_member(&mut checksum)?;
        let common =
            Record::default().u16(ZIP64_VERSION).u16(UTF8_NAME).u16(0).u16(0).u16(DATE).u32(checksum.0.finalize());
        let common = common.u32(u32::MAX).u32(u32::MAX).u16(name.len() as u16);

        // Aligned elements can be mapped.
        let unpadded = position as usize + 30 + name.len() + 26;
        let padding = unpadded.next_multiple_of(npy::ALIGNMENT) - unpadded;
        let local = Record::default().u32(LOCAL).bytes(&common).u16(26 + padding as u16).bytes(name.as_bytes());
        let local = local.u16(ZIP64_FIELD).u16(16).u64(size).u64(size);
        let local =
            local.u16(PADDING_FIELD).u16(2 + padding as u16).u16(npy::ALIGNMENT as u16).bytes(&vec![0; padding]);
        out.write_all(&local)?;
        write_member(out)?;

        directory = directory.u32(CENTRAL).u16(MADE_ON_UNIX | ZIP64_VERSION).bytes(&common).u16(28).bytes(&[0; 6]);
        directory = directory.u32(READABLE_FILE).u32(u32::MAX).bytes(name.as_bytes());
        directory = directory.u16(ZIP64_FIELD).u16(24).u64(size).u64(size).u64(position);
        position += local.len() as u64 + size;
    }
    out.write_all(&directory)?;
    out.write_all(&ending(items.len() as u64, position, directory.len() as u64))
}

fn ending(count: u64, start: u64, length: u64) -> Record {
    let mut record = Record::default();
    // NumPy knows an empty archive by the plain end record at its start.
    if count > 0 {
        record = record.u32(END_64).u64(44).u16(MADE_ON_UNIX | ZIP64_VERSION).u16(ZIP64_VERSION).u64(0);
        record = record.u64(count).u64(count).u64(length).u64(start);
        record = record.u32(LOCATOR_64).u32(0).u64(start + length).u32(1);
    }
    let (count, narrow) = (count.try_into().unwrap_or(u16::MAX), |number: u64| number.try_into().unwrap_or(u32::MAX));
    record.u32(END).u32(0).u16(count).u16(count).u32(narrow(length)).u32(narrow(start)).u16(0)
}
