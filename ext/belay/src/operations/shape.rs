//! The rows that view, rearrange, join and split.

use belay_core::{Number, bail, error};
use belay_tensor::ops::pad::{Padding, pad};
use belay_tensor::ops::rearrange::{self, Triangle};
use belay_tensor::ops::{join, view};
use belay_tensor::{Array, Operand};

use super::{Invocation, Rows, Scope};
use crate::ruby::{List, Result, Value};
use crate::{decode, handle, operand, out_of_memory};

/// The most that one part of a `split` takes before it has a handle.
const BYTES_PER_PART: usize = 4 * size_of::<Array>();
/// More than this are refused however much memory there is.
const MOST_EQUAL_PARTS: usize = 1 << 20;

pub fn declare(rows: &mut Rows) {
    declare_views(rows);
    declare_copies(rows);
    rows.operation("split", "array, parts, axis:", split);
    rows.add(Scope::ListOperation, "concatenate", "arrays, axis:, out:", |it| {
        let axis = if it.is_nil("axis") { None } else { Some(it.or("axis", 0, decode::integer)?) };
        let arrays = arrays(it)?;
        it.compute(|call| join::concatenate(call, &arrays, axis))
    });
    rows.add(Scope::ListOperation, "stack", "arrays, axis:, out:", |it| {
        let (axis, arrays) = (it.or("axis", 0, decode::integer)?, arrays(it)?);
        it.compute(|call| join::stack(call, &arrays, axis))
    });
}

fn declare_views(rows: &mut Rows) {
    type Look = fn(&Invocation, &Array) -> Result<Array>;
    let mut declare = |name, signature, is_read_only: bool, look: Look| {
        rows.operation(name, signature, move |it| it.view(&look(it, &it.array()?)?, is_read_only));
    };
    declare("T", "array, out:", false, |_, array| Ok(view::transpose(array, None)?));
    declare("transpose", "array, *axes?, out:", false, |it, array| {
        Ok(view::transpose(array, it.optional("axes", decode::axes)?.as_deref())?)
    });
    declare("swapaxes", "array, axis1, axis2, out:", false, |it, array| {
        Ok(view::swapaxes(array, it.required("axis1", decode::integer)?, it.required("axis2", decode::integer)?)?)
    });
    declare("moveaxis", "array, source, destination, out:", false, |it, array| {
        Ok(view::moveaxis(array, &it.required("source", decode::axes)?, &it.required("destination", decode::axes)?)?)
    });
    declare("squeeze", "array, axis:, out:", false, |it, array| {
        Ok(view::squeeze(array, it.optional("axis", decode::axes)?.as_deref())?)
    });
    declare("expand_dims", "array, axis, out:", false, |it, array| {
        Ok(view::expand_dims(array, &it.required("axis", decode::axes)?)?)
    });
    declare("flip", "array, axis:, out:", false, |it, array| {
        Ok(view::flip(array, it.optional("axis", decode::axes)?.as_deref())?)
    });
    declare("broadcast_to", "array, shape, out:", true, |it, array| {
        Ok(view::broadcast_to(array, &decode::shape(it.at(1))?)?)
    });
    declare("diagonal", "array, offset?, axis1:, axis2:, out:", true, |it, array| {
        let given = |name, default| it.or(name, default, decode::integer);
        Ok(view::diagonal(array, given("offset", 0)?, given("axis1", 0)?, given("axis2", 1)?)?)
    });
    rows.operation("reshape", "array, *shape, out:", |it| {
        let (array, lengths) = (it.array()?, decode::axes(it.at(1), "an axis's length")?);
        it.compute(|call| view::reshape(call, &array, &lengths))
    });
}

