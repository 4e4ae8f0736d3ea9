//! What the caller asks for, and which columns that selects.

use std::collections::{HashMap, HashSet};

use belay_core::{Result, bail};
use belay_files::quoted;

use crate::column::Type;

pub(crate) const MAX_COLUMNS: usize = 1 << 16;

#[derive(Clone, Debug)]
pub enum Selector {
    Name(String),
    Position(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Header {
    #[default]
    Unknown,
    Present,
    Absent,
    /// Below this many lines.
    After(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub columns: Option<Vec<Selector>>,
    pub header: Header,
    /// How many lines the header takes, if that is given. The first has the names.
    pub header_lines: Option<usize>,
    pub separator: Option<u8>,
    pub has_decimal_comma: Option<bool>,
    pub types: HashMap<String, Type>,
    /// For the columns that `types` leaves out.
    pub default_type: Option<Type>,
}

/// A column of the file that is to be read.
pub(crate) struct Selected {
    pub position: usize,
    pub name: String,
    pub wanted: Option<Type>,
}

impl Options {
    pub(crate) fn select(&self, names: &[String]) -> Result<Vec<Selected>> {
        let mut positions = HashMap::<&str, Vec<usize>>::new();
        names.iter().enumerate().for_each(|(at, name)| positions.entry(name).or_default().push(at));
        let by_name = |name: &String| match positions.get(&name[..]).map(Vec::as_slice) {
            Some(&[position]) => Ok((position, name.clone())),
            Some(&[first, second, ..]) => {
                bail!(Format, "columns {first} and {second} are both named {}; give columns: by position", quoted(name))
            }
            _ => bail!(Argument, "it has no column {}, only {}", quoted(name), listed(names)),
        };
        let by_selector = |selector: &Selector| match *selector {
            Selector::Name(ref name) => by_name(name),
            Selector::Position(at) => match names.get(at) {
                Some(name) if positions[&name[..]].len() == 1 => Ok((at, name.clone())),
                Some(_) => Ok((at, at.to_string())),
                None => bail!(Argument, "it has no column {at}, since it has {} and the first is 0", names.len()),
            },
        };
        let chosen: Vec<_> = match &self.columns {
            Some(selectors) => selectors.iter().map(by_selector).collect::<Result<_>>()?,
            None => names.iter().map(by_name).collect::<Result<_>>()?,
        };
        let mut seen = HashSet::new();
        if let Some((_, name)) = chosen.iter().find(|(_, name)| !seen.insert(&name[..])) {
            bail!(Argument, "columns: has {} twice", quoted(name));
        }
        let is_unknown = |name: &&String| !seen.contains(&name[..]) && !positions.contains_key(&name[..]);
        if let Some(name) = self.types.keys().filter(is_unknown).min() {
            bail!(Argument, "dtypes: names {}, and its columns are {}", quoted(name), listed(names));
        }
        let wanted = |name: &String| self.types.get(name).copied().or(self.default_type);
        Ok(chosen.into_iter().map(|(position, name)| Selected { position, wanted: wanted(&name), name }).collect())
    }
}

fn listed(names: &[String]) -> String {
    const MOST: usize = 20;
    let shown: Vec<_> = names.iter().take(MOST).map(|name| quoted(name)).collect();
    format!("[{}{}]", shown.join(", "), if names.len() > MOST { ", ..." } else { "" })
}
