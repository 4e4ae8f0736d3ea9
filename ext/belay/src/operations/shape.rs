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
    //| # Views
    //| Cuts the array along an axis into views: as many equal ones as `parts` says, or at the positions that it lists.
    //| @param parts: Integer | Array[Integer]; axis: Integer = 0
    //| @return Array[NDArray]
    //|   Belay.arange(4).split(2).map(&:to_a) # => [[0, 1], [2, 3]]
    //|   Belay.arange(4).split([1, 3]).map(&:to_a) # => [[0], [1, 2], [3]]
    rows.operation("split", "array, parts, axis:", split);
    //| # Copies
    //| Joins arrays along an axis that they already have. Their other axes must match.
    //| @param axis: Integer? = 0
    //|   Belay.concatenate([Belay.eye(2), [[5, 6]]]).to_a # => [[1.0, 0.0], [0.0, 1.0], [5.0, 6.0]]
    rows.add(Scope::ListOperation, "concatenate", "arrays, axis:, out:", |it| {
        let axis = if it.is_nil("axis") { None } else { Some(it.or("axis", 0, decode::integer)?) };
        let arrays = arrays(it)?;
        it.compute(|call| join::concatenate(call, &arrays, axis))
    });
    //| Joins arrays of one shape along a new axis, which is `axis` of the result.
    //| @param axis: Integer = 0
    //|   Belay.stack([Belay.arange(2), [5, 6]]).to_a # => [[0, 1], [5, 6]]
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
    //| # Views
    //| A view with the axes in reverse order. For a matrix, that is its transpose.
    //|   Belay.array([[1, 2, 3], [4, 5, 6]]).T.to_a # => [[1, 4], [2, 5], [3, 6]]
    declare("T", "array, out:", false, |_, array| Ok(view::transpose(array, None)?));
    //| A view with the axes in the given order, or by default in reverse order.
    //| @param axes: axes?
    //|   Belay.zeros(2, 3, 4).transpose(1, 0, 2).shape # => [3, 2, 4]
    declare("transpose", "array, *axes?, out:", false, |it, array| {
        Ok(view::transpose(array, it.optional("axes", decode::axes)?.as_deref())?)
    });
    //| A view with two axes exchanged.
    //| @param axis1: Integer; axis2: Integer
    //|   Belay.zeros(2, 3, 4).swapaxes(0, 2).shape # => [4, 3, 2]
    declare("swapaxes", "array, axis1, axis2, out:", false, |it, array| {
        Ok(view::swapaxes(array, it.required("axis1", decode::integer)?, it.required("axis2", decode::integer)?)?)
    });
    //| A view with the axes in `source` moved to the places in `destination`. The others keep their order.
    //| @param source: axes; destination: axes
    //|   Belay.zeros(2, 3, 4).moveaxis(0, -1).shape # => [3, 4, 2]
    declare("moveaxis", "array, source, destination, out:", false, |it, array| {
        Ok(view::moveaxis(array, &it.required("source", decode::axes)?, &it.required("destination", decode::axes)?)?)
    });
    //| A view without the axes of length 1, or without those of them that `axis` names.
    //|   Belay.zeros(1, 3, 1).squeeze.shape # => [3]
    declare("squeeze", "array, axis:, out:", false, |it, array| {
        Ok(view::squeeze(array, it.optional("axis", decode::axes)?.as_deref())?)
    });
    //| A view with a new axis of length 1 at each place that `axis` names in the result.
    //| @param axis: axes
    //|   Belay.zeros(2, 3).expand_dims(1).shape # => [2, 1, 3]
    declare("expand_dims", "array, axis, out:", false, |it, array| {
        Ok(view::expand_dims(array, &it.required("axis", decode::axes)?)?)
    });
    //| A view with the elements in reverse order along the given axes.
    //|   Belay.array([[1, 2], [3, 4]]).flip(axis: 1).to_a # => [[2, 1], [4, 3]]
    declare("flip", "array, axis:, out:", false, |it, array| {
        Ok(view::flip(array, it.optional("axis", decode::axes)?.as_deref())?)
    });
    //| A frozen view that repeats the array to fill `shape`, by the rules of broadcasting.
    //|   Belay.array([1, 2]).broadcast_to([2, 2]).to_a # => [[1, 2], [1, 2]]
    declare("broadcast_to", "array, shape, out:", true, |it, array| {
        Ok(view::broadcast_to(array, &decode::shape(it.at(1))?)?)
    });
    //| A frozen view of the diagonal `offset` places above the main one. It replaces the two axes, as the last one.
    //| @param offset: Integer = 0; axis1: Integer = 0; axis2: Integer = 1
    //|   Belay.array([[1, 2, 3], [4, 5, 6]]).diagonal(1).to_a # => [2, 6]
    declare("diagonal", "array, offset?, axis1:, axis2:, out:", true, |it, array| {
        let given = |name, default| it.or(name, default, decode::integer);
        Ok(view::diagonal(array, given("offset", 0)?, given("axis1", 0)?, given("axis2", 1)?)?)
    });
    //| The same elements, in row-major order, in another shape. One length may be -1, for whatever is left.
    //| It is a view where strides can express that, and otherwise a copy.
    //|   Belay.arange(6).reshape(2, -1).to_a # => [[0, 1, 2], [3, 4, 5]]
    rows.operation("reshape", "array, *shape, out:", |it| {
        let (array, lengths) = (it.array()?, decode::axes(it.at(1), "an axis's length")?);
        it.compute(|call| view::reshape(call, &array, &lengths))
    });
}

