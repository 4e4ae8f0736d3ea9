//! Parquet. The `parquet` crate parses the footer and the pages' headers, and decodes the rarer encodings.

mod decode;
mod durations;
mod encodings;
mod footer;
mod library;
mod pages;
mod runs;
mod schema;
mod write;

use std::sync::Arc;

use belay_core::{DType, Error, ErrorKind, Result, error};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use self::decode::{ChunkDecoder, uneven_lists};
use self::library::File;
use self::pages::Pages;
use self::schema::Meaning;
pub use self::write::write;
use crate::column::{Column, Type};
use crate::input::Input;
use crate::options::{Options, Selected};
use crate::table::{Cursor, Decoder, Table};
use crate::texts::{Allowance, Piece};
use crate::{memory, parallel};

/// Less than this is not worth another thread.
const BYTES_PER_THREAD: usize = 256 << 10;
const MAX_ROWS: i64 = 1 << 48;

struct Parquet {
    file: Arc<File>,
    footer: ParquetMetaData,
    /// For each column that is read, its position among the leaves of the schema.
    positions: Vec<usize>,
    /// For each leaf that is a duration, its ticks in a second.
    durations: Vec<Option<i64>>,
}

pub fn survey(input: &Input, options: &Options) -> Result<Table> {
    let file = Arc::new(File(input.clone()));
    let footer = footer::read(&file)?;
    let (schema, rows) = (footer.file_metadata().schema_descr(), footer.file_metadata().num_rows());
    let mut counts = footer.row_groups().iter().map(|group| group.num_rows());
    let counted = counts.try_fold(0, |total, rows| (0..=MAX_ROWS - total).contains(&rows).then(|| total + rows));
    ensure!(counted == Some(rows), "it is damaged: it claims {rows} rows, which its row groups do not have");
    let stored = footer.row_groups().iter().flat_map(|group| group.columns()).map(|it| it.compressed_size() as u64);
    ensure!(
        stored.fold(0, u64::saturating_add) <= input.size(),
        "it is damaged: its columns claim more bytes than it has"
    );

    let names: Vec<_> = (0..schema.num_columns()).map(|position| schema::name_of(schema, position)).collect();
    let selected = options.select(&names)?;
    let durations = durations::find(footer.file_metadata())?;
    let parquet =
        Parquet { file, footer, durations, positions: selected.iter().map(|column| column.position).collect() };
    let columns = selected.into_iter().map(|Selected { position, name, wanted }| {
        let mut column = Column { name, kind: Type::Text, width: None, is_chosen: wanted.is_some() };
        parquet.survey_column(position, wanted, &mut column).map_err(|error| column.blame(error)).map(|()| column)
    });
    let columns = columns.collect::<Result<_>>()?;
    Ok(Table { rows: rows as usize, columns, is_provisional: false, decoder: Box::new(parquet) })
}

fn miscounted() -> Error {
    error!(Format, "it is damaged: its pages do not have the values that its footer claims")
}

impl Parquet {
    /// The column's part of each row group that is not empty, and the number of its rows.
    fn chunks(&self, position: usize) -> impl Iterator<Item = (&ColumnChunkMetaData, usize)> {
        let groups = self.footer.row_groups().iter().filter(|group| group.num_rows() > 0);
        groups.map(move |group| (group.column(position), group.num_rows() as usize))
    }

    fn survey_column(&self, position: usize, wanted: Option<Type>, column: &mut Column) -> Result<()> {
        let stored = self.footer.file_metadata().schema_descr().column(position);
        let meaning = Meaning::of(&stored, self.durations[position])?;
        let first_width = self.chunks(position).next().map_or(0, |(chunk, rows)| chunk.num_values() as usize / rows);
        column.width = (stored.max_rep_level() > 0).then_some(first_width);
        for (chunk, rows) in self.chunks(position) {
            let count = Pages::new(&self.file, chunk)?.count_values()?;
            if count != chunk.num_values() as usize || count < rows {
                return Err(miscounted());
            }
            if Some(count) != rows.checked_mul(column.width.unwrap_or(1)) {
                return Err(if column.width.is_some() { uneven_lists() } else { miscounted() });
            }
        }
        let is_whole =
            |(chunk, _): (&ColumnChunkMetaData, _)| chunk.statistics().and_then(|it| it.null_count_opt()) == Some(0);
        let has_no_gaps = stored.max_def_level() == 0 || self.chunks(position).all(is_whole);
        column.kind = match (wanted, meaning) {
            (Some(wanted), _) => wanted,
            (_, Meaning::Text) => Type::Text,
            (_, Meaning::Number(dtype)) if dtype.is_float() || has_no_gaps => Type::Number(dtype),
            (_, Meaning::Number(dtype)) => self.first_to_hold(position, column, dtype)?,
            (_, Meaning::Decimal(0)) => self.first_to_hold(position, column, DType::I64)?,
            _ => Type::Number(DType::F64),
        };
        ensure!(
            column.kind != Type::Text || column.width.is_none(),
            "its lists cannot be text; ask dtypes: for a float"
        );
        Ok(())
    }

