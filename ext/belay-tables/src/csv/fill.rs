//! Parsing the values of a file that has been surveyed.

use belay_core::{Error, Result, error};
use belay_files::quoted;

use super::blocks::Block;
use super::cell::{self, GROUPED, TEXT, Traits};
use super::{Csv, Extent};
use crate::column::{Column, Type};
use crate::input::Reader;
use crate::table::{Cursor, Decoder, Table};
use crate::texts::{Allowance, MISSING, Piece, Texts};
use crate::{memory, parallel};

fn changed() -> Error {
    error!(Format, "it changed while it was being read")
}

/// How far the blocks have been read.
struct Place {
    reader: Reader,
    next: usize,
}

impl Csv {
    /// The next block and its rows, where the survey found them.
    fn next_block(&self, Place { reader, next }: &mut Place) -> Result<Option<(Block, usize)>> {
        let Some(&Extent { bytes, first_line, rows }) = self.extents.get(*next) else { return Ok(None) };
        let (number, mut text) = (std::mem::replace(next, *next + 1), Vec::new());
        if reader.append(&mut text, bytes)? {
            return Err(changed());
        }
        Ok(Some((Block { text, number, is_last: *next == self.extents.len(), first_line, lines: 0 }, rows)))
    }

    fn start(&self) -> Result<Place> {
        Ok(Place { reader: self.reader()?, next: 0 })
    }

    /// Returns the strings of each text column.
    fn parse(&self, columns: &[Column], block: &Block, rows: usize, targets: Vec<&mut [u8]>) -> Result<Vec<Piece>> {
        let outputs = columns.iter().zip(&self.readings).zip(targets).map(|((column, &reading), target)| {
            let texts = if column.kind == Type::Text { Texts::sharing(rows) } else { Texts::default() };
            (column, reading, target.chunks_exact_mut(column.row_bytes()), texts)
        });
        let (mut outputs, mut rows_left) = (outputs.collect::<Vec<_>>(), rows);
        self.each_row(block, |offset, fields| {
            rows_left = rows_left.checked_sub(1).ok_or_else(changed)?;
            for (column, (position, reading), elements, texts) in &mut outputs {
                let (field, element) = (fields[*position], elements.next().expect("there is one for each row"));
                let Type::Number(dtype) = column.kind else {
                    let code =
                        if field.is_empty() { MISSING } else { texts.code_of(cell::without_apostrophe(field))? };
                    element.copy_from_slice(&code.to_le_bytes());
                    continue;
                };
                if let Some((traits, word)) = cell::parse_word(field, reading.mark, dtype)
                    && traits & !reading.allowed == 0
                {
                    element.copy_from_slice(&word.to_le_bytes());
                    continue;
                }
                let (traits, value) = cell::parse(field, reading.mark);
                if traits & !reading.allowed != 0 {
                    return Err(block.blame(offset, column.blame(misfit(field, traits))));
                }
                if !value.store(dtype, column.is_chosen, element) {
                    return Err(block.blame(offset, column.blame(value.refusal(dtype))));
                }
            }
            Ok(())
        })?;
        let texts = outputs.into_iter().filter(|output| output.0.kind == Type::Text).map(|output| output.3);
        if rows_left == 0 { Ok(texts.map(|texts| texts.into_piece(rows)).collect()) } else { Err(changed()) }
    }
}

#[cold]
fn misfit(field: &[u8], traits: Traits) -> Error {
    let field = quoted(&String::from_utf8_lossy(field));
    match traits {
        TEXT => error!(Format, "{field} is neither a number nor a time with its year first; ask dtypes: for :string"),
        _ if traits & GROUPED != 0 => error!(Format, "{field} may have a thousands separator; pass decimal:"),
        _ => changed(),
    }
}

impl Decoder for Csv {
    fn fill(
        &self,
        table: &Table,
        mut rest: Vec<&mut [u8]>,
        threads: usize,
        text: &Allowance,
    ) -> Result<Vec<Vec<Piece>>> {
        let (columns, mut place) = (&table.columns, self.start()?);
        let mut next = || {
            let Some((block, rows)) = self.next_block(&mut place)? else { return Ok(None) };
            let targets =
                rest.iter_mut().zip(columns).flat_map(|(rest, it)| rest.split_off_mut(..rows * it.row_bytes()));
            Ok(Some((block, rows, targets.collect())))
        };
        let parse = |(block, rows, targets)| {
            let pieces = self.parse(columns, &block, rows, targets)?;
            text.spend(pieces.iter().map(|piece| piece.texts.footprint() + size_of::<Piece>()).sum()).map(|()| pieces)
        };
        let mut strings: Vec<_> = columns.iter().map(|_| Vec::new()).collect();
        for pieces in parallel::map(self.threads(threads), &mut next, &parse)? {
            let of_text = strings.iter_mut().zip(columns).filter(|(_, column)| column.kind == Type::Text);
            of_text.zip(pieces).for_each(|((all, _), piece)| all.push(piece));
        }
        Ok(strings)
    }

    fn into_cursor(self: Box<Self>) -> Result<Box<dyn Cursor>> {
        Ok(Box::new((self.start()?, *self)))
    }
}

impl Cursor for (Place, Csv) {
    fn advance(&mut self, columns: &[Column], _: usize, queues: &mut [Vec<u8>]) -> Result<()> {
        let (place, csv) = self;
        let (block, rows) = csv.next_block(place)?.ok_or_else(changed)?;
        let targets = queues.iter_mut().zip(columns).map(|(queue, it)| memory::extend(queue, rows * it.row_bytes()));
        csv.parse(columns, &block, rows, targets.collect::<Result<_>>()?).map(drop)
    }
}
