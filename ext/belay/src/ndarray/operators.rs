//! Ruby's operators, with the array on either side.

use belay_core::{Number, Op, bail};
use belay_tensor::ops::elementwise;
use magnus::{Module, RClass, RModule, Ruby};
use smallvec::SmallVec;

use crate::frame::Frame;
use crate::ruby::{self, Global, Result, Value};
use crate::{handle, operand, operations, reading};

/// What `coerce` puts a number in, so that it stays weak instead of becoming an array with a dtype.
static COERCED: Global = Global::new();
/// Nil in one that `coerce` did not make.
const NUMBER: &std::ffi::CStr = c"number";

pub fn init(ruby: &Ruby, belay: RModule, class: RClass) -> Result<(), magnus::Error> {
    let coerced = belay.define_class("Coerced", ruby.class_object())?;
    COERCED.set(coerced);
    macro_rules! operators {
        ($run:ident: $($name:literal $op:ident),+) => {$(
            ruby::define(class, &[($name, method!(1, |this, [other]| $run($name, Op::$op, this, other)))]);
            ruby::define(coerced, &[($name, method!(1, |this, [other]| $run($name, Op::$op, this.variable(NUMBER), other)))]);
        )+};
    }
    operators!(binary: "+" Add, "-" Subtract, "*" Multiply, "/" Divide, "%" Mod, "**" Pow);
    operators!(binary: "&" BitwiseAnd, "|" BitwiseOr, "^" BitwiseXor, "<<" LeftShift, ">>" RightShift);
    operators!(compare: "<" Less, "<=" LessEqual, ">" Greater, ">=" GreaterEqual);
    ruby::define(coerced, &[("div", method!(1, |this, [other]| binary("div", Op::Div, this.variable(NUMBER), other)))]);
    // Complex divides by this name.
    ruby::define(
        coerced,
        &[("quo", method!(1, |this, [other]| binary("/", Op::Divide, this.variable(NUMBER), other)))],
    );
    ruby::define(coerced, &[("<=>", method!(1, |this, [other]| order(this.variable(NUMBER), other)))]);
    ruby::define(class, &[("<=>", method!(1, |this, [other]| order(this, other)))]);
    ruby::define(class, &[("-@", method!(0, |this, []| apply("-@", Op::Negative, [this])))]);
    ruby::define(class, &[("~", method!(0, |this, []| apply("~", Op::Invert, [this])))]);
    ruby::define(class, &[("coerce", method!(1, |this, [number]| coerce(this, number)))]);
    Ok(())
}

fn coerce<'gvl>(this: Value<'gvl>, number: Value) -> Result<(Value<'gvl>, Value<'gvl>)> {
    if number.try_number()?.is_none() {
        bail!(Type, "{number} cannot be coerced into a Belay::NDArray");
    }
    let coerced = COERCED.get(this.gvl()).call("allocate", ())?;
    coerced.set_variable(NUMBER, number).map(|()| (coerced, this))
}

#[inline]
fn binary<'gvl>(name: &'static str, op: Op, left: Value<'gvl>, right: Value<'gvl>) -> Result<Value<'gvl>> {
    operand::refuse_boolean_beside(left, right)?;
    apply(name, op, [left, right])
}

fn apply<'gvl, const N: usize>(name: &'static str, op: Op, operands: [Value<'gvl>; N]) -> Result<Value<'gvl>> {
    operations::apply_directly(op, &operands).unwrap_or_else(|| {
        Frame::empty(operands[0].gvl(), name).run(|frame| {
            let operands = operands.iter().map(|&it| operand::read(frame, it)).collect::<Result<SmallVec<[_; 2]>>>()?;
            frame.compute(|call| elementwise::apply(call, op, &operands, None))
        })
    })
}

/// Any array is truthy, so a comparison of two scalars gives Ruby's own `true` or `false`.
fn compare<'gvl>(name: &'static str, op: Op, left: Value<'gvl>, right: Value<'gvl>) -> Result<Value<'gvl>> {
    let has_axes =
        |value: Value| value.as_list().is_some() || handle::array_in(&value).is_some_and(|array| array.ndim() > 0);
    if has_axes(left) || has_axes(right) {
        return binary(name, op, left, right);
    }
    Frame::empty(left.gvl(), name).run(|frame| {
        let operands = [operand::read(frame, left)?, operand::read(frame, right)?];
        reading::predicate(frame, |call| elementwise::apply(call, op, &operands, None))
    })
}

/// Ranges, sorting and Rational compare through `<=>`. Only numbers and 0-d arrays have an order.
fn order(left: Value, right: Value) -> Result<Option<i32>> {
    // Its number of axes, unless it is neither an array nor a number, and whether it is a number.
    let kind = |value: Value| -> Result<_> {
        Ok(match handle::array_in(&value) {
            Some(array) => Some((array.ndim(), false)),
            None => value.try_number()?.filter(|it| !matches!(it, Number::Bool(_))).map(|_| (0, true)),
        })
    };
    match kind(left)?.zip(kind(right)?) {
        Some(((0, _), (0, _))) => {
            for (op, order) in [(Op::Less, -1), (Op::Greater, 1), (Op::Equal, 0)] {
                if compare("<=>", op, left, right)?.is_true() {
                    return Ok(Some(order));
                }
            }
        }
        Some(((_, true), _) | (_, (_, true))) => {
            bail!(Type, "an array with axes has no order beside a number; use lt, gt and the like, or reduce it first")
        }
        Some(_) if left == right || reading::is_equal(left, right)?.is_true() => return Ok(Some(0)),
        _ => {}
    }
    Ok(None)
}
