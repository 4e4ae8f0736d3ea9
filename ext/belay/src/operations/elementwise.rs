//! The rows that work element by element, and the products.

use belay_core::Op;
use belay_tensor::ops::elementwise::{self, Simple};
use belay_tensor::ops::select::{self, Tolerance};
use belay_tensor::ops::{product, round};
use belay_tensor::{Array, Operand, grad};
use smallvec::SmallVec;

use super::{Invocation, Rows, Scope};
use crate::frame::Frame;
use crate::ruby::{Result, Value};
use crate::{decode, gc, handle, operand, reading, tracing};

const UNARY: &str = "array, out:";
const BINARY: &str = "array, other, out:";

/// The shortcut for small arrays with nothing queued on them; `None` if the call needs the long way.
#[inline]
pub fn apply_directly<'gvl>(op: Op, operands: &[Value<'gvl>]) -> Option<Result<Value<'gvl>>> {
    let ([first, .., second] | [first @ second]) = operands else { return None };
    (operands.len() == op.arity() && tracing::current(first.gvl()).is_none()).then_some(())?;
    let number;
    let (receiver, simples) = match (handle::array_in(first), handle::array_in(second)) {
        (Some(left), Some(right)) => (first, [Simple::Array(left), Simple::Array(right)]),
        (Some(left), None) => {
            number = second.simple_number()?;
            (first, [Simple::Array(left), Simple::Number(&number)])
        }
        (None, right) => {
            number = first.simple_number()?;
            (second, [Simple::Number(&number), Simple::Array(right?)])
        }
    };
    let computed = Frame::new(op.name(), *receiver).attempt_untraced(
        #[inline(always)]
        |call| Ok(elementwise::try_apply_directly(call, op, simples)),
    );
    let result = handle::wrap(first.gvl(), computed.ok()??.into_array());
    Some(result.and_then(|result| gc::collect_if_due().map(|()| result)))
}

fn operands(it: &Invocation, count: usize) -> Result<SmallVec<[Operand; 2]>> {
    (0..count).map(|position| it.operand_at(position)).collect()
}

fn bounds(it: &Invocation) -> Result<(Operand, Option<Operand>, Option<Operand>)> {
    Ok((it.operand_at(0)?, it.optional_operand("min")?, it.optional_operand("max")?))
}

pub fn declare(rows: &mut Rows) {
    // The two forms of gelu share one name, and a keyword chooses between them.
    for &op in Op::ALL.iter().filter(|op| !matches!(op, Op::Gelu | Op::GeluTanh | Op::Round)) {
        let signature = if op.arity() == 1 { UNARY } else { BINARY };
        let row = rows.operation(op.name(), signature, move |it| {
            let operands = operands(it, op.arity())?;
            it.compute_into(|call, out| elementwise::apply(call, op, &operands, out))
        });
        row.op = Some(op);
    }
    declare_round(rows);
    declare_in_place(rows);
    declare_selection(rows);
    declare_products(rows);
}

fn declare_round(rows: &mut Rows) {
    //| # Rounding
    //| Rounds each element to `digits` decimal places, keeping the dtype. Unlike in Ruby, a half goes to the even digit.
    //| Negative `digits` round to tens, hundreds and so on.
    //| @param digits: Integer = 0
    //|   Belay.array([0.5, 1.5, 2.6]).round.to_a # => [0.0, 2.0, 3.0]
    //|   Belay.array([1.2345, 1250]).round(2).to_a # => [1.23, 1250.0]
    let row = rows.operation("round", "array, digits?, out:", |it| match it.or("digits", 0, decode::integer)? {
        0 => {
            let operands = operands(it, 1)?;
            it.compute_into(|call, out| elementwise::apply(call, Op::Round, &operands, out))
        }
        digits => {
            let array = it.array()?;
            it.compute_into(|call, out| round::to_digits(call, &array, digits, out))
        }
    });
    row.op = Some(Op::Round);
}

fn tolerance(it: &Invocation) -> Result<Tolerance> {
    let (relative, absolute) = (it.or("rtol", 1e-5, decode::float)?, it.or("atol", 1e-8, decode::float)?);
    Ok(Tolerance { relative, absolute, equal_nan: it.or("equal_nan", false, decode::flag)? })
}

/// Scaling or clipping an absent gradient by hand does not make it one to step by.
fn keeping_absence<T>(array: Option<&Array>, write: impl FnOnce() -> T) -> T {
    if array.is_some_and(Array::is_absent_gradient) { grad::unnoticed(write) } else { write() }
}

fn declare_in_place(rows: &mut Rows) {
    //| # In-place updates
    //| Adds `other` to the array in place, and returns the array.
    //|   Belay.array([1, 2]).add!(10).to_a # => [11, 12]
    rows.operation("add!", "array, other", |it| apply_in_place(it, Op::Add));
    //| Subtracts `other` from the array in place, and returns the array.
    //|   Belay.array([5, 7]).subtract!([1, 2]).to_a # => [4, 5]
    rows.operation("subtract!", "array, other", |it| apply_in_place(it, Op::Subtract));
    //| Multiplies the array by `other` in place, and returns the array.
    //|   Belay.array([1, 2]).multiply!(3).to_a # => [3, 6]
    rows.operation("multiply!", "array, other", |it| apply_in_place(it, Op::Multiply));
    //| Divides an array of floats by `other` in place, and returns the array.
    //|   Belay.array([1.0, 7.0]).divide!(2).to_a # => [0.5, 3.5]
    rows.operation("divide!", "array, other", |it| apply_in_place(it, Op::Divide));
    //| Overwrites every element with `value`, which is broadcast, and returns the array.
    //|   Belay.zeros(2, 2).fill!([1, 2]).to_a # => [[1.0, 2.0], [1.0, 2.0]]
    rows.operation("fill!", "array, value", |it| {
        let (array, value) = (handle::get(&it.first())?.clone(), it.operand_at(1)?);
        it.update(|call, _| array.fill(call, &value).map(|()| array.clone()))
    });
    //| Limits the elements to the range from `min` to `max` in place, and returns the array. Either may be `nil`.
    //|   Belay.array([1, 5, 9]).clip!(2, 6).to_a # => [2, 5, 6]
    rows.operation("clip!", "array, min?, max?", |it| {
        let (values, min, max) = bounds(it)?;
        it.update(|call, out| keeping_absence(out, || select::clip(call, &values, [min.as_ref(), max.as_ref()], out)))
    });
}

