//! What a file holds, and where.

use std::collections::HashSet;
use std::sync::Arc;

use belay_core::{DType, Layout, MAX_AXES, Result, Shape, bail, checked_size, error};

use crate::float8::Float8;
use crate::npz::Member;
use crate::params::Sparse;
use crate::records::Records;
use crate::time::{TimeDTypes, Unit};

pub(crate) const MAX_ARRAYS: usize = 1 << 20;
/// A nested field counts once for each record that it is in.
const MAX_FIELDS: usize = 1 << 16;
/// Of Strings and of the Arrays around them, that no byte of the file stands for.
const MAX_EMPTY_STRINGS: usize = 1 << 20;
/// The most memory that one byte of a header takes once it has been parsed.
pub(crate) const PARSED_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Single,
    Named,
    Listed,
}

pub type Metadata = Vec<(String, String)>;

#[derive(Debug)]
pub struct Contents {
    pub grouping: Grouping,
    /// The columns of the same records are next to each other, as are those of a record inside them.
    pub entries: Vec<Entry>,
    /// What is wrong with it does not keep the arrays from loading.
    pub metadata: Result<Metadata>,
}

/// An array, or one column of an array of records.
#[derive(Debug)]
pub struct Entry {
    /// Empty unless the grouping is `Named`.
    pub name: Arc<str>,
    /// The names of the fields that lead to a column, from the outermost.
    pub fields: Vec<Arc<str>>,
    /// That of the elements once they have been read.
    pub dtype: DType,
    pub shape: Shape,
    /// The number of leading axes that are in Fortran's order.
    pub(crate) column_major_axes: usize,
    pub(crate) is_big_endian: bool,
    pub(crate) coding: Coding,
    pub(crate) data: Data,
    nbytes: usize,
}

/// What the elements are in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coding {
    Plain,
    Float8(Float8),
    Time(Unit),
    Text,
}

#[derive(Debug)]
pub(crate) enum Data {
    At(u64),
    /// The end of a member of a zip archive.
    Zipped(Member),
    Sparse(Box<Sparse>),
    Field(Arc<Records>),
}

impl Entry {
    pub(crate) fn new(dtype: DType, shape: Shape, data: Data) -> Result<Self> {
        let (nbytes, name, fields, coding) = (byte_count(&shape, dtype)?, Arc::default(), Vec::new(), Coding::Plain);
        Ok(Self { name, fields, dtype, shape, column_major_axes: 0, is_big_endian: false, coding, data, nbytes })
    }

    pub fn nbytes(&self) -> usize {
        self.nbytes
    }

    /// The number of bytes in memory for each one in the file.
    pub(crate) fn growth(&self) -> usize {
        if matches!(self.coding, Coding::Float8(_)) { 2 } else { 1 }
    }

    /// Whether the last axis holds a string that is padded with zeros: bytes for `U8`, and characters for `U32`.
    pub fn is_text(&self) -> bool {
        self.coding == Coding::Text
    }

    pub fn layout(&self) -> Layout {
        let order: Shape = (0..self.column_major_axes).rev().chain(self.column_major_axes..self.shape.len()).collect();
        Layout::contiguous(&order.iter().map(|&axis| self.shape[axis]).collect::<Shape>()).permuted(&order)
    }

    pub(crate) fn is_of_same_records(&self, other: &Self) -> bool {
        matches!((&self.data, &other.data), (Data::Field(ours), Data::Field(theirs)) if Arc::ptr_eq(ours, theirs))
    }

    fn path(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        [&self.name].into_iter().chain(&self.fields).map(|name| &**name)
    }
}

impl Contents {
    pub(crate) fn new(grouping: Grouping, entries: Vec<Entry>) -> Result<Self> {
        let empty = entries.iter().filter(|entry| entry.is_text() && entry.nbytes == 0);
        let counts = empty.map(|entry| entry.shape.iter().take_while(|&&length| length > 0).product::<usize>());
        let count = counts.fold(0, usize::saturating_add);
        ensure!(
            count <= MAX_EMPTY_STRINGS,
            "it claims {count} strings of no bytes, and the limit is {MAX_EMPTY_STRINGS}"
        );
        Ok(Self { grouping, entries, metadata: Ok(Vec::new()) })
    }

    pub fn named(entries: Vec<Entry>) -> Result<Self> {
        let contents = Self::new(Grouping::Named, entries)?;
        if let Some(name) = first_repeat(contents.names()) {
            bail!(Format, "it has two arrays named {}", quoted(name));
        }
        Ok(contents)
    }

    /// That of each array, which the columns of records share.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.chunk_by(|one, next| one.is_of_same_records(next)).map(|columns| &*columns[0].name)
    }

    /// Has each column of times be read as the dtype that is asked for.
    pub fn choose(&mut self, dtypes: &TimeDTypes) {
        for entry in self.entries.iter_mut().filter(|entry| matches!(entry.coding, Coding::Time(_))) {
            entry.dtype = dtypes.of(entry.path());
        }
    }

    /// The names that [`Contents::choose`] goes by.
    pub fn names_of_times(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.iter().filter(|entry| matches!(entry.coding, Coding::Time(_))).flat_map(Entry::path)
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

pub(crate) fn check_fields(count: usize) -> Result<()> {
    ensure!(count <= MAX_FIELDS, "it has more than {MAX_FIELDS} fields");
    Ok(())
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
