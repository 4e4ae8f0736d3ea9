//! MXNet's two sparse layouts, which are read as dense arrays.

use belay_core::{DType, Result, Shape, bail};

use super::{COMPRESSED_ROWS, DTYPES, read_shape};
use crate::contents::{Entry, byte_count, dtype_of_code};
use crate::source::{Cursor, Source};

#[derive(Debug)]
pub struct Sparse {
    values_start: u64,
    values_bytes: usize,
    /// Where each row's values begin, if single elements are stored. Otherwise whole rows are.
    row_starts: Option<Indices>,
    /// The column of each stored element, or the position of each stored row.
    positions: Indices,
}

#[derive(Debug)]
struct Indices {
    start: u64,
    count: usize,
    dtype: DType,
}

impl Indices {
    fn describe(cursor: &mut Cursor) -> Result<Self> {
        match (dtype_of_code(&DTYPES, cursor.u32()?)?, &read_shape(cursor)?[..]) {
            (dtype @ (DType::I32 | DType::I64), &[count]) => Ok(Self { start: 0, count, dtype }),
            (dtype, shape) => bail!(Format, "its sparse indices are {dtype} of shape {shape:?}"),
        }
    }

    fn bytes(&self) -> Result<u64> {
        Ok(byte_count(&[self.count], self.dtype)? as u64)
    }

    fn reader<'a>(&self, source: &'a dyn Source) -> Result<impl FnMut() -> Result<usize> + 'a> {
        let (mut cursor, is_narrow) = (Cursor::new(source, self.start, self.bytes()?)?, self.dtype == DType::I32);
        Ok(move || Ok(if is_narrow { cursor.u32()? as i32 as usize } else { cursor.u64()? as usize }))
    }
}

impl Sparse {
    /// Reads the rest of a record, after its dtype, and checks every index.
    pub fn read(cursor: &mut Cursor, file: &dyn Source, storage: u32, stored: &[usize], dense: &Entry) -> Result<Self> {
        let mut row_starts = (storage == COMPRESSED_ROWS).then(|| Indices::describe(cursor)).transpose()?;
        let mut positions = Indices::describe(cursor)?;
        // Like MXNet, this counts the values by their indices. The stored shape's own count is stale if the array was
        // still being computed when it was saved.
        let count = positions.count;
        let stored_shape: Shape = match (&row_starts, &dense.shape[..], stored) {
            (Some(starts), &[rows, _], [_]) if count == 0 || starts.count == rows + 1 => [count][..].into(),
            (None, [_, row @ ..], [_, stored_row @ ..]) if row == stored_row => [&[count], row].concat().into(),
            _ => bail!(Format, "its sparse parts do not fit its shape {:?}", dense.shape),
        };
        let values_bytes = byte_count(&stored_shape, dense.dtype)?;
        let values_start = cursor.skip(values_bytes as u64)?;
        for indices in row_starts.iter_mut().chain([&mut positions]) {
            indices.start = cursor.skip(indices.bytes()?)?;
        }
        let sparse = Self { values_start, values_bytes, row_starts, positions };
        sparse.each_offset(file, &dense.shape, |_| Ok(())).map(|()| sparse)
    }

    /// Gives the offset of each stored value in turn, counted in units of its own size.
    fn each_offset(
        &self,
        source: &dyn Source,
        shape: &[usize],
        mut visit: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let (count, mut next_position) = (self.positions.count, self.positions.reader(source)?);
        let mut position_below = |length: usize| match next_position()? {
            position if position < length => Ok(position),
            position => bail!(Format, "its sparse index {} is outside an axis of length {length}", position as i64),
        };
        let Some(row_starts) = self.row_starts.as_ref().filter(|_| count > 0) else {
            return (0..count).try_for_each(|_| visit(position_below(shape[0])?));
        };
        let mut next_start = row_starts.reader(source)?;
        let mut start = next_start()?;
        for row in 0..shape[0] {
            let end = next_start()?;
            if start > end || end > count || (row == 0 && start != 0) {
                bail!(Format, "its sparse row {row} has the range {start} to {end}, of {count} values");
            }
            (start..end).try_for_each(|_| visit(position_below(shape[1])? + row * shape[1]))?;
            start = end;
        }
        ensure!(start == count && shape[0] > 0, "its sparse rows leave out some of its {count} values");
        Ok(())
    }

    pub fn expand(&self, source: &dyn Source, shape: &[usize], elements: &mut [u8]) -> Result<()> {
        elements.fill(0);
        let unit = self.values_bytes / self.positions.count.max(1);
        let mut values = Cursor::new(source, self.values_start, self.values_bytes as u64)?;
        self.each_offset(source, shape, |at| values.read_into(&mut elements[at * unit..][..unit]))
    }
}
