//! The values in a header, whether that is JSON or Python.

use belay_core::{Result, Shape, bail, error};

use crate::contents::check_axes;

pub const MAX_NESTING: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Literal {
    Null,
    Flag(bool),
    Count(u64),
    Text(String),
    List(Vec<Literal>),
    Map(Vec<(String, Literal)>),
    /// One that no header has a use for, such as a negative number.
    Other,
}

impl Literal {
    pub fn field(&self, name: &str) -> Result<&Self> {
        let Self::Map(fields) = self else { bail!(Format, "its header is not a dictionary") };
        let mut found = fields.iter().filter(|(key, _)| key == name);
        match (found.next(), found.next()) {
            (Some((_, value)), None) => Ok(value),
            (None, _) => bail!(Format, "its header has no {name:?}"),
            _ => bail!(Format, "its header has {name:?} twice"),
        }
    }

    /// A field that is a list of whole numbers, and no longer than a shape.
    pub fn counts(&self, name: &str) -> Result<Shape> {
        let field = self.field(name)?;
        if let Self::List(items) = field {
            check_axes(items.len())?;
        }
        field.as_counts().ok_or_else(|| error!(Format, "its {name:?} is not a list of whole numbers"))
    }

    pub fn as_counts(&self) -> Option<Shape> {
        let Self::List(items) = self else { return None };
        items.iter().map(|item| if let Self::Count(count) = item { Some(*count as usize) } else { None }).collect()
    }
}
