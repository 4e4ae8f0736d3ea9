//! The Ruby objects for what is not one array of numbers: Hashes of columns, and Arrays of Strings.

use std::ops::Range;

use belay_core::{DType, bail};
use belay_files::TimeDTypes;

use super::text_of;
use crate::decode::{self, Bound};
use crate::ruby::{Gvl, List, Result, Value};
use crate::{operand, out_of_memory};

/// A String or an Array, its place in another Array, and where its text is.
const BYTES_PER_OBJECT: usize = 64;

/// The name at some depth on the way to a column, unless the way is shorter.
type Names<'a, 'name> = &'a dyn Fn(usize, usize) -> Option<&'name str>;

pub fn time_dtypes(arguments: &Bound) -> Result<TimeDTypes> {
    let decode = |value| decode::choice(value, "the dtype of times", &[("float64", DType::F64), ("int64", DType::I64)]);
    let Some(value) = arguments.get("dtypes") else { return Ok(TimeDTypes::default()) };
    let Some(hash) = value.as_hash() else { return decode(value).map(TimeDTypes::All) };
    out_of_memory::check_list(hash.len(), operand::BYTES_IN_A_LIST)?;
    let (pairs, mut named) = (hash.flatten(), Vec::new());
    let mut values = pairs.iter();
    while let Some((key, value)) = values.next().zip(values.next()) {
        named.push((text_of(key, "a key of dtypes")?, decode(value)?));
    }
    Ok(TimeDTypes::Named(named))
}

/// Nested Hashes of these columns, or the only one if it has no name. Columns that share a name are next to each other.
pub fn by_name<'gvl>(columns: List<'gvl>, names: Names) -> Result<Value<'gvl>> {
    group(columns, 0..columns.len(), 0, names)
}

fn group<'gvl>(columns: List<'gvl>, range: Range<usize>, depth: usize, names: Names) -> Result<Value<'gvl>> {
    let gvl = columns.value().gvl();
    if range.len() == 1 && names(range.start, depth).is_none() {
        return Ok(columns.get(range.start).unwrap_or(gvl.nil()));
    }
    let starts = range.clone().filter(|&at| at == range.start || names(at, depth) != names(at - 1, depth));
    let bounds: Vec<_> = starts.chain([range.end]).collect();
    let values = List::try_collect(gvl, bounds.windows(2).map(|it| group(columns, it[0]..it[1], depth + 1, names)))?;
    gvl.hash(values.iter().zip(&bounds).map(|(value, &at)| (names(at, depth), value)))
}

/// Comes before Arrays of Strings are made, of these shapes and with this many bytes of text.
pub fn check_strings<'a>(columns: impl Iterator<Item = (&'a [usize], usize)>) -> Result<()> {
    let objects =
        |shape: &[usize]| shape.iter().rfold(1_usize, |inner, &length| inner.saturating_mul(length).saturating_add(1));
    let sizes = columns.map(|(shape, bytes)| objects(shape).saturating_mul(BYTES_PER_OBJECT).saturating_add(bytes));
    let bytes = sizes.fold(0, usize::saturating_add);
    if out_of_memory::is_beyond_limit(bytes) {
        bail!(OutOfMemory, "its Strings need {bytes} bytes, which is more than memory_limit");
    }
    Ok(out_of_memory::check_list(bytes, 1)?)
}

/// Arrays of this shape, of what `element` gives for each offset.
pub fn nested<'gvl>(
    gvl: Gvl<'gvl>,
    shape: &[usize],
    strides: &[isize],
    offset: usize,
    element: &dyn Fn(usize) -> Result<Value<'gvl>>,
) -> Result<Value<'gvl>> {
    let Some((&length, inner)) = shape.split_first() else { return element(offset) };
    let rows = (0..length).map(|at| nested(gvl, inner, &strides[1..], offset + at * strides[0] as usize, element));
    List::try_collect(gvl, rows).map(List::value)
}