fn declare_copies(rows: &mut Rows) {
    rows.operation("flatten", "array, out:", |it| {
        let array = it.array()?;
        it.compute(|call| rearrange::flatten(call, &array))
    });
    rows.operation("roll", "array, shift, axis:, out:", |it| {
        let (array, shifts, axes) =
            (it.array()?, it.required("shift", decode::axes)?, it.optional("axis", decode::axes)?);
        it.compute(|call| rearrange::roll(call, &array, &shifts, axes.as_deref()))
    });
    rows.operation("tile", "array, reps, out:", |it| {
        let (array, repeats) = (it.array()?, decode::per_axis(it.at(1), "reps", decode::count)?);
        it.compute(|call| rearrange::tile(call, &array, &repeats))
    });
    rows.operation("repeat", "array, repeats, axis:, out:", |it| {
        let (array, counts, axis) = (it.array()?, counts(it)?, it.optional("axis", decode::integer)?);
        it.compute(|call| rearrange::repeat(call, &array, &counts, axis))
    });
    rows.operation("pad", "array, widths, mode:, value:, out:", |it| {
        let (array, widths, padding) = (it.array()?, widths(it.at(1))?, padding(it)?);
        it.compute(|call| pad(call, &array, &widths, padding))
    });
    for (name, triangle) in [("tril", Triangle::Lower), ("triu", Triangle::Upper)] {
        rows.operation(name, "array, k?, out:", move |it| {
            let (array, diagonal) = (it.array()?, it.or("k", 0, decode::integer)?);
            it.compute(|call| rearrange::triangle(call, &array, triangle, diagonal))
        });
    }
}

fn arrays(it: &Invocation) -> Result<Vec<Operand>> {
    let wrong = || error!(Type, "expected an Array of arrays, not {}", it.first());
    operand::read_each(it.frame, it.first().as_list().ok_or_else(wrong)?)
}

fn counts(it: &Invocation) -> Result<Vec<usize>> {
    let counts = it.operand_at(1)?;
    if counts.shape().len() > 1 {
        bail!(Shape, "repeats must be a number or a list, not of shape {:?}", counts.shape());
    }
    it.numbers(&counts, |number| match number {
        Number::Int(count @ 0..) => Ok(count.try_into().unwrap_or(usize::MAX)),
        Number::Int(_) | Number::Huge(_) => bail!(Argument, "repeats cannot be {number}"),
        _ => bail!(Type, "repeats must be Integers, not {number}"),
    })
}

/// NumPy's forms: one width, a pair, or a pair for each axis.
fn widths(value: Value) -> Result<Vec<[usize; 2]>> {
    let pair = |value, what: &str| match decode::per_axis(value, what, decode::count)?[..] {
        [both] => Ok([both, both]),
        [before, after] => Ok([before, after]),
        ref widths => bail!(Argument, "an axis needs one width or two, not {}", widths.len()),
    };
    let is_nested = value.as_list().is_some_and(|list| list.get(0).is_none_or(|first| first.as_list().is_some()));
    if is_nested { decode::per_axis(value, "a width", pair) } else { Ok(vec![pair(value, "a width")?]) }
}

fn padding(it: &Invocation) -> Result<Padding> {
    let value = it.optional("value", decode::number)?;
    let constant = Padding::Constant(value.unwrap_or(Number::Int(0)));
    let modes =
        [("constant", constant), ("edge", Padding::Edge), ("reflect", Padding::Reflect), ("wrap", Padding::Wrap)];
    let padding = it.or("mode", constant, |mode, what| decode::choice(mode, what, &modes))?;
    if value.is_some() && !matches!(padding, Padding::Constant(_)) {
        bail!(Argument, "value: goes only with mode: :constant");
    }
    Ok(padding)
}

fn split<'gvl>(it: &Invocation<'gvl>) -> Result<Value<'gvl>> {
    let (array, axis) = (it.array()?, it.or("axis", 0, decode::integer)?);
    let parts = if it.at(1).as_list().is_some() {
        let cuts = decode::list(it.at(1), "a position to split at", decode::integer)?;
        out_of_memory::check_room(cuts.len(), BYTES_PER_PART)?;
        view::split_at(&array, &cuts, axis)?
    } else {
        let count = decode::count(it.at(1), "the number of parts")?;
        out_of_memory::check_room(count.min(MOST_EQUAL_PARTS), size_of::<Array>())?;
        view::split_evenly(&array, count, axis)?
    };
    List::try_collect(it.gvl, parts.into_iter().map(|part| handle::wrap_derived(part, it.first()))).map(List::value)
}
