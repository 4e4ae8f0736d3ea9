//! Choosing a column's type and decimal mark from what its cells have shown.

use belay_core::{DType, Result, bail};
use belay_files::quoted;

use super::cell::*;
use crate::column::Type;
use crate::options::Selected;

const MARKS: [u8; 2] = [b'.', b','];

#[derive(Clone, Default)]
pub struct Evidence {
    /// With each of the two decimal marks.
    traits: [Traits; 2],
    /// The line and the text of the first cell whose value depends on the mark.
    first_marked: Option<(usize, String)>,
}

/// How a column is parsed.
#[derive(Clone, Copy)]
pub struct Reading {
    pub mark: u8,
    /// A cell with any other trait contradicts the survey.
    pub allowed: Traits,
}

impl Evidence {
    #[inline]
    pub fn note(&mut self, field: &[u8], line: impl FnOnce() -> usize) {
        let [point, comma] = &mut self.traits;
        if *point & *comma & TEXT != 0 {
            return;
        }
        let with_point = parse(field, b'.');
        let is_settled = *comma & TEXT != 0 && self.first_marked.is_some();
        let with_comma =
            if is_settled || with_point.0 & (INT | GROUPED) == INT { with_point } else { parse(field, b',') };
        (*point, *comma) = (*point | with_point.0, *comma | with_comma.0);
        if with_point.0 != with_comma.0 && self.first_marked.is_none() {
            self.first_marked = Some((line(), quoted(&String::from_utf8_lossy(field))));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.traits = [0, 1].map(|mark| self.traits[mark] | other.traits[mark]);
        self.first_marked = self.first_marked.take().into_iter().chain(other.first_marked).min();
    }

    pub fn is_empty(&self) -> bool {
        self.traits[0] & !EMPTY == 0
    }

    /// The mark with which alone it is numbers, some of which have a fraction.
    fn proven_mark(&self) -> Option<usize> {
        (0..2).find(|&mark| self.traits[mark] & (TEXT | FLOAT) == FLOAT && self.traits[1 - mark] & TEXT != 0)
    }
}

/// What holds for all the columns of a file.
pub struct Convention {
    separator: u8,
    given: Option<usize>,
    /// For each mark, whether some column has proved it.
    is_proven: [bool; 2],
}

impl Convention {
    pub fn new(separator: u8, has_decimal_comma: Option<bool>, columns: &[Evidence]) -> Self {
        let mut convention = Self { separator, given: has_decimal_comma.map(usize::from), is_proven: [false; 2] };
        convention.is_proven = [0, 1].map(|mark| columns.iter().any(|it| convention.proven_by(it) == Some(mark)));
        convention
    }

    /// Between commas, `"1,5"` is as likely to be a list.
    fn proven_by(&self, evidence: &Evidence) -> Option<usize> {
        evidence.proven_mark().filter(|&mark| MARKS[mark] != self.separator)
    }

    pub fn decide(&self, column: &Selected, evidence: &Evidence) -> Result<(Type, Reading)> {
        if column.wanted == Some(Type::Text) {
            return Ok((Type::Text, Reading { mark: b'.', allowed: Traits::MAX }));
        }
        let mark = self.mark_of(column, evidence)?;
        let traits = mark.map_or(TEXT, |mark| evidence.traits[mark]);
        let kind = column.wanted.unwrap_or_else(|| type_of(traits));
        let allowed = match kind {
            Type::Text => Traits::MAX,
            // A first fraction after the sample may be ambiguous, which only a whole survey can tell.
            _ if column.wanted.is_some() && mark.is_some() => !TEXT & (traits | !(GROUPED | FLOAT)),
            _ if column.wanted.is_some() => !(TEXT | GROUPED),
            Type::Number(DType::I64) => traits | NEGATIVE | BEYOND_FLOAT,
            Type::Number(DType::F64) if traits & (INT | FLOAT) != 0 => traits | INT | NEGATIVE | MISSING,
            Type::Number(DType::F64) => traits | MISSING,
            Type::Number(_) => traits,
        };
        // With no mark that fits every cell, the likelier one makes the error name the right cell.
        let likelier = usize::from(self.separator != b',' && evidence.traits.map(|it| it & FLOAT) == [0, FLOAT]);
        Ok((kind, Reading { mark: MARKS[mark.unwrap_or(likelier)], allowed }))
    }

    /// `None` if it is text with either mark.
    fn mark_of(&self, column: &Selected, evidence: &Evidence) -> Result<Option<usize>> {
        let Some((line, example)) = &evidence.first_marked else { return Ok(self.given.or(Some(0))) };
        if let Some(mark) = self.given.or(self.proven_by(evidence)) {
            return Ok(Some(mark));
        }
        let possible = evidence.traits.map(|traits| traits & TEXT == 0);
        if possible != [true; 2] {
            return Ok(possible.iter().position(|&it| it && column.wanted.is_some()));
        }
        let usual = match self.is_proven {
            [false, true] => Some(1),
            [has_points, false] if has_points || self.separator != b';' => Some(0),
            _ => None,
        };
        // Other columns can show what the decimal mark is, but not that these digits are grouped in thousands.
        match usual.filter(|&mark| evidence.traits[mark] & GROUPED == 0) {
            None => bail!(
                Format,
                "line {line}: {example} in column {} could have a decimal mark or a thousands separator; \
                 pass decimal: \".\" or \",\", or ask dtypes: for :string",
                quoted(&column.name)
            ),
            mark => Ok(mark),
        }
    }
}

fn type_of(traits: Traits) -> Type {
    let has = |any: Traits| traits & any != 0;
    let is_only = |some: Traits| traits & !(some | MISSING) == 0;
    let is_numbers = is_only(INT | FLOAT | NEGATIVE | BEYOND_FLOAT | BEYOND_SIGNED | GROUPED);
    Type::Number(match () {
        () if traits == BOOL => DType::Bool,
        () if is_only(BOOL) || is_only(LOCAL_TIME) || is_only(ZONED_TIME) => DType::F64,
        () if is_numbers && has(FLOAT | MISSING) && !has(BEYOND_FLOAT) => DType::F64,
        () if is_numbers && !has(FLOAT | MISSING | BEYOND_SIGNED) => DType::I64,
        () if is_numbers && !has(FLOAT | MISSING | NEGATIVE) => DType::U64,
        () => return Type::Text,
    })
}
