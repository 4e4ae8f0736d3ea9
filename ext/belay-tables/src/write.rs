//! Columns that are to be written, and the format that a path asks for.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use belay_core::{DType, Result, bail};
use belay_files::quoted;
use flate2::{Compression, write::GzEncoder};

use crate::options::{MAX_COLUMNS, Options};
use crate::texts::{MISSING, Texts};
use crate::{csv, parquet};

pub struct Field<'a> {
    pub name: &'a str,
    pub values: Values<'a>,
}

pub enum Values<'a> {
    /// A vector or a matrix, row-major.
    Numbers { dtype: DType, shape: &'a [usize], elements: &'a [u8] },
    /// Little-endian counts from 1970 in UTC, at 1, 1e3, 1e6 or 1e9 a second. The least `int64` is a gap.
    Times { per_second: i64, ticks: &'a [[u8; 8]] },
    /// A code for each row.
    Text { codes: &'a [u32], texts: &'a Texts },
}

impl Values<'_> {
    pub(crate) fn shape(&self) -> (usize, Option<usize>) {
        match self {
            Self::Numbers { shape, .. } => (shape[0], shape.get(1).copied()),
            Self::Times { ticks, .. } => (ticks.len(), None),
            Self::Text { codes, .. } => (codes.len(), None),
        }
    }
}

pub(crate) fn text_at(texts: &Texts, code: u32) -> Option<&[u8]> {
    (code != MISSING).then(|| texts.get(code))
}

pub(crate) fn time_of(ticks: &[u8; 8]) -> Option<i64> {
    Some(i64::from_le_bytes(*ticks)).filter(|ticks| *ticks != i64::MIN)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv { separator: u8, has_decimal_comma: bool, is_gzip: bool },
    Parquet,
}

impl Format {
    /// Of the options, the separator and the decimal mark count.
    pub fn of(path: &Path, options: &Options) -> Result<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let (stem, is_gzip) = name.strip_suffix(".gz").map_or((&name[..], false), |stem| (stem, true));
        let separator = match stem.rsplit_once('.') {
            Some((_, "csv")) => options.separator.unwrap_or(b','),
            Some((_, "tsv")) => options.separator.unwrap_or(b'\t'),
            Some((_, "parquet")) if !is_gzip => return Ok(Self::Parquet),
            _ => bail!(Argument, "its extension must be .csv, .tsv, .csv.gz, .tsv.gz or .parquet"),
        };
        let has_decimal_comma = options.has_decimal_comma == Some(true);
        match separator {
            b',' if has_decimal_comma => bail!(Argument, "decimal commas need another separator:, such as \";\""),
            b',' | b';' | b'\t' | b'|' => Ok(Self::Csv { separator, has_decimal_comma, is_gzip }),
            _ => bail!(Argument, "separator must be a comma, a semicolon, a tab or |, not {:?}", char::from(separator)),
        }
    }

    /// Refuses what the format cannot hold, or what could not be read back.
    pub fn check(self, fields: &[Field]) -> Result<()> {
        if !(1..=MAX_COLUMNS).contains(&fields.len()) {
            bail!(Argument, "a table has from 1 to {MAX_COLUMNS} columns, not {}", fields.len());
        }
        let mut seen = HashSet::new();
        for Field { name, values } in fields {
            if !seen.insert(name) {
                bail!(Argument, "it would have two columns named {}", quoted(name));
            }
            let name = quoted(name);
            if let Values::Numbers { dtype, shape, .. } = *values {
                match (self, shape) {
                    (_, [_]) | (Self::Parquet, [_, 1..=usize::MAX]) => {}
                    (Self::Parquet, _) => bail!(Shape, "column {name} has shape {shape:?}, not [rows] or [rows, k]"),
                    _ => bail!(Shape, "column {name} has shape {shape:?}, not [rows]; only Parquet holds a matrix"),
                }
                if !(dtype.is_float() || dtype.is_integer() || dtype == DType::Bool) {
                    bail!(DType, "column {name} is {}, which a table cannot hold; write its parts", dtype.name());
                }
            }
            let (rows, first) = (values.shape().0, fields[0].values.shape().0);
            if rows != first {
                bail!(Shape, "column {name} has {rows} rows, and column {} has {first}", quoted(fields[0].name));
            }
        }
        if self == Self::Parquet { Ok(()) } else { csv::check_lengths(fields) }
    }

    /// The fields must have passed [`Format::check`].
    pub fn write(self, fields: &[Field], out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Parquet => parquet::write(fields, out),
            Self::Csv { separator, has_decimal_comma, is_gzip: false } => {
                csv::write(fields, separator, has_decimal_comma, out)
            }
            Self::Csv { separator, has_decimal_comma, is_gzip: true } => {
                // The fastest level also never packs tightly enough to be taken for a bomb.
                let mut encoder = GzEncoder::new(out, Compression::fast());
                csv::write(fields, separator, has_decimal_comma, &mut encoder).and_then(|()| encoder.try_finish())
            }
        }
    }
}
