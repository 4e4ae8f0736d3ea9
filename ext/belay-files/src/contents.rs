//! What a file holds, and where.

use std::collections::HashSet;

use belay_core::{DType, MAX_AXES, Result, Shape, bail, checked_size, error};

use crate::npz::Member;
use crate::params::Sparse;

pub(crate) const MAX_ARRAYS: usize = 1 << 20;
/// The most memory that one byte of a header takes once it has been parsed.
pub(crate) const PARSED_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Single,
    Named,
    Listed,
}

#[derive(Debug)]
pub struct Contents {
    pub grouping: Grouping,
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Entry {
    /// Empty unless the grouping is `Named`.
    pub name: String,
    pub dtype: DType,
    pub shape: Shape,
    /// Whether the first axis varies fastest.
    pub is_column_major: bool,
    pub(crate) is_big_endian: bool,
    pub(crate) data: Data,
    nbytes: usize,
}

#[derive(Debug)]
pub(crate) enum Data {
    At(u64),
    /// The end of a member of a zip archive.
    Zipped(Member),
    Sparse(Box<Sparse>),
}

impl Entry {
    pub(crate) fn new(dtype: DType, shape: Shape, data: Data) -> Result<Self> {
        let nbytes = byte_count(&shape, dtype)?;
        Ok(Self { name: String::new(), dtype, shape, is_column_major: false, is_big_endian: false, data, nbytes })
    }

    pub fn nbytes(&self) -> usize {
        self.nbytes
    }
}

impl Contents {
    pub(crate) fn named(entries: Vec<Entry>) -> Result<Self> {
        if let Some(name) = first_repeat(entries.iter().map(|entry| &entry.name[..])) {
            bail!(Format, "it has two arrays named {}", quoted(name));
        }
        Ok(Self { grouping: Grouping::Named, entries })
    }
}

pub(crate) fn first_repeat<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(*name))
}

/// Text from a file, cut to a length that suits a message.
pub fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 120;
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub(crate) fn check_axes(ndim: usize) -> Result<()> {
    ensure!(ndim <= MAX_AXES, "it has {ndim} axes, and an array can have {MAX_AXES}");
    Ok(())
}

/// The inverse of `format::dtype_code`.
pub(crate) fn dtype_of_code(order: &[DType], code: u32) -> Result<DType> {
    order.get(code as usize).copied().ok_or_else(|| error!(Format, "its dtype code {code} is unknown"))
}

pub(crate) fn check_count(count: u64) -> Result<usize> {
    ensure!(count <= MAX_ARRAYS as u64, "it claims {count} arrays, and a file can have {MAX_ARRAYS}");
    Ok(count as usize)
}

/// Comes before a header is parsed into lists of up to this many bytes, since a list that cannot grow aborts the process.
pub(crate) fn check_memory(bytes: u64) -> Result<()> {
    const NEGLIGIBLE: u64 = 1 << 20;
    let mut trial = Vec::<u8>::new();
    if bytes > NEGLIGIBLE && trial.try_reserve_exact(bytes as usize).is_err() {
        bail!(Exhausted, "the system refused to allocate {bytes} bytes for its header");
    }
    // Or the compiler would drop the allocation, and take it to have succeeded.
    std::hint::black_box(&mut trial);
    Ok(())
}

pub(crate) fn byte_count(shape: &[usize], dtype: DType) -> Result<usize> {
    check_axes(shape.len())?;
    Ok(checked_size(shape).map_err(|_| error!(Format, "its shape {shape:?} is impossibly large"))? * dtype.size())
}
