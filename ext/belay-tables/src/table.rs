//! A file whose rows have been counted and whose columns have types.

use belay_core::{Result, bail};

use crate::column::{Column, Type};
use crate::input::{Input, is_parquet};
use crate::options::Options;
use crate::texts::{Allowance, Piece, merge};
use crate::{csv, parquet};

#[derive(Clone, Copy)]
pub struct Resources {
    pub threads: usize,
    /// For the arrays, and again for the text.
    pub most_bytes: usize,
}

impl Resources {
    pub(crate) fn check_fits(self, rows: usize, row_bytes: usize) -> Result<()> {
        let (bytes, most) = (rows.saturating_mul(row_bytes), self.most_bytes);
        if bytes > most {
            bail!(OutOfMemory, "{rows} of its rows need {bytes} bytes, and memory_limit is {most}; try Belay.stream");
        }
        Ok(())
    }
}

pub struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
    /// Whether only a sample was surveyed. If [`Table::fill`] then finds a fault, survey all of it and try again.
    pub is_provisional: bool,
    pub(crate) decoder: Box<dyn Decoder>,
}

pub(crate) trait Decoder: Send + Sync {
    fn fill(&self, table: &Table, targets: Vec<&mut [u8]>, threads: usize, text: &Allowance)
    -> Result<Vec<Vec<Piece>>>;

    fn into_cursor(self: Box<Self>) -> Result<Box<dyn Cursor>>;
}

/// Decodes number columns a little at a time.
pub(crate) trait Cursor: Send {
    /// Adds the next elements to the queue of column `wanted`, and perhaps to those of the others.
    fn advance(&mut self, columns: &[Column], wanted: usize, queues: &mut [Vec<u8>]) -> Result<()>;
}

/// If it `may_sample`, a CSV file's types are taken from its first and last rows.
pub fn survey(input: &Input, options: &Options, may_sample: bool, resources: Resources) -> Result<Table> {
    let table = match is_parquet(input)? {
        true => parquet::survey(input, options)?,
        false => csv::survey(input, options, may_sample, resources)?,
    };
    let row_bytes = table.columns.iter().map(Column::row_bytes).fold(0, usize::saturating_add);
    resources.check_fits(table.rows, row_bytes).map(|()| table)
}

impl Table {
    /// Fills one buffer, of its own size, for each column. Returns each column's strings.
    pub fn fill(&self, mut targets: Vec<&mut [u8]>, resources: Resources) -> Result<Vec<Vec<Piece>>> {
        assert!(targets.iter().map(|it| it.len()).eq(self.columns.iter().map(|it| self.rows * it.row_bytes())));
        let (lent, text) = (targets.iter_mut().map(|it| &mut **it).collect(), Allowance::new(resources.most_bytes));
        let mut strings = self.decoder.fill(self, lent, resources.threads, &text)?;
        let columns = self.columns.iter().zip(strings.iter_mut().zip(targets));
        for (_, (pieces, codes)) in columns.filter(|(column, _)| column.kind == Type::Text) {
            merge(pieces, codes)?;
        }
        Ok(strings)
    }
}
