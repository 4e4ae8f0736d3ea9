//! What a column is read as.

use belay_core::{DType, Error, Result, bail};
use belay_files::{about, quoted};

use crate::options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Number(DType),
    Text,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Type,
    /// The length of its lists, if it has lists.
    pub width: Option<usize>,
    /// Whether the caller chose its type, and so accepts that integers may be rounded.
    pub(crate) is_chosen: bool,
}

impl Column {
    /// That of its elements in memory. Each element of a text column is a code from [`crate::Texts`].
    pub fn dtype(&self) -> DType {
        match self.kind {
            Type::Number(dtype) => dtype,
            Type::Text => DType::U32,
        }
    }

    pub fn row_bytes(&self) -> usize {
        self.width.unwrap_or(1).saturating_mul(self.dtype().size())
    }

    pub(crate) fn blame(&self, error: Error) -> Error {
        about(format_args!("column {}", quoted(&self.name)), error)
    }
}

/// Gives every column the one dtype that holds them all.
pub(crate) fn unify(columns: &mut [Column], options: &Options) -> Result<()> {
    if let Some(text) = columns.iter().find(|column| column.kind == Type::Text) {
        bail!(DType, "column {} is text, and chunks hold numbers; choose others with columns:", quoted(&text.name));
    }
    let Some(dtype) = columns.iter().map(Column::dtype).reduce(DType::promote) else {
        bail!(Argument, "{} no columns to stream", if options.columns.is_some() { "columns: names" } else { "it has" });
    };
    columns.iter_mut().for_each(|column| column.kind = Type::Number(dtype));
    Ok(())
}
