//! The values in a header, whether that is JSON or Python.

use belay_core::{Result, Shape, bail, error};

use crate::contents::check_axes;

pub const MAX_NESTING: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Literal {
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
        let wrong = || error!(Format, "its {name:?} is not a list of whole numbers");
        let Self::List(items) = self.field(name)? else { return Err(wrong()) };
        check_axes(items.len())?;
        items
            .iter()
            .map(|item| if let Self::Count(count) = item { Ok(*count as usize) } else { Err(wrong()) })
            .collect()
    }
}
