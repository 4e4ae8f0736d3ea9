//! Reading elements straight into the memory that will hold them, on several threads.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use belay_core::{DType, Result, THREAD_STACK_BYTES, bail};
use crc32fast::Hasher;

use crate::contents::{Coding, Data, Entry, quoted};
use crate::source::{Source, about, from_io};

/// A whole number of huge pages, so that no two threads fault on the same one.
const PIECE_BYTES: usize = 4 << 20;

struct Piece<'a> {
    entry: &'a Entry,
    /// Where it lies in the source, unless it is a whole array that needs decoding.
    offset: Option<u64>,
    elements: &'a mut [u8],
    /// If it is the first column of some records, the others.
    siblings: Vec<(&'a Entry, &'a mut [u8])>,
    outcome: Result<Hasher>,
}

impl Entry {
    /// Where its elements begin, if they lie in the file one after another.
    fn offset(&self) -> Option<u64> {
        match &self.data {
            Data::At(offset) => Some(*offset),
            Data::Zipped(member) if !member.is_deflated => Some(member.start + member.bytes - self.nbytes() as u64),
            _ => None,
        }
    }

    /// Turns some of its elements, as they are in the file, into those of its dtype.
    fn decode(&self, elements: &mut [u8]) -> Result<()> {
        normalize(elements, self.dtype, self.is_big_endian);
        let decoded = match self.coding {
            Coding::Float8(format) => {
                format.widen(elements);
                Ok(())
            }
            Coding::Time(unit) => unit.convert(elements, self.dtype),
            Coding::Text if self.dtype == DType::U32 => check_characters(elements),
            Coding::Text | Coding::Plain => Ok(()),
        };
        let in_field = |error, name: &Arc<str>| about(format_args!("field {}", quoted(name)), error);
        decoded.map_err(|error| self.fields.iter().rfold(error, in_field))
    }
}

/// Fills one buffer, of its own size, for each entry. The columns of records must all be there, in order. The error, if
/// any, is the same at any number of threads.
pub fn fill(source: &dyn Source, targets: Vec<(&Entry, &mut [u8])>, threads: usize) -> Result<()> {
    let mut pieces = Vec::<Piece>::new();
    for (entry, elements) in targets {
        assert_eq!(elements.len(), entry.nbytes());
        let piece =
            |offset, elements| Piece { entry, offset, elements, siblings: Vec::new(), outcome: Ok(Hasher::new()) };
        if let Some(first) = pieces.last_mut().filter(|piece| piece.entry.is_of_same_records(entry)) {
            first.siblings.push((entry, elements));
            continue;
        }
        match entry.offset().filter(|_| !elements.is_empty()) {
            Some(start) => {
                let offsets = (start..).step_by(PIECE_BYTES / entry.growth()).map(Some);
                pieces.extend(offsets.zip(elements.chunks_mut(PIECE_BYTES)).map(|(at, part)| piece(at, part)));
            }
            None => pieces.push(piece(None, elements)),
        }
    }
    let worthwhile = pieces.iter().map(|piece| piece.elements.len()).sum::<usize>().div_ceil(PIECE_BYTES);
    read_all(source, threads.min(worthwhile).min(pieces.len()), &mut pieces);
    let first_failed = pieces.iter().find_map(|piece| piece.outcome.clone().err().map(|error| (piece.entry, error)));
    let mut arrays = pieces.chunk_by(|one, next| std::ptr::eq(one.entry, next.entry));
    match first_failed.or_else(|| arrays.find_map(|pieces| Some((pieces[0].entry, verify(source, pieces).err()?)))) {
        Some((entry, error)) if !entry.name.is_empty() => Err(about(format!("array {}", quoted(&entry.name)), error)),
        Some((_, error)) => Err(error),
        None => Ok(()),
    }
}

