//! Reducing rows by their group. The rows are cut into *parts*, each of which fills a table of its own, with one *cell*
//! for each group and column. NaN is passed over.

use std::hint::select_unpredictable as select;

use belay_core::{Result, bail};
use belay_cpu::memory::filled;

use crate::float_key;

/// Rows of `width` values, one after another.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
    I64(&'a [i64]),
}

/// Which row of a group is wanted. Of equal extremes it is the latest.
#[derive(Clone, Copy)]
pub enum Pick {
    Min,
    Max,
    First,
    Last,
}

pub struct Part<'a> {
    /// The values of all parts.
    pub values: Values<'a>,
    pub width: usize,
    /// The groups of this part's rows.
    pub ids: &'a [i64],
    pub first_row: usize,
}

trait Value: Copy {
    fn to_f64(self) -> f64;

    #[inline(always)]
    fn is_present(self) -> bool {
        !self.to_f64().is_nan()
    }
}

macro_rules! values {
    ($($type:ty),+) => {$(
        impl Value for $type {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )+};
}

values!(f32, f64, i64);

trait Score: Copy + PartialOrd {
    const LEAST: Self;

    /// In the order of the scores.
    fn key(self) -> i64;
}

impl Score for f64 {
    const LEAST: Self = Self::NEG_INFINITY;

    #[inline(always)]
    fn key(self) -> i64 {
        float_key(self)
    }
}

impl Score for i64 {
    const LEAST: Self = Self::MIN;

    #[inline(always)]
    fn key(self) -> i64 {
        self
    }
}

macro_rules! with_values {
    ($part:ident, $values:ident => $body:expr) => {
        match $part.values {
            Values::F32($values) => $body,
            Values::F64($values) => $body,
            Values::I64($values) => $body,
        }
    };
}

#[cold]
fn out_of_range(id: i64, row: usize, count: usize) -> Result<()> {
    bail!(Index, "group {id}, in row {row}, is out of range for a count of {count}")
}

/// Stops at an id that is out of range, and returns its place. As a function of its own, it keeps all in registers.
#[inline(never)]
fn fold_column<T: Copy, C>(
    ids: &[i64],
    values: &[T],
    cells: &mut [C],
    step: impl Fn(&mut C, T, usize),
) -> Option<usize> {
    let values = &values[..ids.len()];
    for (at, &id) in ids.iter().enumerate() {
        let Some(cell) = cells.get_mut(id as usize) else { return Some(at) };
        step(cell, values[at], at);
    }
    None
}

/// Each table starts as zeros.
impl Part<'_> {
    #[inline(always)]
    fn fold<T: Copy, C>(&self, values: &[T], cells: &mut [C], step: impl Fn(&mut C, T, usize)) -> Result<()> {
        let (width, count) = (self.width, cells.len() / self.width);
        let (first, values) = (self.first_row, &values[self.first_row * width..]);
        if width == 1 {
            let stray = fold_column(self.ids, values, cells, move |cell, value, at| step(cell, value, first + at));
            return stray.map_or(Ok(()), |at| out_of_range(self.ids[at], first + at, count));
        }
        for (at, (&id, values)) in self.ids.iter().zip(values.chunks_exact(width)).enumerate() {
            if id as usize >= count {
                return out_of_range(id, first + at, count);
            }
            let cells = cells[id as usize * width..].iter_mut();
            cells.zip(values).for_each(|(cell, &value)| step(cell, value, first + at));
        }
        Ok(())
    }

    pub fn count(&self, cells: &mut [i64]) -> Result<()> {
        with_values!(self, values => self.fold(values, cells, |cell, value, _| *cell += i64::from(value.is_present())))
    }

    pub fn wrapping_sum(&self, values: &[i64], cells: &mut [i64]) -> Result<()> {
        self.fold(values, cells, |cell, value, _| *cell = cell.wrapping_add(value))
    }

    /// Keeps what each addition rounds away, by Knuth's two-sum.
    pub fn sum(&self, cells: &mut [f64]) -> Result<()> {
        let mut pairs = filled(cells.len(), || [0.0; 2])?;
        with_values!(self, values => self.fold(values, &mut pairs, |[sum, lost]: &mut [f64; 2], value, _| {
            let term = select(value.is_present(), value.to_f64(), 0.0);
            let total = *sum + term;
            let added = total - *sum;
            (*sum, *lost) = (total, *lost + ((*sum - (total - added)) + (term - added)));
        }))?;
        for (cell, [sum, lost]) in cells.iter_mut().zip(pairs) {
            *cell = if lost.is_finite() { sum + lost } else { sum };
        }
        Ok(())
    }

    /// Each cell gets the highest score, and the row that has it, or -1.
    pub fn pick(&self, pick: Pick, cells: &mut [[i64; 2]]) -> Result<()> {
        let (sign, inverted) = if let Pick::Min | Pick::First = pick { (-1.0, -1) } else { (1.0, 0) };
        match (pick, self.values) {
            (Pick::Min | Pick::Max, Values::I64(values)) => self.best(values, cells, move |value, _| value ^ inverted),
            (Pick::Min | Pick::Max, _) => {
                with_values!(self, values => self.best(values, cells, move |value, _| sign * value.to_f64()))
            }
            _ => with_values!(self, values => self.best(values, cells, move |value, row| {
                if value.is_present() { sign * row as i64 as f64 } else { f64::NAN }
            })),
        }
    }

    #[inline(always)]
    fn best<T: Copy, S: Score>(
        &self,
        values: &[T],
        cells: &mut [[i64; 2]],
        score: impl Fn(T, usize) -> S,
    ) -> Result<()> {
        let mut bests = filled(cells.len(), || (S::LEAST, -1))?;
        // A branch, since few rows of a large group are the best so far. A NaN never is.
        self.fold(values, &mut bests, move |best, value, row| {
            let score = score(value, row);
            if score >= best.0 {
                *best = (score, row as i64);
            }
        })?;
        cells.iter_mut().zip(bests).for_each(|(cell, (score, row))| *cell = [score.key(), row]);
        Ok(())
    }
}

/// The row that wins each cell from `first` on, or -1, given every part's table from [`Part::pick`].
pub fn picked_rows(tables: &[[i64; 2]], cells: usize, first: usize, rows: &mut [i64]) {
    for (cell, row) in (first..).zip(rows) {
        *row = tables[cell..].iter().step_by(cells).max().map_or(-1, |&[_, found]| found);
    }
}