fn declare_copies(rows: &mut Rows) {
    //| # Copies
    //| A copy with one axis, in row-major order.
    //|   Belay.array([[1, 2], [3, 4]]).flatten.to_a # => [1, 2, 3, 4]
    rows.operation("flatten", "array, out:", |it| {
        let array = it.array()?;
        it.compute(|call| rearrange::flatten(call, &array))
    });
    //| A copy with the elements moved `shift` places along each given axis, wrapping around at the ends.
    //| With no axis they move in row-major order, and the shape is kept.
    //| @param shift: Integer | Array[Integer]
    //|   Belay.arange(5).roll(2).to_a # => [3, 4, 0, 1, 2]
    rows.operation("roll", "array, shift, axis:, out:", |it| {
        let (array, shifts, axes) =
            (it.array()?, it.required("shift", decode::axes)?, it.optional("axis", decode::axes)?);
        it.compute(|call| rearrange::roll(call, &array, &shifts, axes.as_deref()))
    });
    //| Repeats the whole array `reps` times along each axis. The last count goes with the last axis.
    //| @param reps: shape
    //|   Belay.array([1, 2]).tile([2, 2]).to_a # => [[1, 2, 1, 2], [1, 2, 1, 2]]
    rows.operation("tile", "array, reps, out:", |it| {
        let (array, repeats) = (it.array()?, decode::per_axis(it.at(1), "reps", decode::count)?);
        it.compute(|call| rearrange::tile(call, &array, &repeats))
    });
    //| Repeats each element along an axis, by one count or by a count for each. An NDArray of counts is waited for.
    //| @param repeats: Integer | Array[Integer] | NDArray; axis: Integer? = nil
    //|   Belay.array([7, 8]).repeat([1, 3]).to_a # => [7, 8, 8, 8]
    rows.operation("repeat", "array, repeats, axis:, out:", |it| {
        let (array, counts, axis) = (it.array()?, counts(it)?, it.optional("axis", decode::integer)?);
        it.compute(|call| rearrange::repeat(call, &array, &counts, axis))
    });
    //| A copy with elements added at both ends of each axis. `widths` is one width, a `[before, after]` pair, or a pair
    //| for each axis. `mode` says what is added: `:constant` (`value`, or 0), `:edge`, `:reflect` or `:wrap`.
    //| @param widths: pad_widths; mode: pad_mode = :constant; value: number? = nil
    //|   Belay.array([1, 2, 3]).pad(1).to_a # => [0, 1, 2, 3, 0]
    //|   Belay.array([1, 2, 3]).pad([2, 0], mode: :reflect).to_a # => [3, 2, 1, 2, 3]
    rows.operation("pad", "array, widths, mode:, value:, out:", |it| {
        let (array, widths, padding) = (it.array()?, widths(it.at(1))?, padding(it)?);
        it.compute(|call| pad(call, &array, &widths, padding))
    });
    //| A copy with zeros above a diagonal of the last two axes. That diagonal is `k` places above the main one.
    //|   Belay.array([[1, 2], [3, 4]]).tril.to_a # => [[1, 0], [3, 4]]
    rows.operation("tril", "array, k?, out:", |it| keep_triangle(it, Triangle::Lower));
    //| A copy with zeros below a diagonal of the last two axes. That diagonal is `k` places above the main one.
    //|   Belay.array([[1, 2], [3, 4]]).triu.to_a # => [[1, 2], [0, 4]]
    rows.operation("triu", "array, k?, out:", |it| keep_triangle(it, Triangle::Upper));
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
    let value = it.optional("value", decode::real_or_complex)?;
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
        out_of_memory::check_list(cuts.len(), BYTES_PER_PART)?;
        view::split_at(&array, &cuts, axis)?
    } else {
        let count = decode::count(it.at(1), "the number of parts")?;
        out_of_memory::check_list(count.min(MOST_EQUAL_PARTS), size_of::<Array>())?;
        view::split_evenly(&array, count, axis)?
    };
    List::try_collect(it.gvl, parts.into_iter().map(|part| handle::wrap_derived(part, it.first()))).map(List::value)
}

fn keep_triangle<'gvl>(it: &Invocation<'gvl>, triangle: Triangle) -> Result<Value<'gvl>> {
    let (array, diagonal) = (it.array()?, it.or("k", 0, decode::integer)?);
    it.compute(|call| rearrange::triangle(call, &array, triangle, diagonal))
}
