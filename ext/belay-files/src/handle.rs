//! The handle of a shared array: which segment it lies in, and where. It ends with a CRC-32 of the rest.

use belay_core::{DType, Layout, Result, bail};

use crate::contents::{byte_count, check_axes, dtype_of_code};
use crate::format::{Record, dtype_code};
use crate::marshal::DTYPES;
use crate::source::Cursor;

const MAGIC: &[u8] = b"BLYH";
const VERSION: u16 = 1;
const FROZEN: u16 = 1;
/// No byte count of so many elements overflows.
const MAX_ELEMENTS: u64 = 1 << 60;

/// Where to find a segment: a process that has it open, and a random number that no other segment has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Base {
    pub process: u32,
    pub descriptor: u32,
    pub token: [u8; 16],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handle {
    pub base: Base,
    pub dtype: DType,
    /// The elements in the whole segment.
    pub length: usize,
    pub layout: Layout,
    pub is_frozen: bool,
}

impl Handle {
    pub fn pack(&self) -> Vec<u8> {
        let Self { base, layout, .. } = self;
        let code = dtype_code(&DTYPES, self.dtype);
        let flags = if self.is_frozen { FROZEN } else { 0 };
        let record = Record::default().bytes(MAGIC).u16(VERSION).u16(code as u16).u16(flags).u16(layout.ndim() as u16);
        let record = record.u32(base.process).u32(base.descriptor).bytes(&base.token);
        let record = record.lengths(&[self.length, layout.offset]).lengths(&layout.shape);
        let record = layout.strides.iter().fold(record, |record, &stride| record.u64(stride as u64));
        let checksum = crc32fast::hash(&record);
        record.u32(checksum).to_vec()
    }

    /// The layout stays within `length` elements, and is frozen if two of its positions could share an element.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::whole(&bytes)?;
        ensure!(cursor.bytes(MAGIC.len())? == MAGIC, "it is damaged, or did not come from export");
        let version = cursor.u16()?;
        ensure!(version == VERSION, "it has format version {version}, and this Belay reads version {VERSION}");
        let (code, flags, ndim) = (cursor.u16()?, cursor.u16()?, cursor.u16()? as usize);
        check_axes(ndim)?;
        let base = Base { process: cursor.u32()?, descriptor: cursor.u32()?, token: cursor.array()? };
        let (length, mut layout) = (cursor.u64()?, Layout::at(cursor.u64()? as usize));
        layout.shape = cursor.shape(ndim)?;
        layout.strides = (0..ndim).map(|_| Ok(cursor.u64()? as isize)).collect::<Result<_>>()?;
        let checksum = crc32fast::hash(&bytes[..cursor.position() as usize]);
        ensure!(checksum == cursor.u32()?, "it is damaged: its checksum does not match");
        ensure!(cursor.left() == 0, "it is damaged: {} bytes follow its end", cursor.left());
        let dtype = dtype_of_code(&DTYPES, code.into())?;
        ensure!(flags & !FROZEN == 0, "its flags {flags:#x} are unknown");
        byte_count(&layout.shape, dtype)?;
        let layout = without_unused_strides(layout);
        if length >= MAX_ELEMENTS || !lies_within(&layout, length) {
            bail!(Format, "its layout reaches outside its {length} elements");
        }
        let is_frozen = flags == FROZEN || !layout.has_distinct_elements();
        Ok(Self { base, dtype, length: length as usize, layout, is_frozen })
    }
}

/// A stride that no step is ever taken by could be anything, and overflow later.
fn without_unused_strides(mut layout: Layout) -> Layout {
    if layout.size() == 0 {
        return Layout::contiguous(&layout.shape);
    }
    for (stride, _) in layout.strides.iter_mut().zip(&layout.shape).filter(|(_, length)| **length == 1) {
        *stride = 0;
    }
    layout
}

fn lies_within(layout: &Layout, length: u64) -> bool {
    let reaches = || layout.axes().map(|(length, stride)| (length as i128 - 1) * stride as i128);
    let lowest = layout.offset as i128 + reaches().map(|reach| reach.min(0)).sum::<i128>();
    let highest = layout.offset as i128 + reaches().map(|reach| reach.max(0)).sum::<i128>();
    layout.size() == 0 || (lowest >= 0 && highest < length as i128)
}
