//! The packed form of logged writes.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use belay_core::{Result, Scalar};

use crate::pool::Slot;

/// A batch stops growing here, so that applying it is one short step.
const FULL_WORDS: usize = 1 << 15;
const FIRST_WORDS: usize = 32;
const RUN_FLAG: u64 = 1 << 63;
const RUN_HEADER: usize = 3;

/// `count` elements, `stride` apart from `offset`, whose values are packed in `values`.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub offset: usize,
    pub count: usize,
    pub stride: isize,
    pub values: &'a [u8],
}

impl<'a> Write<'a> {
    /// Each element's offset and bits.
    pub fn elements(&self) -> impl Iterator<Item = (usize, Scalar)> + use<'a> {
        let Self { offset, count, stride, values } = *self;
        values.chunks_exact(values.len() / count).enumerate().map(move |(at, value)| {
            let mut bits = [0; size_of::<Scalar>()];
            bits[..value.len()].copy_from_slice(value);
            (offset.wrapping_add_signed(at as isize * stride), Scalar::from_le_bytes(bits))
        })
    }
}

/// Writes packed into a pool slot: a scalar as offset and bits, a run as flagged offset, count, stride and values.
pub struct Batch {
    words: Slot,
    pub(crate) length: usize,
    element_size: usize,
    /// That of its task.
    pub(crate) sequence: u64,
    /// Each with the position from which it holds.
    tags: Vec<(usize, Option<Tag>)>,
}

/// Something that the memory is to know when it applies a write.
pub type Tag = Arc<dyn Any + Send + Sync>;

impl Batch {
    /// One that can hold `words`.
    pub(crate) fn new(words: usize, element_size: usize, sequence: u64) -> Result<Self> {
        Ok(Self { words: Slot::take(words.max(FIRST_WORDS) * 8)?, length: 0, element_size, sequence, tags: Vec::new() })
    }

    /// The words that `runs` runs of `bytes` each need. No single call may log more than a quarter of a batch.
    pub const fn words_for(runs: usize, bytes: usize) -> usize {
        runs * (RUN_HEADER + bytes.div_ceil(8))
    }

    pub const MOST_WORDS_AT_ONCE: usize = FULL_WORDS / 4;

    /// The words that one scalar needs.
    pub const fn words_for_scalar(element_size: usize) -> usize {
        1 + element_size.div_ceil(8)
    }

    #[inline]
    pub fn push_scalar(&mut self, offset: usize, scalar: Scalar) {
        let bytes = scalar.to_le_bytes();
        let half = |at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        self.words[self.length..][..2].copy_from_slice(&[offset as u64, half(0)]);
        self.length += 2;
        if self.element_size > 8 {
            self.words[self.length] = half(1);
            self.length += 1;
        }
    }

    pub fn push(&mut self, write: Write) {
        let header = [write.offset as u64 | RUN_FLAG, write.count as u64, write.stride as u64];
        self.words[self.length..][..RUN_HEADER].copy_from_slice(&header);
        self.words.as_bytes_mut()[(self.length + RUN_HEADER) * 8..][..write.values.len()].copy_from_slice(write.values);
        self.length += Self::words_for(1, write.values.len());
    }

    /// Gives the writes that are pushed from now on this tag, or none.
    #[inline]
    pub fn set_tag(&mut self, tag: Option<&Arc<impl Any + Send + Sync>>) {
        let address = self.tags.last().and_then(|(_, last)| last.as_ref()).map(|last| Arc::as_ptr(last).addr());
        if address != tag.map(|tag| Arc::as_ptr(tag).addr()) {
            self.tags.push((self.length, tag.map(|tag| tag.clone() as Tag)));
        }
    }

    pub fn writes(&self) -> impl Iterator<Item = Write<'_>> {
        self.writes_in(0..self.length)
    }

    /// The writes in order, in groups that share a tag.
    pub fn tagged_writes(&self) -> impl Iterator<Item = (Option<&Tag>, impl Iterator<Item = Write<'_>>)> {
        let starts = std::iter::once((0, None)).chain(self.tags.iter().map(|(start, tag)| (*start, tag.as_ref())));
        let ends = self.tags.iter().map(|(start, _)| *start).chain([self.length]);
        starts.zip(ends).map(|((start, tag), end)| (tag, self.writes_in(start..end)))
    }

    pub(crate) fn writes_in(&self, Range { start: mut at, end }: Range<usize>) -> impl Iterator<Item = Write<'_>> {
        std::iter::from_fn(move || {
            let head = *self.words[..end].get(at)?;
            let (count, stride, header) = match head & RUN_FLAG {
                0 => (1, 0, 1),
                _ => (self.words[at + 1] as usize, self.words[at + 2] as isize, RUN_HEADER),
            };
            let values = &self.words.as_bytes()[(at + header) * 8..][..count * self.element_size];
            at += header + values.len().div_ceil(8);
            Some(Write { offset: (head & !RUN_FLAG) as usize, count, stride, values })
        })
    }

    /// Makes it fit `words` more, and returns the bytes that it grew by; `None` if it cannot.
    #[inline]
    pub(crate) fn grow_for(&mut self, words: usize) -> Option<usize> {
        let needed = self.length + words;
        if needed <= self.words.len() {
            return Some(0);
        }
        let mut larger = (needed <= FULL_WORDS).then(|| Slot::take(needed * 8).ok())??;
        larger[..self.length].copy_from_slice(&self.words[..self.length]);
        let smaller = std::mem::replace(&mut self.words, larger);
        Some(self.bytes() - smaller.len() * 8)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.words.len() * 8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_of_every_width_come_back_whole() {
        let bytes: [u8; 32] = std::array::from_fn(|at| at as u8 + 1);
        let scalar = Scalar::from_le_bytes(*bytes.first_chunk().unwrap());
        for (size, scalar_words) in [(1, 2), (2, 2), (4, 2), (8, 2), (16, 3)] {
            let (mut batch, mut expected) = (Batch::new(0, size, 1).unwrap(), Vec::new());
            if size <= size_of::<Scalar>() {
                batch.push_scalar(5, scalar);
                assert_eq!((batch.length, Batch::words_for_scalar(size)), (scalar_words, scalar_words));
                expected.push((5, 1, &bytes[..size]));
            }
            for offset in [9, 20] {
                batch.push(Write { offset, count: 2, stride: -3, values: &bytes[..2 * size] });
                expected.push((offset, 2, &bytes[..2 * size]));
            }
            assert_eq!(batch.writes().map(|it| (it.offset, it.count, it.values)).collect::<Vec<_>>(), expected);
        }
    }
}
