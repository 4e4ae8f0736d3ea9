//! One column of a stream. Its batches are gone through twice: to find its shape and dtype, and to copy its values.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use belay_core::{DType, Error, Kind, Result, Shape, bail, error};

use super::batch::{Batch, bit, damaged, integer};
use crate::contents::quoted;
use crate::source::about;
use crate::time::{self, TimeDTypes, Unit};

/// From an array to the one inside it.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Field(usize),
    Fixed(usize),
    /// The dtype of its offsets, and the length of its lists once one has been seen.
    List(DType, Cell<Option<usize>>),
    Dictionary(DType),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Leaf {
    Null,
    Bool,
    Integer(DType),
    Float(DType),
    Decimal { bytes: usize, scale: i16 },
    Time(DType, Unit),
    Text(Text),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Text {
    Offsets(DType),
    Views,
    Fixed(usize),
}

enum Run<'a> {
    Values(Batch<'a>, Range<usize>),
    /// This many elements of the innermost array.
    Missing(usize),
}

type Visitor<'a, 'batch> = &'a mut dyn FnMut(Run<'batch>) -> Result<()>;

#[derive(Debug)]
pub struct Column {
    /// Those of the fields that lead to it, from the outermost.
    pub names: Vec<Arc<str>>,
    /// Of its strings so far.
    pub text_bytes: usize,
    steps: Vec<Step>,
    leaf: Leaf,
    rows: usize,
    has_missing: bool,
    time_dtype: DType,
}

impl Step {
    fn axis(&self) -> Option<usize> {
        match self {
            Self::Fixed(length) => Some(*length),
            Self::List(_, length) => Some(length.get().unwrap_or(0)),
            Self::Field(_) | Self::Dictionary(_) => None,
        }
    }
}

impl Text {
    fn get(self, batch: Batch<'_>, slot: usize) -> Result<&[u8]> {
        match self {
            Self::Offsets(dtype) => batch.string(slot, dtype),
            Self::Views => batch.viewed(slot),
            Self::Fixed(width) => batch.values(slot..slot + 1, width),
        }
    }
}

impl Column {
    pub(super) fn new(names: Vec<Arc<str>>, steps: Vec<Step>, leaf: Leaf) -> Self {
        Self { names, text_bytes: 0, steps, leaf, rows: 0, has_missing: false, time_dtype: DType::F64 }
    }

    pub fn shape(&self) -> Shape {
        [self.rows].into_iter().chain(self.steps.iter().filter_map(Step::axis)).collect()
    }

    /// `None` for text.
    pub fn dtype(&self) -> Option<DType> {
        Some(match self.leaf {
            Leaf::Text(_) => return None,
            Leaf::Float(dtype) => dtype,
            Leaf::Time(..) => self.time_dtype,
            _ if self.has_missing => DType::F64,
            Leaf::Bool => DType::Bool,
            Leaf::Integer(dtype) => dtype,
            Leaf::Decimal { scale: 0, .. } => DType::I64,
            Leaf::Decimal { .. } | Leaf::Null => DType::F64,
        })
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        self.names.iter().rfold(error, |error, name| about(format_args!("column {}", quoted(name)), error))
    }

    pub(super) fn is_time(&self) -> bool {
        matches!(self.leaf, Leaf::Time(..))
    }

    pub(super) fn choose(&mut self, dtypes: &TimeDTypes) {
        self.time_dtype = dtypes.of(self.names.iter().map(|name| &**name));
    }

