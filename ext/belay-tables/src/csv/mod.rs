//! CSV and TSV. One pass over the blocks of a file counts their rows and finds the types, and a second parses the values.

mod blocks;
mod cell;
mod fill;
mod infer;
mod layout;
mod records;
mod time;
mod write;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use belay_core::{ErrorKind, Result, error};

use self::blocks::{BLOCK_BYTES, Block, Blocks};
use self::infer::{Convention, Evidence, Reading};
use self::layout::Layout;
use self::records::Records;
pub use self::write::{check_lengths, write};
use crate::column::Column;
use crate::input::{Input, Reader};
use crate::options::{Options, Selected};
use crate::parallel;
use crate::table::{Resources, Table};

struct Csv {
    input: Input,
    layout: Layout,
    /// For each column that is read, its position in a record.
    readings: Vec<(usize, Reading)>,
    extents: Vec<Extent>,
}

/// What the survey has found of a block, so that it need not be searched again.
struct Extent {
    bytes: usize,
    first_line: usize,
    rows: usize,
}

pub fn survey(input: &Input, options: &Options, may_sample: bool, resources: Resources) -> Result<Table> {
    match survey_once(input, options, may_sample, resources) {
        // The rest of the file may settle what the sample could not.
        Err(error) if may_sample && error.kind() == ErrorKind::Format => survey_once(input, options, false, resources),
        outcome => outcome,
    }
}

fn survey_once(input: &Input, options: &Options, samples: bool, resources: Resources) -> Result<Table> {
    let layout = layout::find(input, options)?;
    let selected = options.select(&layout.names)?;
    let mut csv = Csv { input: input.clone(), layout, readings: Vec::new(), extents: Vec::new() };
    // What a separator at the end of every line leaves is no column, which only a look at every line can show.
    let is_unnamed = |column: &Selected| options.columns.is_none() && column.position >= csv.layout.needed;
    let samples = samples && !selected.iter().any(is_unnamed);

    let (evidence, rows) = (Mutex::new(vec![Evidence::default(); selected.len()]), AtomicUsize::new(0));
    let survey_block = |block: Block| {
        let count = if samples && block.number > 0 && !block.is_last {
            csv.estimate_rows(&block)?
        } else {
            let (count, found) = csv.examine(&block, &selected)?;
            let mut all = evidence.lock().unwrap_or_else(PoisonError::into_inner);
            all.iter_mut().zip(found).for_each(|(all, found)| all.merge(found));
            count
        };
        // Each cell takes a byte at the least.
        resources.check_fits(rows.fetch_add(count, Relaxed) + count, selected.len())?;
        Ok(Extent { bytes: block.text.len(), first_line: block.first_line, rows: count })
    };
    let mut blocks = Blocks::new(csv.reader()?, csv.layout.separator, csv.layout.line);
    let extents = parallel::map(csv.threads(resources.threads), &mut || blocks.advance(), &survey_block)?;

    let evidence = evidence.into_inner().unwrap_or_else(PoisonError::into_inner);
    let convention = Convention::new(csv.layout.separator, options.has_decimal_comma, &evidence);
    let (mut columns, mut readings) = (Vec::new(), Vec::new());
    for (column, evidence) in selected.iter().zip(&evidence).filter(|(it, found)| !is_unnamed(it) || !found.is_empty())
    {
        let (kind, reading) = convention.decide(column, evidence)?;
        columns.push(Column { name: column.name.clone(), kind, width: None, is_chosen: column.wanted.is_some() });
        readings.push((column.position, reading));
    }
    let is_provisional = samples && extents.len() > 2;
    (csv.readings, csv.extents) = (readings, extents);
    Ok(Table { rows: rows.into_inner(), columns, is_provisional, decoder: Box::new(csv) })
}

impl Csv {
    /// It begins below the title.
    fn reader(&self) -> Result<Reader> {
        let mut reader = Reader::new(&self.input)?;
        reader.append(&mut Vec::new(), self.layout.offset).map(|_| reader)
    }

    fn threads(&self, most: usize) -> usize {
        most.min((self.input.size() as usize).div_ceil(BLOCK_BYTES))
    }

    /// Shows each row's offset and fields to `visit`.
    #[inline(always)]
    fn each_row(&self, block: &Block, mut visit: impl FnMut(usize, &[&[u8]]) -> Result<()>) -> Result<()> {
        block.check_encoding()?;
        let (Layout { separator, leading_rows, names, needed, line, .. }, mut spare) = (&self.layout, Vec::new());
        let mut records = Records::new(&block.text, *separator, &mut spare)?;
        if block.number == 0 {
            let has_all = (0..*leading_rows).all(|_| records.advance().is_some());
            ensure!(has_all || block.is_last, "the rows of its header have over {BLOCK_BYTES} bytes");
        }
        while let Some(offset) = records.advance() {
            let fields = &mut records.fields;
            if fields.len() != names.len() {
                if fields.len() < *needed || fields.iter().skip(names.len()).any(|field| !field.is_empty()) {
                    let (count, width, separator) = (fields.len(), names.len(), char::from(*separator));
                    let error = error!(
                        Format,
                        "it has {count} field{} and line {line} has {width}, split at {separator:?}; \
                         mend the row, or pass separator:, or give header: the number of lines above the header",
                        if count == 1 { "" } else { "s" }
                    );
                    return Err(block.blame(offset, error));
                }
                fields.resize(names.len(), b"");
            }
            visit(offset, fields)?;
        }
        Ok(())
    }

    fn examine(&self, block: &Block, selected: &[Selected]) -> Result<(usize, Vec<Evidence>)> {
        let (mut rows, mut evidence) = (0, vec![Evidence::default(); selected.len()]);
        // Counted from the last one asked for, or a wide block would be read again for each column.
        let (mut counted, mut line) = (0, block.first_line);
        self.each_row(block, |offset, fields| {
            for (column, evidence) in selected.iter().zip(&mut evidence) {
                evidence.note(fields[column.position], || {
                    line += records::count_lines(&block.text[std::mem::replace(&mut counted, offset)..offset]);
                    line
                });
            }
            rows += 1;
            Ok(())
        })?;
        Ok((rows, evidence))
    }

    /// It is too many if the block has blank rows and no quote.
    fn estimate_rows(&self, block: &Block) -> Result<usize> {
        if memchr::memchr(b'"', &block.text).is_none() {
            return Ok(block.lines);
        }
        let mut spare = Vec::new();
        let mut records = Records::new(&block.text, self.layout.separator, &mut spare)?;
        Ok(std::iter::from_fn(|| records.advance()).count())
    }
}
