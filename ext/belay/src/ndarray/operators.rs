//! Ruby's operators, with the array on either side.

use belay_core::{Op, bail};
use belay_tensor::ops::elementwise;
use magnus::{Module, RClass, RModule, Ruby};

use super::reading;
use crate::error::Result;
use crate::frame::Frame;
use crate::operations::apply_directly;
use crate::ruby::{self, Global, List, VALUE};
use crate::{decode, handle};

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
    ruby::define(class, "-@", method!(0, |this, []| apply("-@", Op::Negative, &[this])));
    ruby::define(class, "~", method!(0, |this, []| apply("~", Op::Invert, &[this])));
    ruby::define(class, "coerce", method!(1, |this, [number]| coerce(this, number)));
    Ok(())
}

fn coerce(this: VALUE, number: VALUE) -> Result<VALUE> {
    if decode::try_number(number)?.is_none() {
        bail!(Type, "{} cannot be coerced into a Belay::NDArray", ruby::describe(number));
    }
    ruby::protect(|| {
        // SAFETY: the class is a plain one, and a name with no @ is a variable that Ruby code cannot reach.
        let coerced = unsafe { rb_sys::rb_obj_alloc(COERCED.get()) };
        // SAFETY: as above.
        unsafe { rb_sys::rb_iv_set(coerced, NUMBER.as_ptr(), number) };
        List::collect([coerced, this].into_iter())
    })
}

fn number_in(coerced: VALUE) -> VALUE {
    // SAFETY: any object can be asked; one that `coerce` did not make gives nil.
    unsafe { rb_sys::rb_iv_get(coerced, NUMBER.as_ptr()) }
}

#[inline]
fn binary(name: &'static str, op: Op, left: VALUE, right: VALUE) -> Result<VALUE> {
    apply(name, op, &[left, right])
}

fn apply(name: &'static str, op: Op, operands: &[VALUE]) -> Result<VALUE> {
    if let Some(result) = apply_directly(op, operands) {
        return result;
    }
    Frame::run(name, None, |frame| {
        let operands = operands
            .iter()
            .map(|&value| decode::operand(frame, value))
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
        let operands = [decode::operand(frame, left)?, decode::operand(frame, right)?];
        reading::verdict(frame, |call| elementwise::apply(call, op, &operands, None))
    })
}

/// Rational compares through `<=>`, which only a 0-d array can answer.
fn order(number: VALUE, array: VALUE) -> Result<VALUE> {
    for (op, order) in [(Op::Less, -1), (Op::Greater, 1), (Op::Equal, 0)] {
        if handle::get(&array)?.ndim() == 0 && compare("<=>", op, number, array)? == ruby::TRUE {
            return Ok(rb_sys::LONG2NUM(order));
        }
    }
    Ok(ruby::NIL)
}