    pub(super) fn measure(&mut self, batch: Batch) -> Result<()> {
        let (mut has_missing, mut text_bytes) = (self.has_missing, self.text_bytes);
        self.visit(&self.steps, batch, 0..batch.len(), &mut |run| {
            match (run, self.leaf) {
                (Run::Missing(_), _) => has_missing = true,
                (Run::Values(batch, slots), Leaf::Text(layout)) => {
                    for slot in slots {
                        text_bytes = text_bytes.saturating_add(layout.get(batch, slot)?.len());
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        (self.rows, self.has_missing, self.text_bytes) =
            (self.rows.saturating_add(batch.len()), has_missing, text_bytes);
        Ok(())
    }

    /// Shows the visitor what lies `steps` inside these elements, in row-major order.
    fn visit<'a>(
        &self,
        steps: &[Step],
        batch: Batch<'a>,
        elements: Range<usize>,
        visitor: Visitor<'_, 'a>,
    ) -> Result<()> {
        let missing = |count| Run::Missing(steps.iter().filter_map(Step::axis).fold(count, usize::saturating_mul));
        let mut slots = batch.slots(elements)?;
        if slots.is_empty() {
            return Ok(());
        }
        if steps.is_empty() && matches!(self.leaf, Leaf::Null) {
            return visitor(missing(slots.len()));
        }
        let Some(validity) = batch.validity()? else { return self.visit_valid(steps, batch, slots, visitor) };
        while !slots.is_empty() {
            let is_valid = bit(validity, slots.start);
            let run = slots.start..slots.clone().find(|&slot| bit(validity, slot) != is_valid).unwrap_or(slots.end);
            slots.start = run.end;
            if is_valid { self.visit_valid(steps, batch, run, visitor)? } else { visitor(missing(run.len()))? }
        }
        Ok(())
    }

    fn visit_valid<'a>(
        &self,
        steps: &[Step],
        batch: Batch<'a>,
        slots: Range<usize>,
        visitor: Visitor<'_, 'a>,
    ) -> Result<()> {
        let Some((step, inner)) = steps.split_first() else { return visitor(Run::Values(batch, slots)) };
        match step {
            Step::Field(at) => self.visit(inner, batch.child(*at)?, slots, visitor),
            Step::Fixed(length) => {
                let end = slots.end.checked_mul(*length).ok_or_else(|| damaged("its length is out of range"))?;
                self.visit(inner, batch.child(0)?, slots.start * length..end, visitor)
            }
            Step::List(dtype, known) => {
                let offsets = batch.offsets(*dtype)?;
                for slot in slots.clone() {
                    let length = offsets.span(slot)?.len();
                    let other = known.replace(Some(length)).unwrap_or(length);
                    ensure!(other == length, "it has lists of {other} and of {length} values, which make no matrix");
                }
                self.visit(inner, batch.child(0)?, offsets.get(slots.start)?..offsets.get(slots.end)?, visitor)
            }
            Step::Dictionary(dtype) => {
                let (indices, values) = (batch.indices(*dtype)?, batch.dictionary()?);
                slots
                    .map(|slot| indices.get(slot))
                    .try_for_each(|at| self.visit(inner, values, at.map(|at| at..at + 1)?, visitor))
            }
        }
    }

    /// Adds the strings of a batch, with `None` for one that is missing.
    pub(super) fn add_strings<'a>(&self, batch: Batch<'a>, strings: &mut Vec<Option<&'a [u8]>>) -> Result<()> {
        let Leaf::Text(layout) = self.leaf else { unreachable!("it is text") };
        self.visit(&self.steps, batch, 0..batch.len(), &mut |run| match run {
            Run::Missing(count) => {
                strings.resize(strings.len() + count, None);
                Ok(())
            }
            Run::Values(batch, mut slots) => {
                slots.try_for_each(|at| layout.get(batch, at).map(|it| strings.push(Some(it))))
            }
        })
    }

    /// Fills the start of `out` with the numbers of a batch, and leaves `out` as the rest.
    pub(super) fn add_numbers(&self, batch: Batch, out: &mut &mut [u8]) -> Result<()> {
        let dtype = self.dtype().expect("it is not text");
        self.visit(&self.steps, batch, 0..batch.len(), &mut |run| {
            let count = match &run {
                Run::Values(_, slots) => slots.len(),
                Run::Missing(count) => *count,
            };
            let out =
                out.split_off_mut(..count * dtype.size()).ok_or_else(|| damaged("it changed while it was read"))?;
            match run {
                Run::Values(batch, slots) => self.copy(batch, slots, dtype, out)?,
                Run::Missing(_) => {
                    out.chunks_exact_mut(dtype.size()).for_each(|it| it.copy_from_slice(self.missing(dtype)))
                }
            }
            if let Leaf::Time(_, unit) = self.leaf { unit.convert(out, dtype) } else { Ok(()) }
        })
    }

    fn missing(&self, dtype: DType) -> &'static [u8] {
        match dtype {
            _ if self.is_time() => const { &time::MISSING.to_le_bytes() },
            DType::F16 => &[0, 0x7e],
            DType::F32 => const { &f32::NAN.to_le_bytes() },
            _ => const { &f64::NAN.to_le_bytes() },
        }
    }

    fn copy(&self, batch: Batch, slots: Range<usize>, dtype: DType, out: &mut [u8]) -> Result<()> {
        let (width, is_signed, scale) = match self.leaf {
            Leaf::Bool => {
                let bits = batch.bits()?;
                let bools = slots.map(|slot| bit(bits, slot) as u8);
                match dtype {
                    DType::Bool => out.iter_mut().zip(bools).for_each(|(it, bool)| *it = bool),
                    _ => out
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(bools)
                        .for_each(|(it, bool)| *it = (bool as f64).to_le_bytes()),
                }
                return Ok(());
            }
            Leaf::Integer(own) if own != dtype => (own.size(), own.kind() == Kind::Signed, 0),
            Leaf::Time(DType::I32, _) => (4, true, 0),
            Leaf::Decimal { bytes, scale } => (bytes, true, scale),
            _ => return batch.values(slots, dtype.size()).map(|values| out.copy_from_slice(values)),
        };
        let numbers = batch.values(slots, width)?.chunks_exact(width).map(|bytes| integer(bytes, is_signed));
        let is_integer = dtype == DType::I64 || self.is_time();
        for (element, number) in out.as_chunks_mut().0.iter_mut().zip(numbers) {
            *element = match scale {
                0 if is_integer => {
                    i64::try_from(number).map_err(|_| error!(Format, "{number} is beyond int64"))?.to_le_bytes()
                }
                0 if number.unsigned_abs() <= 1 << 53 => (number as i64 as f64).to_le_bytes(),
                0 => bail!(
                    Format,
                    "it has missing values, and float64 cannot hold all digits of {number}; fill or drop them"
                ),
                _ => decimal(number, scale).to_le_bytes(),
            };
        }
        Ok(())
    }
}

/// The float nearest to `digits` over a power of ten.
fn decimal(digits: i128, scale: i16) -> f64 {
    match scale {
        // Both are exact, so the quotient is rounded once.
        0..=18 if digits.unsigned_abs() <= 1 << 53 => digits as i64 as f64 / 10_i64.pow(scale as u32) as f64,
        _ => format!("{digits}e{}", -(scale as i32)).parse().expect("it is a number"),
    }
}