fn declare_selection(rows: &mut Rows) {
    //| # Selection
    //| Takes each element from `a` where the mask is true or nonzero, and from `b` elsewhere. All three broadcast.
    //|   Belay.where([true, false, true], [1, 2, 3], 0).to_a # => [1, 0, 3]
    rows.operation("where", "mask, a, b, out:", |it| {
        operand::refuse_boolean(it.first(), "the mask of where")?;
        let operands = operands(it, 3)?;
        it.compute_into(|call, out| select::choose(call, &operands[0], &operands[1], &operands[2], out))
    });
    //| Limits the elements to the range from `min` to `max`. Either may be `nil`, for no limit.
    //|   Belay.array([1, 5, 9]).clip(max: 6).to_a # => [1, 5, 6]
    rows.operation("clip", "array, min?, max?, out:", |it| {
        let (values, min, max) = bounds(it)?;
        it.compute_into(|call, out| select::clip(call, &values, [min.as_ref(), max.as_ref()], out))
    });
    //| Replaces NaN with `nan`, and the infinities with `posinf` and `neginf`.
    //| Those two default to the greatest and least finite values of the dtype.
    //| @param nan: Numeric = 0; posinf: Numeric? = nil; neginf: Numeric? = nil
    //|   Belay.array([1, Float::NAN, Float::INFINITY]).nan_to_num(posinf: 99).to_a # => [1.0, 0.0, 99.0]
    rows.operation("nan_to_num", "array, nan:, posinf:, neginf:, out:", |it| {
        let (array, given) = (it.array()?, |name| it.optional(name, decode::float));
        let replacements = [given("nan")?, given("posinf")?, given("neginf")?];
        it.compute_into(|call, out| select::nan_to_num(call, &array, replacements, out))
    });
    //| # Comparisons
    //| True where the element is within `atol + rtol * other.abs` of `other`.
    //| An infinity is close only to itself, and NaN only to NaN with `equal_nan: true`.
    //| @param rtol: Numeric = 1e-5; atol: Numeric = 1e-8; equal_nan: bool = false
    //|   Belay.array([0.1 + 0.2, 0.31]).isclose(0.3).to_a # => [true, false]
    rows.operation("isclose", "array, other, rtol:, atol:, equal_nan:, out:", |it| {
        let (tolerance, operands) = (tolerance(it)?, operands(it, 2)?);
        it.compute(|call| select::is_close(call, &operands[0], &operands[1], &tolerance))
    });
    //| Whether `isclose` is true of every element. It waits for the answer.
    //| @param rtol: Numeric = 1e-5; atol: Numeric = 1e-8; equal_nan: bool = false
    //| @return bool
    //|   Belay.array([0.1 + 0.2]).allclose?([0.3]) # => true
    rows.add(Scope::Method, "allclose?", "array, other, rtol:, atol:, equal_nan:", |it| {
        let (tolerance, operands) = (tolerance(it)?, operands(it, 2)?);
        reading::predicate(it.frame, |call| select::all_close(call, &operands[0], &operands[1], &tolerance))
    });
}

fn declare_products(rows: &mut Rows) {
    //| # Products
    //| The matrix product over the last two axes. Any axes before them are a batch, and broadcast.
    //| A vector counts as a row on the left and as a column on the right, and that axis is dropped from the result.
    //|   Belay.array([[1, 2], [3, 4]]).matmul([[1, 0], [1, 1]]).to_a # => [[3, 2], [7, 4]]
    rows.operation("matmul", "array, other, out:", |it| {
        let operands = operands(it, 2)?;
        it.compute_into(|call, out| product::matmul(call, &operands[0], &operands[1], out))
    });
    //| Sums products over the array's last axis and the second last of `other`, or its only one.
    //| For vectors and matrices this is `matmul`, and with a 0-d operand it is `multiply`.
    //|   Belay.array([1, 2, 3]).dot([4, 5, 6]).item # => 32
    rows.operation("dot", "array, other, out:", |it| {
        let operands = [it.operand_at(0)?, it.operand_at(1)?];
        it.compute(|call| product::dot(call, &operands))
    });
    //| The matrix of each element times each element of `other`. Both are flattened first.
    //|   Belay.array([1, 2]).outer([1, 10, 100]).to_a # => [[1, 10, 100], [2, 20, 200]]
    rows.operation("outer", "array, other, out:", |it| {
        let operands = operands(it, 2)?;
        it.compute(|call| product::outer(call, &operands[0], &operands[1]))
    });
}

fn apply_in_place<'gvl>(it: &Invocation<'gvl>, op: Op) -> Result<Value<'gvl>> {
    operand::refuse_boolean_beside(it.first(), it.at(1))?;
    let operands = operands(it, 2)?;
    let scales = matches!(op, Op::Multiply | Op::Divide);
    it.update(|call, out| keeping_absence(out.filter(|_| scales), || elementwise::apply(call, op, &operands, out)))
}
