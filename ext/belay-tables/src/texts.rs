//! The strings of a text column. Each row has a code, and rows with the same string mostly share one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::{Result, bail};

use crate::memory;

/// The code of a row that has no string.
pub const MISSING: u32 = u32::MAX;
/// About what Ruby takes for a string, beside its bytes.
const BYTES_PER_STRING: usize = 48;

#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Two codes for each hash. A further collision costs only a second copy of a string.
    recent: Vec<u32>,
}

/// The strings of the next `rows` rows of a column.
pub struct Piece {
    pub rows: usize,
    pub texts: Texts,
}

impl Texts {
    pub(crate) fn sharing(rows: usize) -> Self {
        Self { recent: vec![MISSING; rows.clamp(2, 1 << 13).next_power_of_two()], ..Self::default() }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len()).map(|code| self.get(code as u32))
    }

    #[inline]
    pub fn get(&self, code: u32) -> &[u8] {
        let start = code.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start..self.ends[code as usize]]
    }

    /// About what its strings will take in Ruby.
    pub fn footprint(&self) -> usize {
        self.bytes.len() + BYTES_PER_STRING * self.ends.len()
    }

    /// Returns the new code.
    #[inline]
    pub fn push(&mut self, text: &[u8]) -> Result<u32> {
        ensure!(self.ends.len() < MISSING as usize, "it has over {MISSING} different strings in one piece");
        memory::reserve(&mut self.bytes, text.len())?;
        memory::reserve(&mut self.ends, 1)?;
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
        Ok(self.ends.len() as u32 - 1)
    }

    #[inline]
    pub(crate) fn code_of(&mut self, text: &[u8]) -> Result<u32> {
        let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = text[text.len().saturating_sub(12)..].iter().fold(text.len() as u64, mix);
        let slot = (hash >> 40) as usize & (self.recent.len() - 1);
        for slot in [slot, slot ^ 1] {
            match self.recent[slot] {
                MISSING => break,
                code if self.get(code) == text => return Ok(code),
                _ => {}
            }
        }
        let free = if self.recent[slot] == MISSING { slot } else { slot ^ 1 };
        self.recent[free] = self.push(text)?;
        Ok(self.recent[free])
    }

    pub(crate) fn into_piece(self, rows: usize) -> Piece {
        Piece { rows, texts: Self { recent: Vec::new(), ..self } }
    }
}

/// Makes one piece of a column's pieces if its strings repeat, so that Ruby makes each only once.
pub(crate) fn merge(pieces: &mut Vec<Piece>, codes: &mut [u8]) -> Result<()> {
    const LEAST_REPEATS: usize = 4;
    let mut codes = codes.as_chunks_mut::<4>().0;
    let (rows, strings) = (codes.len(), pieces.iter().map(|piece| piece.texts.ends.len()).sum::<usize>());
    if pieces.len() < 2 || strings > rows / LEAST_REPEATS {
        return Ok(());
    }
    let (mut merged, mut new_codes) = (Texts::sharing(rows), Vec::new());
    for piece in pieces.drain(..) {
        new_codes.clear();
        memory::reserve(&mut new_codes, piece.texts.ends.len())?;
        piece.texts.iter().try_for_each(|text| merged.code_of(text).map(|code| new_codes.push(code)))?;
        for code in codes.split_off_mut(..piece.rows).expect("the pieces' rows add up") {
            *code = new_codes.get(u32::from_le_bytes(*code) as usize).unwrap_or(&MISSING).to_le_bytes();
        }
    }
    pieces.push(merged.into_piece(rows));
    Ok(())
}

/// How much text the threads that read one table may keep between them.
pub(crate) struct Allowance {
    most: usize,
    spent: AtomicUsize,
}

impl Allowance {
    pub fn new(most: usize) -> Self {
        Self { most, spent: 0.into() }
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        let before = self.spent.fetch_add(bytes, Relaxed);
        if before + bytes > self.most {
            bail!(OutOfMemory, "its text needs more than memory_limit, which is {}", self.most);
        }
        // Many small pieces add up too.
        if (before + bytes) >> 20 == before >> 20 { Ok(()) } else { memory::check(0) }
    }
}
