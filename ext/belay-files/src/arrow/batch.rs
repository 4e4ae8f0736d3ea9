//! The buffers of a producer's array, as slices.
//!
//! The interface does not give their sizes, which follow from the schema. So a producer whose arrays do not match its
//! schema cannot always be found out. Every count and position that can be checked is.

use std::ops::Range;

use belay_core::{DType, Error, Kind, Result, error};

use super::abi::{ArrowArray, list};

pub fn damaged(what: &str) -> Error {
    error!(Format, "it is damaged: {what}")
}

/// A little-endian integer of up to 16 bytes.
#[inline]
pub fn integer(bytes: &[u8], is_signed: bool) -> i128 {
    let fill = if is_signed && bytes[bytes.len() - 1] >= 0x80 { -1 } else { 0 };
    match bytes.try_into() {
        Ok(eight) => fill << 64 | u64::from_le_bytes(eight) as i128,
        Err(_) => bytes.iter().rfold(fill, |number, &byte| number << 8 | byte as i128),
    }
}

pub fn bit(bits: &[u8], at: usize) -> bool {
    bits[at / 8] >> (at % 8) & 1 == 1
}

/// Positions in a buffer, a child or a dictionary.
#[derive(Clone, Copy)]
pub struct Positions<'a>(&'a [u8], DType);

impl Positions<'_> {
    pub fn get(self, at: usize) -> Result<usize> {
        let Self(bytes, dtype) = self;
        let position = integer(&bytes[at * dtype.size()..][..dtype.size()], dtype.kind() == Kind::Signed);
        isize::try_from(position)
            .ok()
            .and_then(|it| it.try_into().ok())
            .ok_or_else(|| damaged("a position is negative"))
    }

    /// From this offset to the next.
    pub fn span(self, at: usize) -> Result<Range<usize>> {
        let span = self.get(at)?..self.get(at + 1)?;
        if span.start <= span.end { Ok(span) } else { Err(damaged("its offsets go backwards")) }
    }
}

/// A live array. Its methods count slots from the start of its buffers, and so include its offset.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    array: &'a ArrowArray,
    /// The slot after its last.
    end: usize,
}

impl<'a> Batch<'a> {
    /// # Safety
    /// The array is live and keeps to the interface, and is only ever read as what its schema says that it is.
    pub unsafe fn new(array: *const ArrowArray) -> Result<Self> {
        // SAFETY: the caller guarantees it.
        let array = unsafe { array.as_ref() }.ok_or_else(|| damaged("it lacks a child or its dictionary"))?;
        let end = array.offset.checked_add(array.length).filter(|_| array.offset >= 0 && array.length >= 0);
        Ok(Self { array, end: end.ok_or_else(|| damaged("its length or offset is out of range"))? as usize })
    }

    pub fn len(self) -> usize {
        self.array.length as usize
    }

    /// The slots of these elements.
    pub fn slots(self, elements: Range<usize>) -> Result<Range<usize>> {
        if elements.end > self.len() {
            return Err(damaged("it refers to a value beyond the end of a child or of its dictionary"));
        }
        Ok(elements.start + self.array.offset as usize..elements.end + self.array.offset as usize)
    }

    pub fn child(self, at: usize) -> Result<Self> {
        // SAFETY: a live array has this many children, which are live too.
        unsafe { Self::new(list(self.array.children, self.array.n_children).get(at).copied().unwrap_or_default()) }
    }

    pub fn dictionary(self) -> Result<Self> {
        // SAFETY: a live array's dictionary is NULL or live.
        unsafe { Self::new(self.array.dictionary) }
    }

    fn addresses(self) -> &'a [*const u8] {
        // SAFETY: a live array has this many buffers.
        unsafe { list(self.array.buffers, self.array.n_buffers) }
    }

    fn buffer(self, at: usize, count: usize, width: usize) -> Result<&'a [u8]> {
        let size = count.checked_mul(width).and_then(|size| i64::try_from(size).ok());
        let size = size.ok_or_else(|| damaged("its length or offset is out of range"))?;
        match self.addresses().get(at) {
            // SAFETY: each caller asks for the size that the interface prescribes for this buffer.
            Some(start) if size == 0 || !start.is_null() => Ok(unsafe { list(*start, size) }),
            _ => Err(damaged("it lacks a buffer")),
        }
    }

    /// A bit for each slot, unless none is null.
    pub fn validity(self) -> Result<Option<&'a [u8]>> {
        let is_absent = self.addresses().first().is_none_or(|start| start.is_null());
        if self.array.null_count == 0 || self.array.null_count < 0 && is_absent {
            return Ok(None);
        }
        self.buffer(0, self.end.div_ceil(8), 1).map(Some)
    }

    pub fn bits(self) -> Result<&'a [u8]> {
        self.buffer(1, self.end.div_ceil(8), 1)
    }

    pub fn values(self, slots: Range<usize>, width: usize) -> Result<&'a [u8]> {
        Ok(&self.buffer(1, self.end, width)?[slots.start * width..slots.end * width])
    }

    pub fn indices(self, dtype: DType) -> Result<Positions<'a>> {
        self.buffer(1, self.end, dtype.size()).map(|bytes| Positions(bytes, dtype))
    }

    pub fn offsets(self, dtype: DType) -> Result<Positions<'a>> {
        self.buffer(1, self.end + 1, dtype.size()).map(|bytes| Positions(bytes, dtype))
    }

    /// A string of an array that has offsets.
    pub fn string(self, slot: usize, dtype: DType) -> Result<&'a [u8]> {
        let offsets = self.offsets(dtype)?;
        self.buffer(2, offsets.get(self.end)?, 1)?
            .get(offsets.span(slot)?)
            .ok_or_else(|| damaged("its offsets go backwards"))
    }

    /// A string of an array of views. A short one is in its view, and the last buffer has the sizes of the others.
    pub fn viewed(self, slot: usize) -> Result<&'a [u8]> {
        let view = self.values(slot..slot + 1, 16)?;
        let word = |at| Positions(view, DType::I32).get(at);
        let length = word(0)?;
        if length <= 12 {
            return Ok(&view[4..4 + length]);
        }
        let (count, which, start) = (self.addresses().len().saturating_sub(3), word(2)?, word(3)?);
        let outside = || damaged("a string lies outside its buffers");
        if which >= count {
            return Err(outside());
        }
        let size = Positions(self.buffer(count + 2, count, 8)?, DType::I64).get(which)?;
        self.buffer(2 + which, size, 1)?.get(start..start + length).ok_or_else(outside)
    }
}
