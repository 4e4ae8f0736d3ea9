//! The rows that work element by element, and the products.

use belay_core::Op;
use belay_tensor::ops::elementwise::{self, Simple};
use belay_tensor::ops::product;
use belay_tensor::ops::select::{self, Tolerance};
use belay_tensor::{Array, Operand, autograd};
use smallvec::SmallVec;

use super::{Invocation, Rows, Scope};
use crate::frame::Frame;
use crate::ruby::{Result, Value};
use crate::{decode, gc, handle, operand, reading};

/// The shortcut for small arrays with nothing queued on them; `None` if the call needs the long way.
#[inline]
pub fn apply_directly<'gvl>(op: Op, operands: &[Value<'gvl>]) -> Option<Result<Value<'gvl>>> {
    let ([first, .., second] | [first @ second]) = operands else { return None };
    let array = handle::array_in(first).filter(|_| operands.len() == op.arity())?;
    let other = handle::array_in(second).map(Simple::Array).or_else(|| second.simple_number().map(Simple::Number))?;
    let result =
        Frame::new(op.name(), *first).attempt(|call| Ok(elementwise::try_apply_directly(call, op, array, other)));
    Some(handle::wrap(first.gvl(), result.ok()??).and_then(|result| gc::collect_if_due().map(|()| result)))
}

fn operands(it: &Invocation, count: usize) -> Result<SmallVec<[Operand; 2]>> {
    (0..count).map(|position| it.operand_at(position)).collect()
}

fn bounds(it: &Invocation) -> Result<(Operand, Option<Operand>, Option<Operand>)> {
    Ok((it.operand_at(0)?, it.optional_operand("min")?, it.optional_operand("max")?))
}

pub fn declare(rows: &mut Rows) {
    // The two forms of gelu share one name, and a keyword chooses between them.
    for &op in Op::ALL.iter().filter(|op| !matches!(op, Op::Gelu | Op::GeluTanh)) {
        let signature = if op.arity() == 1 { "array, out:" } else { "array, other, out:" };
        let row = rows.operation(op.name(), signature, move |it| {
            let operands = operands(it, op.arity())?;
            it.compute_into(|call, out| elementwise::apply(call, op, &operands, out))
        });
        row.op = Some(op);
    }
    declare_in_place(rows);
    declare_selection(rows);
    declare_products(rows);
}

/// Scaling or clipping an absent gradient by hand does not make it one to step by.
fn keeping_absence<T>(array: Option<&Array>, write: impl FnOnce() -> T) -> T {
    if array.is_some_and(Array::is_absent_gradient) { autograd::unnoticed(write) } else { write() }
}

fn declare_in_place(rows: &mut Rows) {
    for (name, op) in
        [("add!", Op::Add), ("subtract!", Op::Subtract), ("multiply!", Op::Multiply), ("divide!", Op::Divide)]
    {
        rows.operation(name, "array, other", move |it| {
            operand::refuse_boolean_beside(it.first(), it.at(1))?;
            let operands = operands(it, 2)?;
            let scales = matches!(op, Op::Multiply | Op::Divide);
            it.update(|call, out| {
                keeping_absence(out.filter(|_| scales), || elementwise::apply(call, op, &operands, out))
            })
        });
    }
    rows.operation("fill!", "array, value", |it| {
        let (array, value) = (handle::get(&it.first())?.clone(), it.operand_at(1)?);
        it.update(|call, _| array.fill(call, &value).map(|()| array.clone()))
    });
    rows.operation("clip!", "array, min?, max?", |it| {
        let (values, min, max) = bounds(it)?;
        it.update(|call, out| keeping_absence(out, || select::clip(call, &values, [min.as_ref(), max.as_ref()], out)))
    });
}

fn declare_selection(rows: &mut Rows) {
    rows.operation("where", "mask, a, b, out:", |it| {
        operand::refuse_boolean(it.first(), "the mask of where")?;
        let operands = operands(it, 3)?;
        it.compute_into(|call, out| select::choose(call, &operands[0], &operands[1], &operands[2], out))
    });
    rows.operation("clip", "array, min?, max?, out:", |it| {
        let (values, min, max) = bounds(it)?;
        it.compute_into(|call, out| select::clip(call, &values, [min.as_ref(), max.as_ref()], out))
    });
    rows.operation("nan_to_num", "array, nan:, posinf:, neginf:, out:", |it| {
        let (array, given) = (it.array()?, |name| it.optional(name, decode::float));
        let replacements = [given("nan")?, given("posinf")?, given("neginf")?];
        it.compute_into(|call, out| select::nan_to_num(call, &array, replacements, out))
    });
    rows.add(Scope::Method, "allclose?", "array, other, rtol:, atol:, equal_nan:", |it| {
        let (relative, absolute) = (it.or("rtol", 1e-5, decode::float)?, it.or("atol", 1e-8, decode::float)?);
        let tolerance = Tolerance { relative, absolute, equal_nan: it.or("equal_nan", false, decode::flag)? };
        let operands = operands(it, 2)?;
        reading::predicate(it.frame, |call| select::all_close(call, &operands[0], &operands[1], &tolerance))
    });
}

fn declare_products(rows: &mut Rows) {
    rows.operation("matmul", "array, other, out:", |it| {
        let operands = operands(it, 2)?;
        it.compute_into(|call, out| product::matmul(call, &operands[0], &operands[1], out))
    });
    rows.operation("dot", "array, other, out:", |it| {
        let operands = [it.operand_at(0)?, it.operand_at(1)?];
        it.compute(|call| product::dot(call, &operands))
    });
    rows.operation("outer", "array, other, out:", |it| {
        let operands = operands(it, 2)?;
        it.compute(|call| product::outer(call, &operands[0], &operands[1]))
    });
}
