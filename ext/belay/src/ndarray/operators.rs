//! Ruby's operators, with the array on either side.

use belay_core::{Number, Op, bail};
use belay_tensor::ops::elementwise;
use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use magnus::{Module, RClass, RModule, Ruby, Value};

use crate::frame::Frame;
use crate::ruby::{self, Global, List, NIL, Result, TRUE, VALUE};
use crate::{handle, operand, operations, reading};

/// What `coerce` puts a number in, so that it stays weak instead of becoming an array with a dtype.
static COERCED: Global = Global::new();
const NUMBER: &std::ffi::CStr = c"number";

pub fn init(ruby: &Ruby, belay: RModule, class: RClass) -> std::result::Result<(), magnus::Error> {
    let coerced = belay.define_class("Coerced", ruby.class_object())?;
    COERCED.set(coerced);
    macro_rules! operators {
        ($run:ident: $($name:literal $op:ident),+) => {$(
            ruby::define(class, $name, method!(1, |this, [other]| $run($name, Op::$op, this, other)));
            ruby::define(coerced, $name, method!(1, |this, [other]| $run($name, Op::$op, number_in(this), other)));
        )+};
    }
    operators!(binary: "+" Add, "-" Subtract, "*" Multiply, "/" Divide, "%" Mod, "**" Pow);
    operators!(binary: "&" BitwiseAnd, "|" BitwiseOr, "^" BitwiseXor, "<<" LeftShift, ">>" RightShift);
    operators!(compare: "<" Less, "<=" LessEqual, ">" Greater, ">=" GreaterEqual);
    ruby::define(coerced, "div", method!(1, |this, [other]| binary("div", Op::Div, number_in(this), other)));
    ruby::define(coerced, "<=>", method!(1, |this, [other]| order(number_in(this), other)));
    ruby::define(class, "<=>", method!(1, |this, [other]| order(this, other)));
    ruby::define(class, "-@", method!(0, |this, []| apply("-@", Op::Negative, &[this])));
    ruby::define(class, "~", method!(0, |this, []| apply("~", Op::Invert, &[this])));
    ruby::define(class, "coerce", method!(1, |this, [number]| coerce(this, number)));
    Ok(())
}

fn coerce(this: VALUE, number: VALUE) -> Result<VALUE> {
    if ruby::try_number(number)?.is_none() {
        bail!(Type, "{} cannot be coerced into a Belay::NDArray", ruby::describe(number));
    }
    let coerced: Value = ruby::value(COERCED.get()).funcall("allocate", ())?;
    ruby::set_variable(coerced.as_raw(), NUMBER, number)?;
    Ok(List::collect([coerced.as_raw(), this].into_iter()))
}

/// One that `coerce` did not make gives nil.
fn number_in(coerced: VALUE) -> VALUE {
    ruby::variable(coerced, NUMBER)
}

#[inline]
fn binary(name: &'static str, op: Op, left: VALUE, right: VALUE) -> Result<VALUE> {
    operand::refuse_boolean_beside(left, right)?;
    apply(name, op, &[left, right])
}

fn apply(name: &'static str, op: Op, operands: &[VALUE]) -> Result<VALUE> {
    if let Some(result) = operations::apply_directly(op, operands) {
        return result;
    }
    Frame::run(name, None, |frame| {
        let operands = operands
            .iter()
            .map(|&value| operand::read(frame, value))
            .collect::<Result<smallvec::SmallVec<[_; 2]>>>()?;
        handle::wrap(frame.attempt(|call| elementwise::apply(call, op, &operands, None))?)
    })
}

/// Any array is truthy, so a comparison of two scalars gives Ruby's own `true` or `false`.
fn compare(name: &'static str, op: Op, left: VALUE, right: VALUE) -> Result<VALUE> {
    let has_axes = |value| List::of(value).is_some() || handle::array_in(&value).is_some_and(|array| array.ndim() > 0);
    if has_axes(left) || has_axes(right) {
        return binary(name, op, left, right);
    }
    Frame::run(name, None, |frame| {
        let operands = [operand::read(frame, left)?, operand::read(frame, right)?];
        reading::verdict(frame, |call| elementwise::apply(call, op, &operands, None))
    })
}

/// Ranges, sorting and Rational compare through `<=>`. Only numbers and 0-d arrays have an order.
fn order(left: VALUE, right: VALUE) -> Result<VALUE> {
    // Its number of axes, unless it is neither an array nor a number, and whether it is a number.
    let kind = |value: VALUE| -> Result<_> {
        Ok(match handle::array_in(&value) {
            Some(array) => Some((array.ndim(), false)),
            None => ruby::try_number(value)?.filter(|it| !matches!(it, Number::Bool(_))).map(|_| (0, true)),
        })
    };
    let sign = |sign| Ok(ruby::number(Number::Int(sign)));
    match kind(left)?.zip(kind(right)?) {
        Some(((0, _), (0, _))) => {
            for (op, order) in [(Op::Less, -1), (Op::Greater, 1), (Op::Equal, 0)] {
                if compare("<=>", op, left, right)? == TRUE {
                    return sign(order);
                }
            }
        }
        Some(((_, true), _) | (_, (_, true))) => {
            bail!(Type, "an array with axes has no order beside a number; use lt, gt and the like, or reduce it first")
        }
        Some(_) if left == right || reading::is_equal(left, right)? == TRUE => return sign(0),
        _ => {}
    }
    Ok(NIL)
}
