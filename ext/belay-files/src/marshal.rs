//! An array inside Ruby's Marshal data. Marshal cannot write a String of 2 GiB, so the payload is a series of pieces.
//!
//! Each piece ends with the CRC-32 of all that has come so far, earlier checksums left out. The first has the header.

use belay_core::{DType, Result, Shape, bail, error};
use crc32fast::Hasher;

use crate::contents::{byte_count, dtype_of_code};
use crate::fill::normalize;
use crate::format::{Record, dtype_code};
use crate::source::Cursor;

const MAGIC: &[u8] = b"BLAY";
const VERSION: u16 = 1;
const CHECKSUM_BYTES: usize = 4;
const PIECE_BYTES: usize = 16 << 20;
/// Stored payloads depend on this order, so a new dtype goes at the end.
pub(crate) const DTYPES: [DType; 15] = {
    use DType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128]
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub dtype: DType,
    pub shape: Shape,
    /// 0 for the CPU, and one more than its ordinal for a GPU.
    pub device: u16,
}

impl Header {
    /// Gives `emit` the parts of each piece in turn.
    pub fn pack<E>(
        &self,
        mut elements: &[u8],
        mut emit: impl FnMut([&[u8]; 3]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let code = dtype_code(&DTYPES, self.dtype);
        let header = Record::default().bytes(MAGIC).u16(VERSION).u16(code as u16).u16(self.device);
        let (mut header, mut hasher) = (header.u16(self.shape.len() as u16).lengths(&self.shape), Hasher::new());
        while !(header.is_empty() && elements.is_empty()) {
            let part;
            (part, elements) = elements.split_at(elements.len().min(PIECE_BYTES));
            hasher.update(&header);
            hasher.update(part);
            emit([&std::mem::take(&mut header), part, &hasher.clone().finalize().to_le_bytes()])?;
        }
        Ok(())
    }
}

pub struct Unpacker {
    pub header: Header,
    /// Bytes of the next piece that are not elements.
    skipped: usize,
    filled: usize,
    hasher: Hasher,
}

impl Unpacker {
    /// Reads the header from the first piece, and checks it against the lengths of the later ones.
    pub fn new(first: &[u8], later: &[usize]) -> Result<Self> {
        let mut cursor = Cursor::new(&first, 0, first.len().min(512) as u64)?;
        ensure!(cursor.bytes(MAGIC.len())? == MAGIC, "it is damaged, or was not written by Belay");
        let (version, code, device, ndim) = (cursor.u16()?, cursor.u16()?, cursor.u16()?, cursor.u16()?);
        ensure!(version == VERSION, "it has format version {version}, and this Belay reads version {VERSION}");
        let dtype = dtype_of_code(&DTYPES, code.into())?;
        let shape = cursor.shape(ndim as usize)?;
        let (needed, skipped) = (byte_count(&shape, dtype)?, cursor.position() as usize);
        let lengths = later.iter().copied().chain([first.len() - skipped]);
        let present = lengths.fold(0_usize, |sum, length| sum.saturating_add(length.saturating_sub(CHECKSUM_BYTES)));
        if needed != present {
            bail!(Format, "it is truncated or damaged: its shape {shape:?} needs {needed} bytes, and it has {present}");
        }
        Ok(Self { header: Header { dtype, shape, device }, skipped, filled: 0, hasher: Hasher::new() })
    }

    /// Copies the next piece, from the first on, to its place among all the `elements`.
    pub fn take(&mut self, piece: &[u8], elements: &mut [u8]) -> Result<()> {
        let damaged = || error!(Format, "it is damaged: its checksum does not match");
        let (body, checksum) = piece.split_last_chunk().ok_or_else(damaged)?;
        self.hasher.update(body);
        let is_intact = self.hasher.clone().finalize() == u32::from_le_bytes(*checksum);
        let part = body.get(std::mem::take(&mut self.skipped)..).filter(|_| is_intact).ok_or_else(damaged)?;
        let place = elements.get_mut(self.filled..self.filled + part.len()).ok_or_else(damaged)?;
        place.copy_from_slice(part);
        normalize(place, self.header.dtype, false);
        self.filled += part.len();
        Ok(())
    }

    /// Errs unless every element has been written.
    pub fn finish(self, elements: &[u8]) -> Result<()> {
        ensure!(self.filled == elements.len() && self.skipped == 0, "it changed while it was being read");
        Ok(())
    }
}
