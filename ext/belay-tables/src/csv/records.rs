//! Splitting text into records and fields. Lines end in LF, CRLF or CR.

use belay_core::Result;
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::memory;
use crate::options::MAX_COLUMNS;

/// Gives the records of some text that are not blank.
pub struct Records<'a> {
    text: &'a [u8],
    separator: u8,
    marks: Marks,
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
        Ok(Self { text, separator, marks: Marks::default(), unquoter: None, spare, fields: Vec::new() })
    }

    /// Reads the next record into `fields`, and returns where it begins.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<usize> {
        // A copy stays in registers.
        let (text, separator, mut marks) = (self.text, self.separator, self.marks);
        while marks.at < text.len() {
            let (start, mut content) = (marks.at, 0);
            self.fields.clear();
            loop {
                let (first, end) = (marks.at, marks.next_end(text, separator));
                let (mut field, mut is_last) = (&text[first..end], text.get(end) != Some(&separator));
                if let [b' ' | b'"', ..] | [.., b' '] = field {
                    let opening = first + field.iter().take_while(|byte| **byte == b' ').count();
                    field = without_spaces(&text[opening..end]);
                    if let [b'"', ..] = field {
                        let length;
                        (field, length, is_last) = self.quoted_field(&text[opening..]);
                        marks.skip_to(opening + length);
                        content += 1;
                    }
                }
                content += field.len();
                match self.fields.get_mut(MAX_COLUMNS) {
                    None => self.fields.push(field),
                    Some(rest) if rest.is_empty() => *rest = field,
                    Some(_) => {}
                }
                if is_last {
                    break;
                }
            }
            if content > 0 {
                self.marks = marks;
                return Some(start);
            }
        }
        self.marks = marks;
        None
    }

    /// The field, the bytes that it takes with what ends it, and whether that ends the record.
    fn quoted_field(&mut self, rest: &[u8]) -> (&'a [u8], usize, bool) {
        let build = || ReaderBuilder::new().delimiter(self.separator).build().into();
        let unquoter = self.unquoter.get_or_insert_with(build);
        unquoter.reset();
        let (outcome, read, written) = unquoter.read_field(rest, self.spare);
        let (field, spare) = std::mem::take(&mut self.spare).split_at_mut(written);
        self.spare = spare;
        let raw = &rest[..read - usize::from(matches!(outcome, ReadFieldResult::Field { .. }))];
        let padding = raw.len() - without_spaces(raw).len();
        (&field[..written.saturating_sub(padding)], read, outcome != ReadFieldResult::Field { record_end: false })
    }
}

/// Fields are too short for a search of each to pay, so the ends of several are marked at once.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// Where the next field begins.
    at: usize,
    /// A bit for each of the 64 bytes before `marked_to` at which a field could end, from `at` on.
    ends: u64,
    marked_to: usize,
}

impl Marks {
    #[inline(always)]
    fn next_end(&mut self, text: &[u8], separator: u8) -> usize {
        while self.ends == 0 {
            (self.ends, self.marked_to) = (mark_ends(&text[self.marked_to..], separator), self.marked_to + 64);
        }
        let end = self.marked_to - 64 + self.ends.trailing_zeros() as usize;
        (self.ends, self.at) = (self.ends & (self.ends - 1), end + 1);
        end
    }

    #[inline(always)]
    fn skip_to(&mut self, at: usize) {
        *self = match self.marked_to.saturating_sub(at) {
            0 => Self { at, ends: 0, marked_to: at },
            left => Self { at, ends: self.ends & u64::MAX << (64 - left), ..*self },
        };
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
#[inline(always)]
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
    let mut ends = 0;
    for (at, word) in flags.as_chunks().0.iter().enumerate() {
        ends |= gather(word) << (8 * at);
    }
    ends
}

pub fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        count => count,
    }
}
