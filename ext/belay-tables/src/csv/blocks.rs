//! Cutting a file into blocks of whole records, which threads can parse apart.

use belay_core::{Error, Result, bail, error};
use belay_files::about;
use memchr::{memchr, memrchr2};

use super::records::{count_lines, without_spaces};
use crate::input::{MAX_RECORD_BYTES, Reader};
use crate::memory;

pub const BLOCK_BYTES: usize = 256 << 10;

pub struct Block {
    pub text: Vec<u8>,
    /// Among the blocks, from 0.
    pub number: usize,
    pub is_last: bool,
    pub first_line: usize,
    pub lines: usize,
}

impl Block {
    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + count_lines(&self.text[..offset])
    }

    pub fn blame(&self, offset: usize, error: Error) -> Error {
        about(format_args!("line {}", self.line_at(offset)), error)
    }

    pub fn check_encoding(&self) -> Result<()> {
        let Err(fault) = str::from_utf8(&self.text) else { return Ok(()) };
        let error = error!(Format, "it is not UTF-8; pass encoding:, such as \"Windows-1252\"");
        Err(self.blame(fault.valid_up_to(), error))
    }
}

pub struct Blocks {
    reader: Reader,
    separator: u8,
    /// The block after this, so far as it has been read.
    next: Option<Block>,
}

impl Blocks {
    pub fn new(reader: Reader, separator: u8, first_line: usize) -> Self {
        let first = Block { text: Vec::new(), number: 0, is_last: false, first_line, lines: 0 };
        Self { reader, separator, next: Some(first) }
    }

    pub fn advance(&mut self) -> Result<Option<Block>> {
        let Some(mut block) = self.next.take() else { return Ok(None) };
        let end = loop {
            let (length, room) = (block.text.len(), (MAX_RECORD_BYTES + 2).saturating_sub(block.text.len()));
            ensure!(
                room > 0,
                "line {}: the row is longer than {MAX_RECORD_BYTES} bytes, or a quote in it is never closed",
                block.first_line
            );
            block.is_last = self.reader.append(&mut block.text, length.max(BLOCK_BYTES).min(room))?;
            match self.end_of_records(&block)? {
                0 if !block.is_last => {}
                end => break end,
            }
        };
        block.lines = count_lines(&block.text[..end]);
        if !block.is_last {
            let (mut text, rest) = (Vec::new(), &block.text[end..]);
            memory::reserve(&mut text, rest.len() + BLOCK_BYTES)?;
            text.extend_from_slice(rest);
            self.next =
                Some(Block { text, number: block.number + 1, first_line: block.line_at(0) + block.lines, ..block });
        }
        block.text.truncate(end);
        Ok(Some(block))
    }

    /// Where the last whole record ends. This also refuses the stray quotes that would join rows together.
    fn end_of_records(&self, block: &Block) -> Result<usize> {
        // The LF of a CRLF may be yet to come.
        let text = block.text.strip_suffix(b"\r").unwrap_or(&block.text);
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| [self.separator, b'\n', b'\r'].contains(byte));
        let is_padding = |byte: &&u8| **byte == b' ' && self.separator != b' ';
        let (mut at, mut end) = (0, 0);
        loop {
            let quote = memchr(b'"', &text[at..]).map(|found| at + found);
            end = memrchr2(b'\n', b'\r', &text[at..quote.unwrap_or(text.len())]).map_or(end, |found| at + found + 1);
            let Some(opening) = quote else { return Ok(if block.is_last { block.text.len() } else { end }) };
            at = opening + 1;
            if !is_edge(text[..opening].last()) && !is_edge(without_spaces(&text[..opening]).last()) {
                continue;
            }
            match after_closing_quote(text, at) {
                Some(after) if is_edge(text[after..].iter().find(|byte| !is_padding(byte))) => at = after,
                None if !block.is_last => return Ok(end),
                None => bail!(Format, "line {}: a quote is never closed", block.line_at(opening)),
                Some(_) => bail!(
                    Format,
                    "line {}: text follows the quote that closes a field; a quote inside quotes is written twice",
                    block.line_at(opening)
                ),
            }
        }
    }
}

fn after_closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &text[at..])? + 1;
        if text.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}
