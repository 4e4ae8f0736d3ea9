//! Reading a table's rows in order, with its columns side by side.

use belay_core::{DType, Result};

use crate::column::{Column, unify};
use crate::input::Input;
use crate::options::Options;
use crate::table::{Cursor, Resources, Table, survey};

/// How much of a chunk is decoded at a time, so that the columns' queues stay small.
const STEP_BYTES: usize = 256 << 10;

pub struct Chunks {
    pub rows_left: usize,
    columns: Vec<Column>,
    cursor: Box<dyn Cursor>,
    /// Each column's decoded elements, and how many of their bytes have been used.
    queues: Vec<Vec<u8>>,
    used: Vec<usize>,
}

impl Chunks {
    /// Goes through a CSV file once first, so that the first chunk has the dtype that the last needs.
    pub fn open(input: &Input, options: &Options, threads: usize) -> Result<Self> {
        let Table { rows, mut columns, decoder, .. } =
            survey(input, options, false, Resources { threads, most_bytes: usize::MAX })?;
        unify(&mut columns, options)?;
        let (queues, used) = (vec![Vec::new(); columns.len()], vec![0; columns.len()]);
        Ok(Self { rows_left: rows, columns, cursor: decoder.into_cursor()?, queues, used })
    }

    pub fn dtype(&self) -> DType {
        self.columns[0].dtype()
    }

    /// The number of elements in a row.
    pub fn width(&self) -> usize {
        self.columns.iter().map(|column| column.width.unwrap_or(1)).fold(0, usize::saturating_add)
    }

    /// Fills a row-major matrix with the next rows.
    pub fn fill(&mut self, matrix: &mut [u8]) -> Result<()> {
        let stride = self.width() * self.dtype().size();
        for rows in matrix.chunks_mut(STEP_BYTES.next_multiple_of(stride)) {
            let (count, mut offset) = (rows.len() / stride, 0);
            for at in 0..self.columns.len() {
                let size = self.columns[at].row_bytes();
                for (row, values) in rows.chunks_mut(stride).zip(self.take(at, count * size)?.chunks_exact(size)) {
                    row[offset..][..size].copy_from_slice(values);
                }
                offset += size;
            }
            self.rows_left -= count;
        }
        Ok(())
    }

    fn take(&mut self, column: usize, bytes: usize) -> Result<&[u8]> {
        // Only when that moves fewer bytes than it frees, or a large page would be moved over and over.
        if self.used[column] >= self.queues[column].len() / 2 {
            self.queues[column].drain(..std::mem::take(&mut self.used[column]));
        }
        let start = self.used[column];
        while self.queues[column].len() < start + bytes {
            self.cursor.advance(&self.columns, column, &mut self.queues)?;
        }
        self.used[column] += bytes;
        Ok(&self.queues[column][start..][..bytes])
    }
}
