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
        Ok(Self { text, at: 0, separator, unquoter: None, spare, fields: Vec::new() })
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
        let length = find_end(rest, self.separator);
        self.at += rest.len().min(length + 1);
        (without_spaces(&rest[..length]), false, rest.get(length) != Some(&self.separator))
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

/// Where the first separator or line end is. Fields are too short for `memchr` to pay, so this tests a word at a time.
#[inline(always)]
fn find_end(text: &[u8], separator: u8) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, rest) = text.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let equal_to = |byte: u8| {
            let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = equal_to(separator) | equal_to(b'\n') | equal_to(b'\r');
        if found != 0 {
            return 8 * number + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|byte| ![separator, b'\n', b'\r'].contains(byte)).count()
}

pub fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        count => count,
    }
}