/// Stops at a failure, having finished the pieces before it.
fn read_all(source: &dyn Source, threads: usize, pieces: &mut [Piece]) {
    let queue = Mutex::new(pieces.iter_mut());
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let work = || {
        for piece in std::iter::from_fn(|| queue().next()) {
            piece.outcome = piece.read(source);
            if piece.outcome.is_err() {
                *queue() = Default::default();
            }
        }
    };
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        for _ in 1..threads {
            drop(thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn_scoped(scope, work));
        }
        work();
    });
}

impl Piece<'_> {
    /// Returns its part of a checksum that is yet to be verified.
    fn read(&mut self, source: &dyn Source) -> Result<Hasher> {
        let mut hasher = Hasher::new();
        match (self.offset, &self.entry.data) {
            (Some(offset), data) => {
                let before = self.elements.len() - self.elements.len() / self.entry.growth();
                source.read_at(&mut self.elements[before..], offset).map_err(from_io)?;
                if matches!(data, Data::Zipped(_)) {
                    hasher.update(self.elements);
                }
            }
            (None, Data::Zipped(member)) => {
                member.unpack(source, self.elements.len(), &mut |stream| stream.read_exact(self.elements))?
            }
            (None, Data::Field(records)) => {
                let others = self.siblings.iter_mut().map(|(_, elements)| &mut **elements);
                records.split(source, [&mut *self.elements].into_iter().chain(others).collect())?
            }
            (None, Data::Sparse(sparse)) => sparse.expand(source, &self.entry.shape, self.elements)?,
            (None, Data::At(_)) => {}
        }
        self.entry.decode(self.elements)?;
        self.siblings.iter_mut().try_for_each(|(entry, elements)| entry.decode(elements))?;
        Ok(hasher)
    }
}

fn check_characters(elements: &[u8]) -> Result<()> {
    let mut codes = elements.as_chunks().0.iter().map(|code| u32::from_le_bytes(*code));
    match codes.find(|&code| char::from_u32(code).is_none()) {
        Some(code) => bail!(Format, "a string holds U+{code:04X}, which is not a character"),
        None => Ok(()),
    }
}

fn verify(source: &dyn Source, pieces: &[Piece]) -> Result<()> {
    let (Data::Zipped(member), Some(_)) = (&pieces[0].entry.data, pieces[0].offset) else { return Ok(()) };
    let (mut hasher, _) = member.skip_header(source, pieces[0].entry.nbytes())?;
    pieces.iter().flat_map(|piece| &piece.outcome).for_each(|part| hasher.combine(part));
    member.verify(hasher)
}

/// Makes elements from elsewhere little-endian, and every true bool 1.
pub fn normalize(elements: &mut [u8], dtype: DType, is_big_endian: bool) {
    if dtype == DType::Bool {
        elements.iter_mut().for_each(|byte| *byte = (*byte != 0) as u8);
    } else if is_big_endian {
        belay_core::with_word!(dtype.part().width(), W => {
            elements.as_chunks_mut().0.iter_mut().for_each(|word| *word = W::from_be_bytes(*word).to_le_bytes())
        })
    }
}

/// Where an array's elements lie in the source, if they can be used just as they are there.
pub fn mappable_offset(source: &dyn Source, entry: &Entry) -> Result<Option<u64>> {
    let is_plain = entry.coding == Coding::Plain && !entry.is_big_endian;
    let is_usable = |offset: &u64| is_plain && offset.is_multiple_of(entry.dtype.size() as u64);
    let Some(offset) = entry.offset().filter(is_usable).filter(|_| entry.nbytes() > 0) else { return Ok(None) };
    if entry.dtype == DType::Bool {
        let mut buffer = vec![0; entry.nbytes().min(256 << 10)];
        for done in (0..entry.nbytes()).step_by(buffer.len()) {
            buffer.truncate(entry.nbytes() - done);
            source.read_at(&mut buffer, offset + done as u64).map_err(from_io)?;
            if buffer.iter().fold(0, |bits, byte| bits | byte) > 1 {
                return Ok(None);
            }
        }
    }
    Ok(Some(offset))
}