    /// Integers with gaps are floats if that is exact, and otherwise text. Only decoding them shows which.
    fn first_to_hold(&self, position: usize, column: &Column, own: DType) -> Result<Type> {
        for kind in [own, DType::F64].map(Type::Number) {
            let (trial, mut cursor, mut elements) =
                (Column { kind, ..column.clone() }, Position::default(), Vec::new());
            let outcome = std::iter::from_fn(|| {
                elements.clear();
                self.advance(position, &trial, &mut cursor, &mut elements).map(|more| more.then_some(())).transpose()
            });
            match outcome.collect() {
                Ok(()) => return Ok(kind),
                // If it is damage, it is found again when the column is read.
                Err(error)
                    if error.kind() == ErrorKind::Format && (kind == Type::Number(own) || column.width.is_none()) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Type::Text)
    }

    /// Adds the column's next page to `elements`, and returns whether it had one.
    fn advance(&self, position: usize, column: &Column, at: &mut Position, elements: &mut Vec<u8>) -> Result<bool> {
        loop {
            if let Some(decoder) = &mut at.decoder
                && let Some(page) = decoder.advance()?
            {
                let elements = memory::extend(elements, page.count * column.dtype().size())?;
                return decoder.decode(page, elements).map(|()| true);
            }
            let Some(group) = self.footer.row_groups().get(at.next_group) else { return Ok(false) };
            let open = || ChunkDecoder::new(&self.file, group.column(position), self.durations[position], column);
            *at = Position { decoder: (group.num_rows() > 0).then(open).transpose()?, next_group: at.next_group + 1 };
        }
    }

    fn fill_chunk(
        &self,
        (chunk, rows): (&ColumnChunkMetaData, usize),
        duration: Option<i64>,
        column: &Column,
        mut rest: &mut [u8],
        text: &Allowance,
    ) -> Result<Piece> {
        let (mut decoder, mut spent) = (ChunkDecoder::new(&self.file, chunk, duration, column)?, 0);
        while let Some(page) = decoder.advance()? {
            let elements = rest.split_off_mut(..page.count * column.dtype().size()).ok_or_else(miscounted)?;
            decoder.decode(page, elements)?;
            text.spend(decoder.texts.footprint() - std::mem::replace(&mut spent, decoder.texts.footprint()))?;
        }
        if rest.is_empty() { Ok(decoder.texts.into_piece(rows)) } else { Err(miscounted()) }
    }
}

impl Decoder for Parquet {
    fn fill(
        &self,
        table: &Table,
        targets: Vec<&mut [u8]>,
        threads: usize,
        text: &Allowance,
    ) -> Result<Vec<Vec<Piece>>> {
        let worthwhile = targets.iter().map(|target| target.len()).sum::<usize>().div_ceil(BYTES_PER_THREAD);
        let mut tasks = Vec::new();
        for (at, (mut rest, column)) in targets.into_iter().zip(&table.columns).enumerate() {
            let mut target = |rows: usize| rest.split_off_mut(..rows * column.row_bytes()).expect("the rows add up");
            tasks.extend(self.chunks(self.positions[at]).map(|chunk| (at, chunk, target(chunk.1))));
        }
        let (threads, mut tasks) = (threads.min(worthwhile).min(tasks.len()), tasks.into_iter());
        let fill = |(at, chunk, target): (usize, _, _)| {
            let (column, duration) = (&table.columns[at], self.durations[self.positions[at]]);
            self.fill_chunk(chunk, duration, column, target, text)
                .map(|piece| (at, piece))
                .map_err(|error| column.blame(error))
        };
        let mut strings: Vec<_> = table.columns.iter().map(|_| Vec::new()).collect();
        parallel::map(threads, &mut || Ok(tasks.next()), &fill)?
            .into_iter()
            .for_each(|(at, piece)| strings[at].push(piece));
        Ok(strings)
    }

    fn into_cursor(self: Box<Self>) -> Result<Box<dyn Cursor>> {
        Ok(Box::new((self.positions.iter().map(|_| Position::default()).collect::<Vec<_>>(), *self)))
    }
}

/// How far a column has been decoded.
#[derive(Default)]
struct Position {
    decoder: Option<ChunkDecoder>,
    next_group: usize,
}

impl Cursor for (Vec<Position>, Parquet) {
    fn advance(&mut self, columns: &[Column], wanted: usize, queues: &mut [Vec<u8>]) -> Result<()> {
        let ((positions, parquet), column) = (self, &columns[wanted]);
        let has_more = parquet.advance(parquet.positions[wanted], column, &mut positions[wanted], &mut queues[wanted]);
        has_more.and_then(|more| more.then_some(()).ok_or_else(miscounted)).map_err(|error| column.blame(error))
    }
}
