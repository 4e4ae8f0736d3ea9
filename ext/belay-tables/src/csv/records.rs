//! Splitting text into records and fields. Lines end in LF, CRLF or CR.

use belay_core::Result;
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::memory;
use crate::options::MAX_COLUMNS;

/// Gives the records of some text that are not blank.
pub struct Records<'a> {
    text: &'a [u8],
    at: usize,
    separator: u8,
    /// Where fields could end in the 64 bytes before `marked_to`.
    ends: u64,
    marked_to: usize,
    /// It is built at the first quoted field.
    unquoter: Option<Box<Reader>>,
    /// Where quoted fields are put without their quotes.
    spare: &'a mut [u8],
    /// Those of the last record, without the spaces around them. Past [`MAX_COLUMNS`], one stands for all the rest.
    pub fields: Vec<&'a [u8]>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: u8, spare: &'a mut Vec<u8>) -> Result<Self> {
        let needed = memchr::memchr(b'"', text).map_or(0, |_| text.len());
        let spare = memory::extend(spare, needed)?;
        Ok(Self { text, at: 0, separator, ends: 0, marked_to: 0, unquoter: None, spare, fields: Vec::new() })
    }

    /// Reads the next record into `fields`, and returns where it begins.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<usize> {
        while self.at < self.text.len() {
            let (start, mut is_blank) = (self.at, true);
            self.fields.clear();
            loop {
                let (field, is_quoted, is_last) = self.field();
                is_blank &= field.is_empty() && !is_quoted;
                match self.fields.get_mut(MAX_COLUMNS) {
                    None => self.fields.push(field),
                    Some(rest) if rest.is_empty() => *rest = field,
                    Some(_) => {}
                }
                if is_last {
                    break;
                }
            }
            if !is_blank {
                return Some(start);
            }
        }
        None
    }

    /// The next field, whether it was quoted, and whether it ends the record.
    #[inline(always)]
    fn field(&mut self) -> (&'a [u8], bool, bool) {
        let mut rest = &self.text[self.at..];
        while let [b' ', after @ ..] = rest
            && self.separator != b' '
        {
            rest = after;
        }
        self.at = self.text.len() - rest.len();
        if let [b'"', ..] = rest {
            return self.quoted_field(rest);
        }
        let length = self.next_end() - self.at;
        self.at += rest.len().min(length + 1);
        (without_spaces(&rest[..length]), false, rest.get(length) != Some(&self.separator))
    }

    /// Fields are too short for a search of each to pay, so the ends of several are marked at once.
    #[inline(always)]
    fn next_end(&mut self) -> usize {
        let mut from = self.at;
        loop {
            if from >= self.marked_to {
                (self.ends, self.marked_to) = (mark_ends(&self.text[from..], self.separator), from + 64);
            }
            match self.ends >> (from + 64 - self.marked_to) {
                0 => from = self.marked_to,
                ends => return from + ends.trailing_zeros() as usize,
            }
        }
    }

    fn quoted_field(&mut self, rest: &[u8]) -> (&'a [u8], bool, bool) {
        let build = || ReaderBuilder::new().delimiter(self.separator).build().into();
        let unquoter = self.unquoter.get_or_insert_with(build);
        unquoter.reset();
        let (outcome, read, written) = unquoter.read_field(rest, self.spare);
        let (field, spare) = std::mem::take(&mut self.spare).split_at_mut(written);
        (self.at, self.spare) = (self.at + read, spare);
        let raw = &rest[..read - usize::from(matches!(outcome, ReadFieldResult::Field { .. }))];
        let padding = raw.len() - without_spaces(raw).len();
        (&field[..written.saturating_sub(padding)], true, outcome != ReadFieldResult::Field { record_end: false })
    }
}

#[inline(always)]
pub fn without_spaces(mut field: &[u8]) -> &[u8] {
    while let [before @ .., b' '] = field {
        field = before;
    }
    field
}

/// A bit for each of the first 64 bytes that is a separator, a line end or past the end of the text.
#[inline]
fn mark_ends(text: &[u8], separator: u8) -> u64 {
    let mut padded = [b'\n'; 64];
    let window = text.first_chunk().unwrap_or_else(|| {
        padded[..text.len()].copy_from_slice(text);
        &padded
    });
    let mut flags = [0; 64];
    for at in 0..64 {
        flags[at] = u8::from((window[at] == separator) | (window[at] == b'\n') | (window[at] == b'\r'));
    }
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |ends, word| ends << 8 | gather(word))
}

pub fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        count => count,
    }
}
